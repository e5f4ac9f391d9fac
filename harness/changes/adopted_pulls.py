"""Get reviewed commits onto somebody else's pull request: by a push, or else by a PR of ours."""

from contextlib import suppress

from harness.base.errors import NeedsOperatorError, PlatformError
from harness.base.markup import md_inline
from harness.base.text import shorten_list
from harness.hosts.adopted import AdoptedPullHost
from harness.runner.attempt import Attempt
from harness.tickets.change_events import PushNeedsApproval
from harness.tickets.events import Blocked
from harness.tickets.ticket import Ticket

FIX_IS_READY = "The fix is ready, and OpenFlows may not push to this PR's branch."


def waits_for_author(ticket: Ticket) -> bool:
    reason = ticket.reason.removeprefix(str(ticket.facts.get("came_back", ""))).lstrip()
    return reason.startswith(FIX_IS_READY) and not ticket.finished


def deliver_commits(attempt: Attempt, theirs: str) -> PushNeedsApproval | Blocked | None:
    """`theirs` is the PR's head. Return what the ticket must wait for, if it must."""
    host = attempt.host
    assert isinstance(host, AdoptedPullHost)
    if host.may_push():
        with suppress(NeedsOperatorError):  # refused, as an App is by any fork
            if host.push(attempt.ticket.branch, attempt.head, theirs):
                return None
            raise PlatformError("The PR's branch moved while it was being pushed to.")
    return _ask_about_fork(attempt) or _propose(attempt, host, theirs)


def _ask_about_fork(attempt: Attempt) -> PushNeedsApproval | None:
    adopted = attempt.change.adopted
    assert adopted is not None
    if not adopted.fork or adopted.copying == "allowed":
        return None
    comparison = attempt.compare(attempt.head)
    return PushNeedsApproval(
        paths=shorten_list([edit.path for edit in comparison.edits]),
        patch=attempt.put_blob(attempt.mirror.diff(comparison.base, comparison.head)),
        fork=adopted.fork,
    )


def _propose(attempt: Attempt, host: AdoptedPullHost, theirs: str) -> Blocked:
    change, head = attempt.change, attempt.head
    assert change.pr is not None
    # One branch for each head of theirs, since a squash leaves an earlier one out of the history.
    branch = f"{attempt.ticket.branch}-{theirs[:7]}"
    present = host.own.fetch_branch_head(branch, change.offered)
    if present and present not in change.offered:
        return _wait(
            f"The branch `{branch}` has commits that are not this ticket's. Rename or delete it."
        )
    attempt.require_lease()
    if present != head and not host.own.push(branch, head, present):
        raise PlatformError(f"{branch} moved while it was being pushed.")
    title = f"Fixes for PR {change.pr.number}"
    body = (
        f"A maintainer asked OpenFlows to mend {change.pr.url}, and it may not push to that "
        f"branch. Merge this to add its commits there.\n\n{md_inline(attempt.contract.goal, 4000)}"
    )
    attempt.require_lease()
    try:
        how = f"merged `{host.propose(branch, title, body)}`"
    except NeedsOperatorError as refusal:  # a login may have no rights at all in a fork
        attempt.log.write(f"No pull request was opened: {refusal}")
        how = f"pulled the branch `{branch}` of {host.branches_in}"
    return _wait(f"{FIX_IS_READY} The work goes on by itself once the author has {how}.")


def _wait(reason: str) -> Blocked:
    return Blocked(reason=reason, public=reason)
