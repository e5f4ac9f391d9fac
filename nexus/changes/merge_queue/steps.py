"""The platform's two steps on a code host: publish what FORGE could not, and merge.

Tickets with one base share a lock. The oldest that is ready leads, and merges the rest with it.
"""

from contextlib import suppress

from harness.base.errors import NotAllowedError, PlatformError
from harness.changes.publishing import publish
from harness.hosts.api import HostQueueStatus, MergeBlocker, WorkflowPushRefusedError
from harness.runner.attempt import Attempt
from harness.runner.step import PlatformStep
from harness.tickets.change_events import PullRequestUpdated
from harness.tickets.events import Event
from harness.tickets.ticket import NEXUS_ROLE
from nexus.changes.merge_queue import batches, branch_protection, eligibility, merger

_MAX_RACES = 3  # how often the tip may move under one attempt


def _merge(first: Attempt) -> Event:
    """The merge step. Its ticket leads a batch, which other waiting changes may join."""
    for _ in range(_MAX_RACES):
        first.refresh_base()
        if commit := merger.find_earlier_merge(first):
            return merger.finish_merge(first, [merger.MergedChange(first, commit)])
        has_unfinished_push = bool(first.change.offered)
        if has_unfinished_push and (stopped := publish(first)):
            return stopped
        match eligibility.find_blocker(first):
            case Event() as event:
                return event
            case HostQueueStatus() as queue:
                return branch_protection.use_host_queue(first, queue)
            case MergeBlocker() as blocker:
                return _handle_blocker(first, blocker)
        if outcome := _run_batch(first):
            return outcome
    base = first.ticket.base
    raise PlatformError(f"{base} or the batch changed {_MAX_RACES} times while it was tested.")


def _run_batch(first: Attempt) -> Event | None:
    """Build, test and merge one batch. Return None if the base or the batch changed meanwhile."""
    tip = first.tip
    batch = batches.build_batch(first, eligibility.find_followers(first))
    passing, findings, excused = batches.check_batch(batch)
    if not passing:
        return batches.reject_merge(first, tip, findings)
    merged, blocker = merger.merge_batch(batch[:passing], tip, excused)
    if not merged:
        return _handle_blocker(first, blocker) if blocker else None
    tested = first.mirror.get_tree(batch[passing - 1].commit)
    outcome = merger.finish_merge(first, merged, tested)
    if findings and len(merged) == passing:
        culprit = batch[passing].attempt
        with suppress(NotAllowedError):  # it was cancelled, say
            culprit.record(batches.reject_merge(culprit, first.tip, findings))
    return outcome


def _handle_blocker(first: Attempt, blocker: MergeBlocker) -> Event:
    if blocker.kind == "behind" and not first.mirror.contains(first.head, first.tip):
        return branch_protection.update_branch(first)
    return branch_protection.wait_for_blocker(first, blocker)


def _publish(attempt: Attempt) -> Event:
    try:
        return publish(attempt) or PullRequestUpdated()
    except WorkflowPushRefusedError:
        if updated := branch_protection.update_workflows(attempt):
            return updated
        raise


MERGE = PlatformStep(name="merge", role=NEXUS_ROLE, perform=_merge)
PUBLISH = PlatformStep(name="publish", role=NEXUS_ROLE, perform=_publish)
