"""The operations that read tickets."""

from harness.base.text import one_line
from harness.runner.engine import Engine
from nexus.operations.decisions import require_gate
from nexus.operations.requests import Actor
from nexus.protocol import requests, responses
from nexus.views.details import TicketDetails, TicketDetailsReader, TicketDiff
from nexus.views.rounds import number_attempts
from nexus.views.search import find_tickets
from nexus.views.summaries import list_waiting, summarise, tenant_names

_LATEST_EVENTS = 200
_LOG_WAIT_SECONDS = 0.5


def list_tickets(engine: Engine, _: Actor, query: requests.TicketQuery) -> responses.TicketPage:
    """The open ones and the latest 50 that have finished; or a page of a search, newest first."""
    tickets, before = find_tickets(engine.store, query)
    return responses.TicketPage(tickets=summarise(engine.store, tickets), next=before)


def list_inbox(engine: Engine, _: Actor, __: requests.NoRequest) -> responses.TicketsResponse:
    """Those that wait for a person."""
    return responses.TicketsResponse(tickets=summarise(engine.store, list_waiting(engine.store)))


def get_ticket(engine: Engine, _: Actor, request: requests.DetailsRequest) -> TicketDetails:
    """As `openflows show --json`. What retention has dropped is null."""
    reader = TicketDetailsReader(engine.store, engine.store.tickets.get(request.id))
    return reader.details(with_prompts=request.prompts)


def get_diff(engine: Engine, _: Actor, request: requests.DiffRequest) -> TicketDiff:
    """Of the commits that were last saved: all their `files`, and the patch's first 512 KiB."""
    reader = TicketDetailsReader(engine.store, engine.store.tickets.get(request.id))
    return reader.diff(request.head, request.path)


def get_journal(engine: Engine, _: Actor, request: requests.TicketRef) -> responses.JournalResponse:
    """Every event of the ticket."""
    store = engine.store
    return responses.JournalResponse(entries=store.journal.read(store.tickets.get(request.id)))


def get_latest_events(
    engine: Engine, _: Actor, __: requests.NoRequest
) -> responses.JournalResponse:
    """The latest 200 events of all tickets."""
    store = engine.store
    entries = store.journal.latest(tenant_names(store), _LATEST_EVENTS)
    return responses.JournalResponse(entries=entries)


def get_log(engine: Engine, _: Actor, request: requests.LogRequest) -> responses.LogResponse:
    """Some of what follows `after`. There are no chunks once there is no more."""
    store = engine.store
    ticket = store.tickets.get(request.id)
    is_running = bool(ticket.work or ticket.resumes)
    wait = _LOG_WAIT_SECONDS if request.wait and is_running else 0
    read = store.logs.read(ticket, request.after, wait)
    tries = number_attempts(store.journal.read(ticket)) if read else {}
    return responses.LogResponse(
        id=ticket.id,
        chunks=[
            responses.AttemptLogChunk(
                attempt=c.fence,
                step=c.step,
                text=c.text,
                try_number=tries.get((c.fence, c.step), 1),
                at=c.at or None,
            )
            for c in read
        ],
        after=read[-1].position if read else request.after,
        is_running=is_running,
        is_finished=ticket.finished,
        activity=store.leases.find_activities([ticket]).get(ticket.id),
        now=store.now(),
    )


def get_gate(engine: Engine, _: Actor, request: requests.GateRequest) -> responses.GateResponse:
    """Where one of the ticket's gates stands."""
    ticket = engine.store.tickets.get(request.id)
    require_gate(engine.catalog, ticket, request.phase)
    decided = engine.store.tickets.decisions(ticket)
    return responses.GateResponse(**ticket.gate_status(one_line(request.phase, 40), decided))
