"""Hold NEXUS and its workers for some tickets, until each has ended or needs a person."""

from collections.abc import Callable, Iterable, Sequence

from harness.runner.dependencies import TicketSubtree
from harness.runner.engine import Engine
from harness.store.journal import JournalCursor
from harness.store.scheduler import SchedulerState
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.daemon.loop import TICK_SECONDS, start_daemon
from nexus.daemon.pool import default_worker_count, new_pool

ProgressCallback = Callable[[Sequence[JournalEntry], Sequence[Ticket]], None]


def run_until_idle(
    engine: Engine, tickets: Sequence[Ticket], observe: ProgressCallback, *, agents: bool = True
) -> list[Ticket]:
    """They and their descendants, as left. Without `agents`, stop where one would be needed."""
    store = engine.store
    current = {ticket.id: ticket for ticket in store.tickets.with_descendants(tickets)}

    def is_busy(ticket: Ticket) -> bool:
        return ticket.work is not None and (agents or ticket.work.role == NEXUS_ROLE)

    def read(some: Iterable[Ticket]) -> None:
        fresh = [store.tickets.get_in_tenant(ticket.tenant, ticket.id) for ticket in some]
        current.update((ticket.id, ticket) for ticket in fresh)
        for parent in fresh:
            new = store.tickets.get_many(
                parent.tenant, (c for c in parent.children if c not in current)
            )
            current.update((child.id, child) for child in store.tickets.with_descendants(new))

    def goes_on() -> bool:
        """One ticket's end starts another a moment later, so a lull must be seen to last."""
        while not any(map(is_busy, current.values())):
            seen = dict(current)
            engine.dependencies.resolve(seen.values())
            read(seen.values())
            if current == seen:
                return False
        return True

    since = min((t.updated for t in current.values() if is_busy(t)), default=store.now())
    if not goes_on():
        return list(current.values())
    tenants, cursor = {ticket.tenant for ticket in tickets}, JournalCursor()
    may_grow = agents and any(t.goal_usd is not None or t.in_library for t in tickets)
    most, busy = default_worker_count(engine), sum(map(is_busy, current.values()))
    roles = None if agents else [NEXUS_ROLE]
    crew = new_pool(engine, most if may_grow else min(busy, most), roles, tickets=current)
    kin = TicketSubtree(store, current)
    with start_daemon(engine, crew) as shift:
        while goes_on():
            shift.tick()
            heard = store.journal.follow(tenants, cursor, since, TICK_SECONDS)
            entries = [entry for entry in heard if entry.ticket in kin]
            # In a quiet moment read them all, in case the journal has been cut since `since`.
            names = (
                dict.fromkeys(entry.ticket for entry in entries)
                if heard
                else _open_ids(current.values())
            )
            read([current.get(name) or store.tickets.get(name) for name in names])
            observe(entries, list(current.values()))
            if not heard and _is_paused_and_idle(store.scheduler.snapshot(), current):
                break
        last = store.journal.follow(tenants, cursor, since, wait=0)
        observe([entry for entry in last if entry.ticket in kin], list(current.values()))
    return list(current.values())


def _open_ids(tickets: Iterable[Ticket]) -> set[str]:
    return {ticket.id for ticket in tickets if not ticket.finished}


def _is_paused_and_idle(schedule: SchedulerState, tickets: Iterable[str]) -> bool:
    return schedule.paused and schedule.slots.keys().isdisjoint(tickets)
