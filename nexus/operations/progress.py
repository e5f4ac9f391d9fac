"""Follow tickets that a server's workers do."""

from harness.runner.engine import Engine
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.operations.requests import Actor
from nexus.protocol.requests import ProgressRequest
from nexus.protocol.responses import ProgressResponse
from nexus.views.progress import compute_final_status, list_top_level, select_news
from nexus.views.summaries import summarise


def follow(engine: Engine, _: Actor, request: ProgressRequest) -> ProgressResponse:
    """What has happened to these tickets and their descendants, and whether more will by itself."""
    store = engine.store
    known = {name: int(version) for name, version in (each.split(":") for each in request.seen)}
    tickets = store.tickets.with_descendants([store.tickets.get(name) for name in known])
    entries = [
        entry
        for ticket in tickets
        if ticket.version > known.get(ticket.id, 0)
        for entry in store.journal.read(ticket)[known.get(ticket.id, 0) : ticket.version]
    ]

    schedule = store.scheduler.snapshot()

    def is_busy(ticket: Ticket) -> bool:
        if (work := ticket.work) is None:
            return False
        counts = request.agents or work.role == NEXUS_ROLE or bool(ticket.paused_by)
        return counts and schedule.is_served(ticket.id)

    awaited = (store.tickets.get_many(t.tenant, t.waits_for) for t in tickets if t.resumes)
    busy = {t.id for group in (tickets, *awaited) for t in group if is_busy(t)}
    return ProgressResponse(
        entries=sorted(select_news(entries, tickets), key=lambda entry: entry.at),
        seen=[f"{ticket.id}:{ticket.version}" for ticket in tickets],
        is_busy=bool(busy) and not schedule.is_stopped(busy),
        tickets=summarise(store, list_top_level(tickets)),
        exit_status=compute_final_status(store, tickets),
    )
