"""What each operation gives."""

from pydantic import ConfigDict, Field

from harness.base.record import Record
from harness.tickets.activity import Activity
from harness.tickets.events import JournalEntry
from nexus.protocol.requests import LogPosition, ProgressRequest, SeenVersion


class Response(Record):
    """A client keeps the fields that it does not know, such as a newer server's."""

    model_config = ConfigDict(extra="allow")


class TicketSummary(Response):
    id: str
    title: str
    state: str
    reason: str
    branch: str
    base: str
    tenant: str
    round: int
    cost_usd: float = Field(description="With its children's.")
    next: list[str] = Field(description="The commands that move it on, if it waits for a person.")
    issue: int | None
    pr_url: str | None
    host_error: str | None
    goal: str | None = Field(description="The goal or the discovery that it serves.")
    parent: str | None
    caused_by: str
    waits_for: tuple[str, ...]
    paused_by: str = Field(description="Empty unless someone has paused this ticket.")
    version: int = Field(description="Grows with every event. A decision names the one it saw.")
    created: float = Field(description="Seconds since 1970, like every time here.")
    updated: float
    activity: Activity | None = Field(description="What its step is doing, while that runs.")


class ActionResponse(TicketSummary):
    needs_no_agent: bool = Field(description="Whether a step follows that needs none, as a merge.")


class SubmitResponse(TicketSummary):
    notices: list[str] = Field(description="What whoever submitted it should know.")


class TicketsResponse(Response):
    tickets: list[TicketSummary]


class TicketPage(TicketsResponse):
    next: int | None = Field(description="Send this as `before` for more. Null at the end.")


class JournalResponse(Response):
    entries: list[JournalEntry]


class AttemptLogChunk(Response):
    attempt: int = Field(description="Grows with each step of the ticket.")
    step: str
    text: str
    try_number: int = Field(description="1 for a first attempt at its step.")
    at: float | None


class LogResponse(Response):
    id: str
    chunks: list[AttemptLogChunk]
    after: LogPosition = Field(description="Send this to get what follows.")
    is_running: bool = Field(description="Whether more may come without a person's doing.")
    is_finished: bool
    activity: Activity | None
    now: float


class GateResponse(Response):
    """With `subject` once it is reached, and `actor` and `notes` once it is decided."""

    ticket_id: str
    phase: str
    status: str


class TenantResponse(Response):
    name: str
    open_tickets: list[str]
    how_to_add_work: str


class ProgressResponse(Response):
    entries: list[JournalEntry] = Field(description="The new ones that are worth a line.")
    seen: list[SeenVersion] = Field(description="Send this next time. It has the descendants too.")
    is_busy: bool
    tickets: list[TicketSummary] = Field(description="Those that no parent reports on.")
    exit_status: int

    def is_still(self, request: ProgressRequest) -> bool:
        """One ticket's end may start another, so there must also be no news since the last look."""
        return not self.is_busy and tuple(self.seen) == request.seen


class TextResponse(Response):
    text: str
