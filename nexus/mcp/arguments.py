"""What each tool takes. The descriptions are the requests', or in `workspace-templates/mcp/`."""

from typing import Annotated

from pydantic import Field

from harness.base.record import Record
from harness.contracts.contract import ContractKind
from nexus.protocol.requests import Dollars, Number, SubmitRequest, TicketRef

MAX_WAIT_SECONDS = 600

# It becomes an argument of a program, which cannot hold a NUL.
Word = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]


class Paged(Record):
    page: Annotated[int, Field(ge=1)] = 1


class PagedTicket(Paged, TicketRef):
    pass


class DiffArguments(PagedTicket):
    path: str = ""


class JournalArguments(Paged):
    id: str = ""


class StatusArguments(Paged):
    tenant: str = ""
    search: str = ""
    state: str = ""
    all: bool = False
    before: Number | None = None


class WaitArguments(TicketRef):
    seconds: Annotated[int, Field(ge=0, le=MAX_WAIT_SECONDS)] = 50  # clients often allow a minute


class SubmitArguments(SubmitRequest):
    tenant: str = ""


class TextArguments(TicketRef):
    text: str


class SeenTicket(TicketRef):
    version: int


class GateArguments(SeenTicket):
    notes: str = ""


class AnswerArguments(SeenTicket):
    text: str


class RetryArguments(SeenTicket):
    fresh: bool = False
    budget_usd: Dollars | None = None


class ReviewArguments(Record):
    repo: Word = "."
    base: Word = ""
    head: Word = ""
    kind: ContractKind | None = None
    critic: bool = False
