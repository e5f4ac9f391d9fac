"""Where a branch's protection asks for more: to be up to date, or to use the host's own queue."""

from harness.hosts.api import Hold, HostQueue
from harness.hosts.remote import RemoteHost
from harness.records.change import BaseMergedIn, Held, subject_of
from harness.records.events import Blocked, Event
from harness.steps.attempt import Attempt
from harness.text import listing
from nexus.liaison.redaction import redact
from nexus.merging import batches, boarding

_NOT_YET_MADE = "pending"


def held(hold: Hold) -> Held:
    return Held(reason=hold.why, by_protection=hold.kind == "protected")


def bring_the_base_in(leader: Attempt) -> Event:
    mirror, tip, head = leader.mirror, leader.tip, leader.head
    message, signing = f"Merge {leader.ticket.base}\n", leader.registry.signing
    commit = mirror.commit(mirror.merge(head, tip).tree, [head, tip], message, signing=signing)
    if findings := batches.recheck_together([leader], tip, commit).findings:
        return batches.returned(leader, tip, findings)
    return BaseMergedIn(subject=subject_of(leader.ticket), commits=leader.commits_up_to(commit))


def to_the_hosts_queue(leader: Attempt, queue: HostQueue) -> Event:
    host, change, base = leader.host, leader.change, leader.ticket.base
    assert isinstance(host, RemoteHost)
    assert change.pr is not None
    if not queue.entered and change.enqueued:
        runs = host.api.ci(change.enqueued) if change.enqueued != _NOT_YET_MADE else []
        failed = listing([run.name for run in runs if run.outcome == "failed"])
        why = f" These failed there: {failed}." * bool(failed)
        reason = f"The PR was taken out of the merge queue of {base}.{why}"
        return Blocked(reason=reason, public=reason)
    if not queue.entered:
        if hold := host.api.hold(change.pr.number):
            return held(hold)
        green, findings, excused = batches.split(batches.assemble(leader, ()))
        if not green:
            return batches.returned(leader, leader.tip, findings)
        boarding.note_excuses(leader, [*excused, *boarding.check_ci(leader, host.api).excused])
        host.api.enqueue(change.pr.number, leader.head)
    elif queue.commit and queue.commit != change.enqueued:
        # The queue waits for every required check on a commit of its own, and so for ours.
        commit = host.fetch_commit(queue.commit)
        parent = leader.mirror.git("rev-parse", f"{commit}^")
        if findings := batches.recheck_together([leader], parent, commit).findings:
            description = redact(leader.platform.settings, findings[0].message)
            host.api.set_status(commit, "failed", description)
            return batches.returned(leader, leader.tip, findings)
        host.api.set_status(commit, "passed", "The evidence holds in the merge queue.")
    enqueued = queue.commit or change.enqueued or _NOT_YET_MADE
    return Held(reason=f"It is in the merge queue of {base}.", enqueued=enqueued)
