"""Events wake things up. This catches what no event will report: whoever died saying nothing."""

from contextlib import suppress

from harness.errors import OpenFlowsError
from harness.lifecycle.admission import Due
from harness.records.events import Faulted, Interrupted
from harness.records.ticket import PLATFORM
from harness.steps.catalog import Platform
from harness.store.schedule import Snapshot
from harness.store.tickets import Lease


def reconcile(platform: Platform) -> None:
    """Safe to run in several processes at once: each mend names the attempt that it replaces."""
    store = platform.store
    snapshot = store.schedule.snapshot()
    for slot in snapshot.slots.values():
        with suppress(OpenFlowsError):  # mended by another, or one ticket's own trouble
            _mend(platform, slot, snapshot)
    for crew in snapshot.crews.values():
        if crew.alive_until <= snapshot.now:
            store.queues.discard(crew.name)
            store.schedule.withdraw(crew.name)
    if snapshot.admissible(snapshot.now):
        store.schedule.admit()


def _mend(platform: Platform, slot: Due, snapshot: Snapshot) -> None:
    tickets, lease = platform.store.tickets, Lease(slot.tenant, slot.ticket, slot.fence)
    if tickets.holds(lease):
        return
    ticket = tickets.get(slot.ticket)
    if ticket.work and ticket.work.worker:
        if not tickets.holds(lease):  # it may have been claimed only just now
            reason = f"The worker {ticket.work.worker} stopped renewing its lease."
            platform.apply(ticket, Faulted(fence=slot.fence, reason=reason), PLATFORM)
        return
    crew = snapshot.crews.get(slot.crew)
    overdue = snapshot.now - slot.since > 2 * platform.registry.limits.lease_seconds
    if crew is None or crew.alive_until <= snapshot.now or overdue:
        event = Interrupted(fence=slot.fence, worker="", reason="no worker took the job")
        platform.apply(ticket, event, PLATFORM)
