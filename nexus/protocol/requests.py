"""What each operation is asked. The descriptions are those of the HTTP API and of MCP."""

from typing import Annotated, Literal

from pydantic import Field

from harness.base.errors import InputError
from harness.base.record import Record
from harness.tickets.ticket import Priority
from nexus.protocol.tasks import check_budget, check_model, parse_task

MAX_DEPENDENCIES = 20
MAX_PAGE = 500
MAX_TICKETS_NAMED = 10_000
MAX_QUERY_CHARACTERS = 200
MAX_LINE_NOTES, MAX_LINE_NOTE_CHARACTERS = 40, 1000
ONE_THING_WITH_A_PR = (
    "--pr takes at most one --task, to say what to mend, and no --issue or --base."
)

TicketAction = Literal[
    "approve", "reject", "retry", "answer", "cancel", "merge", "say", "ask", "pause", "resume"
]
# These settle one question, so they count only from someone who could see that question.
DECISIONS = ("approve", "reject", "answer", "retry")
PeriodUnit = Literal["hour", "day"]

TicketId = Annotated[str, Field(description="A ticket, such as T-42.")]
LogPosition = Annotated[str, Field(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$")]
SeenVersion = Annotated[str, Field(pattern=r"^T-[0-9]{1,12}:[0-9]{1,9}$")]
Number = Annotated[int, Field(ge=0, le=2**31)]
# A number that is no number is refused in plain words, by `check_budget`.
Dollars = Annotated[float, Field(allow_inf_nan=True)]


class NoRequest(Record):
    pass


class TicketRef(Record):
    id: TicketId


class LineNote(Record):
    path: Annotated[str, Field(min_length=1, max_length=1000)]
    line: Annotated[int, Field(ge=1, le=2**31)]
    text: Annotated[str, Field(min_length=1, max_length=MAX_LINE_NOTE_CHARACTERS)]
    commit: str = Field(default="", pattern="^[0-9a-f]{0,64}$", description="That has the line.")
    is_removed: bool = Field(default=False, description="The change takes this line out.")
    code: str = Field(default="", max_length=200, description="The start of the line.")


class TicketRequest(TicketRef):
    version: int | Literal["latest"] | None = Field(
        default=None,
        description="The ticket's, as it was seen. The action is refused if the ticket has changed "
        "since. `approve`, `reject`, `answer` and `retry` need it.",
    )
    notes: str = Field(
        default="", description="For `approve` and `reject`; the text of `answer`, `say` and `ask`."
    )
    line_notes: tuple[LineNote, ...] = Field(
        default=(), max_length=MAX_LINE_NOTES, description="For `reject`, `answer` and `say`."
    )
    fresh: bool = Field(default=False, description="For `retry`: ignore cached results.")
    budget_usd: Dollars | None = Field(default=None, description="For `retry`: a new cap.")
    gate: str = Field(default="", description="The gate to decide. By default, the open one.")
    subject: str = Field(default="", description="That gate's, as it was seen.")


class ActionRequest(TicketRequest):
    action: TicketAction


class SubmitRequest(Record):
    tenant: str = Field(description="The repository's name in OpenFlows.")
    task: str | None = Field(
        default=None,
        description="What should change. Its first line is the title. With `pr`, what to mend.",
    )
    issue: Number = Field(default=0, description="An issue to build, in place of a task.")
    pr: Number = Field(default=0, description="Somebody's pull request to mend.")
    head: str = Field(default="", description="That pull request's, as it was seen.")
    base: str = Field(default="", description="The branch to merge into, if not the default.")
    model: str | None = Field(default=None, description="FORGE's, over the registry's.")
    budget_usd: Dollars | None = Field(default=None, description="Over `limits.ticket_usd`.")
    priority: Priority = "normal"
    after: tuple[str, ...] = Field(default=(), description="Tickets that must succeed first.")
    merge: bool = Field(default=False, description="Merge whatever SENTINEL approves.")

    def check(self) -> None:
        """Refuse what is wrong whatever the store holds. A command does so before it opens one."""
        if self.task is not None:
            parse_task(self.task)
        check_model(self.model)
        check_budget(self.budget_usd)
        if self.issue and self.task is not None:
            raise InputError("Give a task or an issue, not both.")
        if self.pr and (self.base or self.issue):
            raise InputError(ONE_THING_WITH_A_PR)
        if len(self.after) > MAX_DEPENDENCIES:
            raise InputError(f"--after takes at most {MAX_DEPENDENCIES} tickets.")


class TicketQuery(Record):
    """With none of `q`, `state`, `all` and `before`: the open ones, and the latest 50 finished."""

    tenant: str = ""
    q: str = Field(
        default="",
        max_length=MAX_QUERY_CHARACTERS,
        description="Words that must all be in a ticket's title, its id or its issue's `#number`.",
    )
    state: str = Field(default="", description="Such as `blocked` or `merged`.")
    all: bool = Field(default=False, description="Page through every ticket, the newest first.")
    before: Number | None = Field(default=None, description="The `next` of the page before.")
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 50

    @property
    def is_a_search(self) -> bool:
        return bool(self.q or self.state or self.all or self.before is not None)


class DetailsRequest(TicketRef):
    prompts: bool = Field(default=False, description="Add the text of each prompt.")


class DiffRequest(TicketRef):
    head: str = Field(default="", description="An earlier commit of the ticket's.")
    path: str = Field(default="", description="One of the `files`, for all of its patch.")


class LogRequest(TicketRef):
    after: LogPosition = "0-0"
    wait: bool = Field(default=False, description="Wait a moment for more, if its step runs.")


class GateRequest(TicketRef):
    phase: str


class TenantRequest(Record):
    repo: str = Field(default="", description="A tenant's name, path or URL, or a clone's remote.")


class HistoryRequest(Record):
    by: PeriodUnit = "day"
    tenant: str = ""


class ProgressRequest(Record):
    seen: tuple[SeenVersion, ...] = Field(
        max_length=MAX_TICKETS_NAMED,
        description="Each ticket to follow, with the `version` that is known, as in `T-42:7`.",
    )
    agents: bool = Field(default=True, description="If false, only steps that need no agent count.")


class TextRequest(Record):
    """One of the terminal's views, for a screen like this one."""

    view: Literal["summary", "status", "inbox", "show", "plan", "outcome"]
    tickets: tuple[str, ...] = Field(
        default=(),
        max_length=MAX_TICKETS_NAMED,
        description="Those of a `summary`. `show`, `plan` and `outcome` take one.",
    )
    query: TicketQuery = TicketQuery()  # for `status`
    prompts: bool = False  # for `show`
    width: Annotated[int, Field(ge=1, le=100_000)] = 100_000
    color: bool = False
    utc_offset: Annotated[int, Field(gt=-86_400, lt=86_400)] = 0  # in seconds
