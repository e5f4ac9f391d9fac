"""Push a ticket's head and update its pull request, unless a person must approve that first."""

from harness.base.errors import PlatformError
from harness.base.globs import GlobSet
from harness.base.text import shorten_list
from harness.changes.adopted_pulls import deliver_commits
from harness.changes.external_pushes import merge_external_push
from harness.changes.leaks import find_unapproved_leaks, store_fingerprints
from harness.changes.messages import format_title, read_commit_notes
from harness.changes.pr_description import describe_pull_request
from harness.changes.pr_template import load_pr_template
from harness.languages.path_kinds import CI_FILE
from harness.runner.attempt import Attempt
from harness.tickets.change_events import (
    PersonPushed,
    PullRequestOpened,
    PushNeedsApproval,
    PushStarted,
)
from harness.tickets.events import Blocked
from harness.tickets.ticket import NEXUS_ROLE


def record_push_started(attempt: Attempt, title: str) -> None:
    change, head = attempt.change, attempt.ticket.commits.head
    if title != change.title or head != (change.offered or [change.pushed])[-1]:
        attempt.record(PushStarted(head=head, title=title))


def publish(attempt: Attempt) -> PushNeedsApproval | PersonPushed | Blocked | None:
    """Publish the head, after `record_push_started`. Return what prevented it, if anything did."""
    if attempt.change.adopted and attempt.work.role != NEXUS_ROLE:
        return None  # only reviewed work goes onto somebody else's branch, where it has to stay
    host, branch, head = attempt.host, attempt.ticket.branch, attempt.head
    remote_head = host.fetch_branch_head(branch)
    if remote_head != head and (pushed := merge_external_push(attempt, remote_head)):
        return pushed
    if question := _check_secrets(attempt, remote_head):  # a new title needs no new commit
        return question
    if remote_head != head:
        if question := _check_workflows(attempt, remote_head):
            return question
        objects, fork = attempt.ticket.commits.lfs_objects, attempt.tenant.fork
        attempt.clones.contents.push_lfs_objects(head, attempt.tip, objects, fork)
        attempt.require_lease()
        if attempt.change.adopted:
            if waiting := deliver_commits(attempt, remote_head):
                return waiting
        elif not host.push(branch, head, remote_head):
            raise PlatformError(f"{branch} moved while it was being pushed.")
        # This worker may have stalled just before the push, while another finished the ticket.
        if not remote_head and attempt.store.tickets.get(attempt.ticket.id).state == "merged":
            host.delete_branch(branch, head)
    change = attempt.change
    title = format_title(attempt, change.title)
    pr = host.upsert_pr(attempt.ticket, head, title, _render_pr_body(attempt))
    if pr != change.pr or change.offered:
        attempt.record(PullRequestOpened(pr=pr))
    return None


def _check_secrets(attempt: Attempt, pushed: str) -> PushNeedsApproval | None:
    """Ask about secrets. This comes before workflows, whose diff is posted and might show one."""
    # A branch in a folder is published to nobody, and the review asks before it is merged.
    if not attempt.tenant.is_hosted or not (leaks := find_unapproved_leaks(attempt, pushed)):
        return None
    return PushNeedsApproval(
        paths=shorten_list(list(dict.fromkeys(leak.source.name for leak in leaks))),
        patch=attempt.put_blob("\n".join(map(str, leaks))),
        secrets=(store_fingerprints(attempt, leaks),),
    )


def _check_workflows(attempt: Attempt, remote_head: str) -> PushNeedsApproval | None:
    """Ask about unpushed CI or protected files: a pushed branch runs its own CI, with secrets."""
    mirror, head = attempt.mirror, attempt.head
    if not attempt.tenant.is_hosted or attempt.change.may_push == head:
        return None
    comparison, protected = attempt.compare(head), GlobSet(attempt.config.protected)
    unpushed = {edit.path for edit in mirror.list_edits(remote_head or comparison.base, head)}
    paths = [e.path for e in comparison.edits if CI_FILE.search(e.path) or e.path in protected]
    if paths := [path for path in paths if path in unpushed]:
        patch = mirror.diff(comparison.base, head, *paths[:500])
        return PushNeedsApproval(paths=shorten_list(paths), patch=attempt.put_blob(patch))
    return None


def _render_pr_body(attempt: Attempt) -> str:
    why = read_commit_notes(attempt).explanation
    template = load_pr_template(attempt.mirror, attempt.tip)
    return describe_pull_request(attempt.ticket, attempt.contract, why, template)
