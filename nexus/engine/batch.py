"""Hold NEXUS and its workers for some tickets, until each has ended or needs a person."""

from collections.abc import Callable, Iterable, Sequence

from harness.records.events import JournalEntry
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.catalog import Platform
from harness.store.journal import Cursor
from harness.store.schedule import Snapshot
from nexus.engine.crews import full_strength, new_crew
from nexus.engine.shift import TICK_SECONDS, on_shift

Observer = Callable[[Sequence[JournalEntry], Sequence[Ticket]], None]


def work_through(
    platform: Platform, tickets: Sequence[Ticket], observe: Observer, *, agents: bool = True
) -> list[Ticket]:
    """The tickets as they were left. Without `agents`, stop where one would be needed."""
    store = platform.store
    current = {ticket.id: ticket for ticket in tickets}

    def is_busy(ticket: Ticket) -> bool:
        return ticket.work is not None and (agents or ticket.work.role == PLATFORM)

    busy = sum(map(is_busy, tickets))
    if not busy:
        return list(tickets)
    tenants, since = {t.tenant for t in tickets}, min(t.updated for t in tickets if is_busy(t))
    cursor: Cursor = {}
    roles = None if agents else [PLATFORM]
    crew = new_crew(platform, min(busy, full_strength(platform)), roles, tickets=current)
    with on_shift(platform, crew) as shift:
        while any(map(is_busy, current.values())):
            shift.tend()
            heard = store.journal.follow(tenants, cursor, since, TICK_SECONDS)
            entries = [entry for entry in heard if entry.ticket in current]
            # In a quiet moment read them all, in case the journal has been cut since `since`.
            for name in {entry.ticket for entry in entries} if heard else list(current):
                current[name] = store.tickets.of(current[name].tenant, name)
            observe(entries, list(current.values()))
            if not heard and _held_up(store.schedule.snapshot(), current):
                break
        last = store.journal.follow(tenants, cursor, since, wait=0)
        observe([entry for entry in last if entry.ticket in current], list(current.values()))
    return list(current.values())


def _held_up(schedule: Snapshot, tickets: Iterable[str]) -> bool:
    return schedule.paused and schedule.slots.keys().isdisjoint(tickets)
