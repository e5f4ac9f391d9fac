"""The JSON API. Within one version, fields and routes are only ever added."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import ConfigDict, Field

from harness.base.errors import InputError, NotFoundError
from harness.base.record import Record
from harness.runner.command import MAX_NOTE_CHARACTERS
from harness.runner.engine import Engine
from harness.tickets.events import JournalEntry
from nexus.operations.requests import Actor, TicketRequest
from nexus.operations.table import DECISIONS, TICKET_OPERATIONS
from nexus.views.details import TicketDetails, TicketDetailsReader, TicketDiff, details_model
from nexus.views.fleet import FleetSnapshot, FleetStatus
from nexus.views.history import PeriodUnit, UsagePeriod, usage_history
from nexus.views.summaries import TicketAction, TicketSummary, current_tickets, summarise

ROOT = "/api/v1"


class TicketsResponse(Record):
    tickets: list[TicketSummary]


class JournalResponse(Record):
    entries: list[JournalEntry]


class AttemptLogChunk(Record):
    attempt: int
    step: str
    text: str


class LogResponse(Record):
    chunks: list[AttemptLogChunk]
    after: str = Field(description="Send this to get what follows.")


class HistoryResponse(Record):
    periods: list[UsagePeriod]


class ActionRequest(Record):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body that is built late

    version: int | None = Field(
        default=None,
        description="The ticket's, as it was seen. `approve`, `reject`, `answer` and `retry` need "
        "it. With it, any action is refused if the ticket has changed since.",
    )
    notes: str = Field(
        default="",
        max_length=MAX_NOTE_CHARACTERS,
        description="For `approve` and `reject`; the text of `answer`, `say` and `ask`.",
    )
    fresh: bool = Field(default=False, description="For `retry`: ignore cached results.")


class ErrorResponse(Record):
    detail: str


def build_router(engine: Engine) -> APIRouter:
    store = engine.store
    errors: dict[int | str, Any] = {"4XX": {"model": ErrorResponse}, 503: {"model": ErrorResponse}}
    described = [Depends(HTTPBearer(auto_error=False))]  # it is `access` that checks it
    routes = APIRouter(prefix=ROOT, dependencies=described, responses=errors)

    @routes.get("/tickets")
    def list_tickets(tenant: str = "") -> TicketsResponse:
        """The open ones, and the latest 50 that have finished."""
        return TicketsResponse(tickets=summarise(store, current_tickets(store, tenant)))

    @routes.get("/tickets/{id}", response_model=details_model())
    def get_ticket(id: str, prompts: bool = False) -> TicketDetails:
        """As `openflows show --json`. What retention has dropped is null."""
        return TicketDetailsReader(store, store.tickets.get(id)).details(with_prompts=prompts)

    @routes.get("/tickets/{id}/diff")
    def get_diff(id: str) -> TicketDiff:
        """Of the commits that were last saved, up to 512 KiB."""
        return TicketDetailsReader(store, store.tickets.get(id)).diff()

    @routes.get(
        "/tickets/{id}/pictures/{name}",
        response_class=Response,
        responses={200: {"content": {"image/png": {}}}},
    )
    def get_picture(id: str, name: str) -> Response:
        """A screenshot that a goal's `account` names."""
        if (content := TicketDetailsReader(store, store.tickets.get(id)).picture(name)) is None:
            raise NotFoundError("That picture is not kept.")
        return Response(content, media_type="image/png")

    @routes.get("/tickets/{id}/journal")
    def get_journal(id: str) -> JournalResponse:
        return JournalResponse(entries=store.journal.read(store.tickets.get(id)))

    @routes.get("/tickets/{id}/log")
    def get_log(
        id: str, after: Annotated[str, Query(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$")] = "0-0"
    ) -> LogResponse:
        """Some of what follows `after`. There are no chunks once there is no more."""
        read = store.logs.read(store.tickets.get(id), after)
        chunks = [AttemptLogChunk(attempt=c.fence, step=c.step, text=c.text) for c in read]
        return LogResponse(chunks=chunks, after=read[-1].position if read else after)

    @routes.post("/tickets/{id}/{action}")
    def decide(
        id: str, action: TicketAction, body: ActionRequest, request: Request
    ) -> TicketSummary:
        """It is recorded under the token's name. The workers do what follows, such as a merge.

        `ask` gives a new ticket, which ends with the answer as its `reason`.
        """
        if body.version is None and action in DECISIONS:
            raise InputError(
                f"Send the `version` of {store.tickets.get(id).id} that this is about."
            )
        asked = TicketRequest(ticket=id, version=body.version, text=body.notes, fresh=body.fresh)
        ticket = TICKET_OPERATIONS[action](engine, Actor(request.state.person), asked)
        return summarise(store, [ticket])[0]

    @routes.get("/fleet")
    def get_fleet() -> FleetStatus:
        """The workers, the steps that are due, and each tenant's merge queue."""
        return FleetSnapshot(engine).fleet

    @routes.get("/history")
    def get_history(by: PeriodUnit = "day", tenant: str = "") -> HistoryResponse:
        """Merges and spend in each of the latest 24 hours or 30 days, in UTC."""
        return HistoryResponse(periods=usage_history(store, by, tenant))

    return routes
