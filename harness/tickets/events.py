"""What can happen to any ticket, whatever its flow. `str(event)` is its line in the journal."""

from typing import ClassVar, Literal

from pydantic import JsonValue

from harness.base.record import Record
from harness.base.text import format_list
from harness.tickets.ticket import Decision, Reason, SavedCommits


class Event(Record):
    """`kind` is stored in the journal, so it stays the same when the class is renamed."""

    kind: ClassVar[str]

    def __init_subclass__(cls, *, kind: str) -> None:
        super().__init_subclass__()
        cls.kind = kind

    def __str__(self) -> str:
        return self.kind.replace("_", " ")


class EventWithReason(Event, kind=""):
    """An event that may become a ticket's reason."""

    reason: str  # private
    public: str = ""

    @property
    def why(self) -> Reason:
        return Reason(self.reason, self.public)

    def __str__(self) -> str:
        return self.reason


class Submitted(Event, kind="submitted"):
    pass


class Claimed(Event, kind="claimed"):
    fence: int
    step: str
    worker: str

    def __str__(self) -> str:
        return f"started {self.step}"


class PromptStored(Event, kind="prompted"):
    """The exact prompt was stored. A blob's name is its hash."""

    step: str
    prompt: str
    library: str = ""  # a commit. With none, the shipped one
    sources: tuple[str, ...] = ()  # the library's files that went into it
    lessons: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"stored the prompt {self.prompt[:12]}"


class CommitsSaved(Event, kind="commits_saved"):
    commits: SavedCommits

    def __str__(self) -> str:
        return f"saved commits up to {self.commits.head[:10]}"


class ResultSubmitted(Event, kind="result_submitted"):
    result: str  # a blob that passed the step's schema and validator


class AttemptFailed(EventWithReason, kind="attempt_failed"):
    """The agent did not deliver. Counts against `limits.attempts`."""

    def __str__(self) -> str:
        return f"the attempt failed: {self.reason}"


class Faulted(EventWithReason, kind="faulted"):
    """The platform did not deliver. Counts against `limits.faults`, and never reaches an agent."""

    fence: int
    lease_expired: bool = False

    def __str__(self) -> str:
        return f"fault: {self.reason}"


class Postponed(EventWithReason, kind="postponed"):
    """A server is overloaded or away. The wait counts against `limits.wait_minutes` alone."""

    seconds: float = 0  # the least wait that it asked for

    def __str__(self) -> str:
        return f"postponed: {self.reason}"


class Interrupted(Event, kind="interrupted"):
    """The step's worker is gone through nobody's failing. Counts against nothing."""

    fence: int
    worker: str
    reason: str

    def __str__(self) -> str:
        return f"interrupted: {self.reason}"


class BaseRenamed(Event, kind="base_renamed"):
    old: str
    new: str

    def __str__(self) -> str:
        return f"its base {self.old} is now {self.new}"


class Blocked(EventWithReason, kind="blocked"):
    asked: bool = False  # by the agent, and not by something that stood in its way

    @property
    def why(self) -> Reason:
        return Reason(self.reason, self.reason if self.asked else self.public)

    def __str__(self) -> str:
        return "needs a person"


class InputsStale(EventWithReason, kind="put_on_hold"):
    pass


class Decided(Event, kind="decided"):
    decision: Decision

    def __str__(self) -> str:
        if self.decision.outcome == "answer":
            return f"answered: {self.decision.notes}"
        verb = "approved" if self.decision.outcome == "approve" else "rejected"
        notes = f": {self.decision.notes}" if self.decision.notes else ""
        return f"{verb} at the {self.decision.gate} gate{notes}"


class Retried(Event, kind="retried"):
    fresh: bool = False


class Cancelled(Event, kind="cancelled"):
    actor: str
    # A parent's doing says nothing against the work. After a withdrawal it may file another.
    cause: Literal["request", "parent", "withdrawal"] = "request"


class ChildIdsReserved(Event, kind="numbered"):
    """Stored before the children are, so that a second delivery files the same ones."""

    children: tuple[str, ...]

    def __str__(self) -> str:
        return f"filing {format_list(self.children)}"


class DependenciesFinished(Event, kind="released"):
    def __str__(self) -> str:
        return "all that it waited for has ended"


class DependencyFailed(EventWithReason, kind="given_up"):
    pass


class BudgetExhausted(Event, kind="capped"):
    """A goal's time or money has run out."""

    reason: str

    def __str__(self) -> str:
        return self.reason


class CommandIgnored(Event, kind="declined"):
    """A person's command on the code host came at a time when it could not be obeyed."""

    reason: str

    def __str__(self) -> str:
        return self.reason


class JournalEntry(Record):
    at: float
    tenant: str
    ticket: str
    attempt: int = 0  # the fencing number of the step that was due, if any was
    kind: str
    actor: str
    state: str  # after the event
    text: str
    data: dict[str, JsonValue]
