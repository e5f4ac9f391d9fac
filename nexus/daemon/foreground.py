"""Run the daemon for some tickets only, until each has ended or needs a person."""

from collections.abc import Callable, Iterable, Sequence

from harness.runner.dependencies import TicketSubtree
from harness.runner.engine import Engine
from harness.store.journal import JournalCursor
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.daemon.loop import TICK_SECONDS, start_daemon
from nexus.daemon.pool import count_default_workers, new_pool
from nexus.operations.account_holds import lift_ended_holds, list_role_accounts

ProgressCallback = Callable[[Sequence[JournalEntry], Sequence[Ticket]], None]


def run_until_idle(
    engine: Engine, tickets: Sequence[Ticket], observe: ProgressCallback, *, agents: bool = True
) -> list[Ticket]:
    """Return the tickets and their descendants. Without `agents`, run only NEXUS's own steps."""
    store = engine.store
    if agents and (schedule := store.scheduler.snapshot()).holds:
        lift_ended_holds(engine, schedule, [list_role_accounts(engine, engine.registry.agents)])
    current = {ticket.id: ticket for ticket in store.tickets.with_descendants(tickets)}

    def is_busy(ticket: Ticket) -> bool:
        return ticket.work is not None and (agents or ticket.work.role == NEXUS_ROLE)

    def refresh(stale: Iterable[Ticket]) -> None:
        fresh = [store.tickets.get_in_tenant(ticket.tenant, ticket.id) for ticket in stale]
        current.update((ticket.id, ticket) for ticket in fresh)
        for parent in fresh:
            unknown = (child for child in parent.children if child not in current)
            new = store.tickets.get_many(parent.tenant, unknown)
            current.update((child.id, child) for child in store.tickets.with_descendants(new))

    def has_work() -> bool:
        """One ticket's end may start another, so read again until nothing changes."""
        while not any(map(is_busy, current.values())):
            seen = dict(current)
            engine.dependencies.resolve(seen.values())
            refresh(seen.values())
            if current == seen:
                return False
        return True

    since = min((t.updated for t in current.values() if is_busy(t)), default=store.now())
    if not has_work():
        return list(current.values())
    tenants, cursor = {ticket.tenant for ticket in tickets}, JournalCursor()
    may_grow = agents and any(t.goal_usd is not None or t.in_library for t in tickets)
    limit, busy = count_default_workers(engine), sum(map(is_busy, current.values()))
    roles = None if agents else [NEXUS_ROLE]
    pool = new_pool(engine, limit if may_grow else min(busy, limit), roles, tickets=current)
    subtree = TicketSubtree(store, current)
    with start_daemon(engine, pool) as daemon:
        while has_work():
            daemon.tick()
            new_entries = store.journal.follow(tenants, cursor, since, TICK_SECONDS)
            entries = [entry for entry in new_entries if entry.ticket in subtree]
            if new_entries:
                names = dict.fromkeys(entry.ticket for entry in entries)
                refresh([current.get(name) or store.tickets.get(name) for name in names])
            else:  # read them all, in case the journal was trimmed and entries were missed
                refresh([ticket for ticket in current.values() if not ticket.finished])
            observe(entries, list(current.values()))
            if not new_entries and store.scheduler.snapshot().is_stopped(current):
                break
        last = store.journal.follow(tenants, cursor, since, wait=0)
        observe([entry for entry in last if entry.ticket in subtree], list(current.values()))
    return list(current.values())
