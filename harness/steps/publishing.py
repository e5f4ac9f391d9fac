"""Bring a ticket's branch and pull request up to its head, unless a person must look first."""

from harness.checks.paths import CI_FILE
from harness.errors import Fault
from harness.markup import block, disarmed, inline
from harness.records.change import Offered, PersonPushed, PullRequestOpened, Withheld
from harness.records.globs import Globs
from harness.steps.attempt import Attempt
from harness.steps.leaks import store_fingerprints, unapproved_leaks
from harness.steps.pushes import taken_in
from harness.text import first_few

_CONTRACT_CHARACTERS = 40_000


def offer(attempt: Attempt, title: str) -> None:
    change, head = attempt.change, attempt.ticket.commits.head
    if title != change.title or head != (change.offered or [change.pushed])[-1]:
        attempt.record(Offered(head=head, title=title))


def publish(attempt: Attempt) -> Withheld | PersonPushed | None:
    """The head must have been offered. Returns what stood in the way, if anything did."""
    host, branch, head = attempt.host, attempt.ticket.branch, attempt.head
    there = host.branch_head(branch)
    if there != head and (pushed := taken_in(attempt, there)):
        return pushed
    if withheld := _withheld_secrets(attempt, there):  # a new title needs no new commit
        return withheld
    if there != head:
        if withheld := _withheld_workflows(attempt, there):
            return withheld
        attempt.require_lease()
        if not host.push(branch, head, there):
            raise Fault(f"{branch} moved while it was being pushed.")
        if not there and attempt.store.tickets.get(attempt.ticket.id).state == "merged":
            host.retire(branch, head)  # it was frozen just before the push, and another finished
    change = attempt.change
    pr = host.propose(attempt.ticket, head, disarmed(change.title), _description(attempt))
    if pr != change.pr or change.offered:
        attempt.record(PullRequestOpened(pr=pr))
    return None


def _withheld_secrets(attempt: Attempt, there: str) -> Withheld | None:
    """Asked before the workflows are, since their diff is posted and might show a secret."""
    # A branch in a folder is published to nobody, and the review asks before it is merged.
    if not attempt.tenant.is_hosted or not (leaks := unapproved_leaks(attempt, there)):
        return None
    return Withheld(
        paths=first_few(list(dict.fromkeys(leak.source.name for leak in leaks))),
        patch=attempt.keep("\n".join(map(str, leaks))),
        secrets=(store_fingerprints(attempt, leaks),),
    )


def _withheld_workflows(attempt: Attempt, there: str) -> Withheld | None:
    """A pushed branch runs its own workflows, with secrets. What is there already has run."""
    mirror, head = attempt.mirror, attempt.head
    if not attempt.tenant.is_hosted or attempt.change.may_push == head:
        return None
    comparison, protected = attempt.compare(head), Globs(attempt.config.protected)
    news = {edit.path for edit in mirror.edits(there or comparison.base, head)}
    paths = [e.path for e in comparison.edits if CI_FILE.search(e.path) or e.path in protected]
    if paths := [path for path in paths if path in news]:
        patch = mirror.patch(comparison.base, head, *paths[:500])
        return Withheld(paths=first_few(paths), patch=attempt.keep(patch))
    return None


def _description(attempt: Attempt) -> str:
    ticket, contract = attempt.ticket, attempt.contract
    about = f"The contract that {ticket.id} is built and reviewed against"
    blocks = [
        inline(contract.goal, 4000),
        *[f"Closes #{ticket.issue}"] * bool(ticket.issue),
        f"{about} (`{attempt.change.contract[:12]}`):",
        block(contract.text, _CONTRACT_CHARACTERS, "markdown"),
    ]
    return "\n\n".join(blocks)
