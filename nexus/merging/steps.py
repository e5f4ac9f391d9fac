"""The platform's two steps on a code host: publish what FORGE could not, and merge.

Tickets with one base share a lock, so the oldest that is ready leads, and takes the rest along.
"""

from contextlib import suppress

from harness.errors import Fault, Refusal
from harness.hosts.api import Hold, HostQueue
from harness.records.change import Published
from harness.records.events import Event
from harness.records.ticket import PLATFORM
from harness.steps.attempt import Attempt
from harness.steps.publishing import publish
from harness.steps.step import PlatformStep
from nexus.merging import batches, boarding, deferring, landing

_RACES = 3  # how often the tip may move under one attempt


def _merge(leader: Attempt) -> Event:
    for _ in range(_RACES):
        leader.look_again()
        if commit := landing.earlier_result(leader):
            return landing.conclude(leader, [landing.Landed(leader, commit)])
        if leader.change.offered and (obstacle := publish(leader)):
            return obstacle
        match boarding.obstacle(leader):
            case Event() as event:
                return event
            case HostQueue() as queue:
                return deferring.to_the_hosts_queue(leader, queue)
            case Hold() as hold:
                return _held(leader, hold)
        if outcome := _run_a_batch(leader):
            return outcome
    raise Fault(f"{leader.ticket.base} or the batch changed {_RACES} times while it was tested.")


def _run_a_batch(leader: Attempt) -> Event | None:
    """None if the base moved meanwhile."""
    tip = leader.tip
    batch = batches.assemble(leader, boarding.followers(leader))
    green, findings, excused = batches.split(batch)
    if not green:
        return batches.returned(leader, tip, findings)
    landed, hold = landing.land(batch[:green], tip, excused)
    if not landed:
        return _held(leader, hold) if hold else None
    outcome = landing.conclude(
        leader, landed, tested=leader.mirror.tree_of(batch[green - 1].commit)
    )
    if findings and len(landed) == green:
        culprit = batch[green].rider
        with suppress(Refusal):  # it was cancelled, say
            culprit.record(batches.returned(culprit, leader.tip, findings))
    return outcome


def _held(leader: Attempt, hold: Hold) -> Event:
    if hold.kind == "behind" and not leader.mirror.contains(leader.head, leader.tip):
        return deferring.bring_the_base_in(leader)
    return deferring.held(hold)


def _publish(attempt: Attempt) -> Event:
    return publish(attempt) or Published()


MERGE = PlatformStep(name="merge", role=PLATFORM, perform=_merge)
PUBLISH = PlatformStep(name="publish", role=PLATFORM, perform=_publish)
