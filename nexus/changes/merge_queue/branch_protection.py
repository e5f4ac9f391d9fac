"""Satisfy branch protection that requires an up-to-date branch, or the host's merge queue."""

from harness.base.text import format_list
from harness.hosts.api import HostQueueStatus, MergeBlocker
from harness.hosts.remote import RemoteCodeHost
from harness.runner.attempt import Attempt
from harness.tickets.change import BaseMergedIn, MergeBlocked, review_subject
from harness.tickets.events import Blocked, Event
from nexus.changes.merge_queue import batches, eligibility
from nexus.changes.merge_queue.commits import build_update_commit
from nexus.host_sync.redaction import redact

_PENDING_COMMIT = "pending"


def wait_for_blocker(blocker: MergeBlocker) -> MergeBlocked:
    return MergeBlocked(reason=blocker.why, by_protection=blocker.kind == "protected")


def update_branch(leader: Attempt) -> Event:
    tip, commit = leader.tip, build_update_commit(leader)
    if findings := batches.recheck_together([leader], tip, commit).findings:
        return batches.reject_merge(leader, tip, findings)
    return BaseMergedIn(subject=review_subject(leader.ticket), commits=leader.store_commits(commit))


def use_host_queue(leader: Attempt, queue: HostQueueStatus) -> Event:
    host, change, base = leader.host, leader.change, leader.ticket.base
    assert isinstance(host, RemoteCodeHost)
    assert change.pr is not None
    if not queue.entered and change.enqueued:
        runs = host.api.list_ci_runs(change.enqueued) if change.enqueued != _PENDING_COMMIT else []
        failed = format_list([run.name for run in runs if run.outcome == "failed"])
        why = f" These failed there: {failed}." if failed else ""
        reason = f"The PR was taken out of the merge queue of {base}.{why}"
        return Blocked(reason=reason, public=reason)
    if not queue.entered:
        if blocker := host.api.find_merge_blocker(change.pr.number):
            return wait_for_blocker(blocker)
        green, findings, excused = batches.check_batch(batches.build_batch(leader, ()))
        if not green:
            return batches.reject_merge(leader, leader.tip, findings)
        ci = eligibility.check_ci(leader, host.api)
        if ci.blocker:  # it has turned red, or begun again, while the checks ran
            return ci.blocker if isinstance(ci.blocker, Event) else wait_for_blocker(ci.blocker)
        eligibility.record_excuses(leader, ci, excused)
        host.api.enqueue(change.pr.number, leader.head)
    elif queue.commit and queue.commit != change.enqueued:
        # The queue builds its own commit, and waits for every required status on it.
        commit = host.fetch_commit(queue.commit)
        parent = leader.mirror.git("rev-parse", f"{commit}^")
        if findings := batches.recheck_together([leader], parent, commit).findings:
            description = redact(leader.engine.settings, findings[0].message)
            host.api.set_status(commit, "failed", description)
            return batches.reject_merge(leader, leader.tip, findings)
        host.api.set_status(commit, "passed", "The evidence holds in the merge queue.")
    enqueued = queue.commit or change.enqueued or _PENDING_COMMIT
    return MergeBlocked(reason=f"It is in the merge queue of {base}.", enqueued=enqueued)
