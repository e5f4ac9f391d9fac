"""Bring a ticket's branch and pull request up to its head, unless a person must look first."""

from harness.base.errors import PlatformError
from harness.base.globs import GlobSet
from harness.base.markup import md_block, md_inline, neutralise_keywords
from harness.base.text import first_few
from harness.changes.external_pushes import merge_external_push
from harness.changes.leaks import find_unapproved_leaks, store_fingerprints
from harness.config.path_kinds import CI_FILE
from harness.runner.attempt import Attempt
from harness.tickets.change import PersonPushed, PullRequestOpened, PushNeedsApproval, PushStarted

_CONTRACT_CHARACTERS = 40_000


def record_push_started(attempt: Attempt, title: str) -> None:
    change, head = attempt.change, attempt.ticket.commits.head
    if title != change.title or head != (change.offered or [change.pushed])[-1]:
        attempt.record(PushStarted(head=head, title=title))


def publish(attempt: Attempt) -> PushNeedsApproval | PersonPushed | None:
    """The head must have been offered. Returns what stood in the way, if anything did."""
    host, branch, head = attempt.host, attempt.ticket.branch, attempt.head
    there = host.fetch_branch_head(branch)
    if there != head and (pushed := merge_external_push(attempt, there)):
        return pushed
    if withheld := _check_secrets(attempt, there):  # a new title needs no new commit
        return withheld
    if there != head:
        if withheld := _check_workflows(attempt, there):
            return withheld
        attempt.require_lease()
        if not host.push(branch, head, there):
            raise PlatformError(f"{branch} moved while it was being pushed.")
        if not there and attempt.store.tickets.get(attempt.ticket.id).state == "merged":
            host.delete_branch(
                branch, head
            )  # it was frozen just before the push, and another finished
    change = attempt.change
    pr = host.upsert_pr(attempt.ticket, head, neutralise_keywords(change.title), _pr_body(attempt))
    if pr != change.pr or change.offered:
        attempt.record(PullRequestOpened(pr=pr))
    return None


def _check_secrets(attempt: Attempt, there: str) -> PushNeedsApproval | None:
    """Asked before the workflows are, since their diff is posted and might show a secret."""
    # A branch in a folder is published to nobody, and the review asks before it is merged.
    if not attempt.tenant.is_hosted or not (leaks := find_unapproved_leaks(attempt, there)):
        return None
    return PushNeedsApproval(
        paths=first_few(list(dict.fromkeys(leak.source.name for leak in leaks))),
        patch=attempt.put_blob("\n".join(map(str, leaks))),
        secrets=(store_fingerprints(attempt, leaks),),
    )


def _check_workflows(attempt: Attempt, there: str) -> PushNeedsApproval | None:
    """A pushed branch runs its own workflows, with secrets. What is there already has run."""
    mirror, head = attempt.mirror, attempt.head
    if not attempt.tenant.is_hosted or attempt.change.may_push == head:
        return None
    comparison, protected = attempt.compare(head), GlobSet(attempt.config.protected)
    news = {edit.path for edit in mirror.list_edits(there or comparison.base, head)}
    paths = [e.path for e in comparison.edits if CI_FILE.search(e.path) or e.path in protected]
    if paths := [path for path in paths if path in news]:
        patch = mirror.diff(comparison.base, head, *paths[:500])
        return PushNeedsApproval(paths=first_few(paths), patch=attempt.put_blob(patch))
    return None


def _pr_body(attempt: Attempt) -> str:
    ticket, contract = attempt.ticket, attempt.contract
    about = f"The contract that {ticket.id} is built and reviewed against"
    blocks = [
        md_inline(contract.goal, 4000),
        *[f"Closes #{ticket.issue}"] * bool(ticket.issue),
        f"{about} (`{attempt.change.contract[:12]}`):",
        md_block(contract.text, _CONTRACT_CHARACTERS, "markdown"),
    ]
    return "\n\n".join(blocks)
