"""Recover from the failures that no event reports, such as a worker that was killed.

Several processes may reconcile at once, since each repair names the attempt that it replaces.
Each host sweeps its own workspaces, and `host_sync` compares the store with the code hosts.
"""

import math
import time
from contextlib import suppress
from itertools import groupby
from operator import attrgetter

from pydantic import ValidationError

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError
from harness.runner.engine import Engine
from harness.store.leases import Lease
from harness.store.scheduler import SchedulerState
from harness.tickets.admission import ScheduledStep
from harness.tickets.events import Event, Interrupted, PlatformFaulted
from harness.tickets.ticket import NEXUS_ROLE
from nexus.operations.account_holds import lift_ended_holds

# Another process has made the repair, or only one ticket is affected.
_PER_TICKET_ERRORS = (NotAllowedError, NeedsOperatorError, InputError, ValidationError)
_MIN_CLOCK_JUMP_SECONDS = 3  # less than that may be a slow tick


class LeaseGracePeriod:
    """One lease period in which no worker counts as dead, after a time when none could renew.

    That follows a Redis outage, or a jump of its clock, as when a laptop wakes.
    """

    def __init__(self, engine: Engine) -> None:
        self._store, self._seconds = engine.store, engine.registry.limits.lease_seconds
        self._last_reading, self._last_jump = math.inf, -math.inf

    def is_running(self) -> bool:
        """Call this on every tick: a long gap between two readings counts as a clock jump."""
        reading = self._store.now()
        if reading - self._last_reading > max(self._seconds / 2, _MIN_CLOCK_JUMP_SECONDS):
            self._last_jump = time.monotonic()
        self._last_reading = reading
        began = max(self._last_jump, self._store.retry.last_outage)
        return time.monotonic() - began < self._seconds


def reconcile(engine: Engine, grace: LeaseGracePeriod | None = None) -> None:
    """Recover expired leases, lost jobs and dead pools. It is cheap enough for every tick."""
    store, grace = engine.store, grace or LeaseGracePeriod(engine)
    snapshot = store.scheduler.snapshot()
    leases = [Lease(slot.tenant, slot.ticket, slot.fence) for slot in snapshot.slots.values()]
    for lease in store.leases.find_expired(leases):
        if not grace.is_running():
            with suppress(*_PER_TICKET_ERRORS):
                _recover(engine, lease, snapshot)
    for pool in snapshot.pools.values():
        if pool.alive_until <= snapshot.now and not grace.is_running():
            store.queues.discard(pool.name)
            store.scheduler.unregister_pool(pool.name)
    with suppress(*_PER_TICKET_ERRORS):
        lift_ended_holds(engine, snapshot)
    if snapshot.admissible(snapshot.now):
        store.scheduler.admit()


def _recover(engine: Engine, lease: Lease, snapshot: SchedulerState) -> None:
    store, slot, fence = engine.store, snapshot.slots[lease.ticket], lease.fence
    ticket = store.tickets.get_in_tenant(slot.tenant, slot.ticket)
    event: Event
    if ticket.work and ticket.work.worker:
        reason = f"The worker {ticket.work.worker} stopped renewing its lease."
        event = PlatformFaulted(fence=fence, reason=reason, lease_expired=True)
    elif all(pool.name != slot.pool for pool in snapshot.live_pools):
        event = Interrupted(fence=fence, worker="", reason="its workers have gone")
    elif not store.queues.has(slot):
        event = Interrupted(fence=fence, worker="", reason="RQ no longer has its job")
    elif snapshot.now - slot.since > engine.registry.limits.lease_seconds:
        event = PlatformFaulted(fence=fence, reason="No worker took the job in time.")
    else:
        return
    engine.apply(ticket, event, NEXUS_ROLE, fence=fence, lapsed=lease)


def audit_schedule(engine: Engine) -> None:
    """Check tickets against the schedule and their dependencies, and RQ's queues against pools.

    Each side is read before the one that should account for it, so a new entry never looks lost.
    """
    store = engine.store
    queues, before = store.queues.list_pools(), store.scheduler.snapshot()
    for pool in queues - before.pools.keys():
        store.queues.discard(pool)
    steps = sorted((*before.ready.values(), *before.slots.values()), key=attrgetter("tenant"))
    for name, group in groupby(steps, attrgetter("tenant")):
        by_ticket = {step.ticket: step for step in group}
        with suppress(*_PER_TICKET_ERRORS):
            due = {ticket.id for ticket in store.tickets.get_many(name, by_ticket) if ticket.work}
            for ticket in by_ticket.keys() - due:
                store.scheduler.drop(by_ticket[ticket])
    for tenant in store.tenants.all():
        with suppress(*_PER_TICKET_ERRORS):
            reschedule(engine, tenant.name, "the schedule had lost its step")
        with suppress(*_PER_TICKET_ERRORS):
            engine.dependencies.resolve(store.tickets.open(tenant.name))


def reschedule(engine: Engine, tenant: str, reason: str) -> None:
    """Schedule again each step that is due but missing from the schedule."""
    tickets = engine.store.tickets.open(tenant)
    snapshot = engine.store.scheduler.snapshot()
    steps: dict[str, ScheduledStep] = snapshot.ready | snapshot.slots
    for ticket in tickets:
        step = steps.get(ticket.id)
        if (work := ticket.work) and not (step and step.fence == work.fence):
            event = Interrupted(fence=work.fence, worker=work.worker, reason=reason)
            with suppress(*_PER_TICKET_ERRORS):
                engine.apply(ticket, event, NEXUS_ROLE)
