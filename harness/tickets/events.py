"""The events that any ticket can get, whatever its flow, and their journal entries."""

from typing import ClassVar, Literal

from pydantic import JsonValue

from harness.base.record import Record
from harness.base.text import format_list
from harness.tickets.ticket import Decision, SavedCommits, TicketReason


class Event(Record):
    """Something that happened to a ticket. Each subclass gives two class arguments.

    `kind` is stored in the journal, so it must stay the same when the class is renamed. `text` is
    the event's line in the journal, as a format string over its fields. The default is the kind.
    """

    kind: ClassVar[str]
    _text: ClassVar[str] = ""

    def __init_subclass__(cls, *, kind: str, text: str = "") -> None:
        super().__init_subclass__()
        cls.kind, cls._text = kind, text or cls._text

    def __str__(self) -> str:
        return self._text.format(**dict(self)) if self._text else self.kind.replace("_", " ")


class EventWithReason(Event, kind="", text="{reason}"):
    """An event that may become a ticket's reason."""

    reason: str  # private
    public: str = ""

    @property
    def why(self) -> TicketReason:
        return TicketReason(self.reason, self.public)


class Submitted(Event, kind="submitted"):
    """The ticket was created."""


class Claimed(Event, kind="claimed", text="started {step}"):
    fence: int
    step: str
    worker: str


class PromptStored(Event, kind="prompted", text="stored the prompt {prompt:.12}"):
    """The exact prompt was stored as a blob."""

    step: str
    prompt: str
    library: str = ""  # a commit; empty for the shipped library
    sources: tuple[str, ...] = ()  # the library's files that went into it
    lessons: tuple[str, ...] = ()


class CommitsSaved(Event, kind="commits_saved", text="saved commits up to {commits.head:.10}"):
    commits: SavedCommits


class ResultSubmitted(Event, kind="result_submitted"):
    result: str  # a blob that passed the step's schema and validator


class AttemptFailed(EventWithReason, kind="attempt_failed", text="the attempt failed: {reason}"):
    """The agent did not finish its step. Counts against `limits.attempts`."""


class PlatformFaulted(EventWithReason, kind="faulted", text="fault: {reason}"):
    """The platform failed. Counts against `limits.faults`, and no agent is told."""

    fence: int
    lease_expired: bool = False


class Postponed(EventWithReason, kind="postponed", text="postponed: {reason}"):
    """A server is overloaded or down. The wait counts only against `limits.wait_minutes`."""

    seconds: float = 0  # the minimum wait that the server asked for
    is_the_models: bool = False  # true for the model provider's outage, false for a code host's


class Interrupted(Event, kind="interrupted", text="interrupted: {reason}"):
    """The step was stopped on purpose, and will restart. Counts against no limit."""

    fence: int
    worker: str
    reason: str


class BaseRenamed(Event, kind="base_renamed", text="its base {old} is now {new}"):
    old: str
    new: str


class Blocked(EventWithReason, kind="blocked", text="needs a person"):
    asked: bool = False  # the agent asked a question, as opposed to the step hitting an error
    cause: str = ""  # that error's

    @property
    def why(self) -> TicketReason:
        return TicketReason(self.reason, self.reason if self.asked else self.public)


class InputsStale(EventWithReason, kind="put_on_hold"):
    """The documents that the ticket is based on have changed, so it waits for its parent."""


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
    budget_usd: float | None = None  # a new cap for a change


class GuidanceGiven(Event, kind="guidance_given", text="said: {text}"):
    actor: str
    text: str

    @property
    def note(self) -> str:
        return f"{self.actor} says: {self.text}"


class Paused(Event, kind="paused"):
    actor: str


class Unpaused(Event, kind="unpaused", text="resumed"):
    """A person ended a pause."""


class Cancelled(Event, kind="cancelled"):
    actor: str
    # A parent's cancelling does not mean that the work failed. A withdrawn ticket may be replaced.
    cause: Literal["request", "parent", "withdrawal"] = "request"


class ChildIdsReserved(Event, kind="numbered"):
    """Stored before the children are created, so that a retry creates the same ones."""

    children: tuple[str, ...]

    def __str__(self) -> str:
        return f"filing {format_list(self.children)}"


class DependenciesFinished(Event, kind="released", text="all that it waited for has ended"):
    """Every sibling or child that it waited for has finished."""


class DependencyFailed(EventWithReason, kind="given_up"):
    """A ticket that it waited for did not succeed, or no person came to unblock it."""


class BudgetExhausted(Event, kind="capped", text="{reason}"):
    """A goal's time or money has run out."""

    reason: str


class HostCommandIgnored(Event, kind="declined", text="{reason}"):
    """A person's command on the code host did not apply in the ticket's state."""

    reason: str


class JournalEntry(Record):
    at: float
    tenant: str
    ticket: str
    attempt: int = 0  # the fence of the pending step, if there was one
    kind: str
    actor: str
    state: str  # after the event
    round: int = 0  # likewise. 0 in the entries of an earlier release
    text: str
    data: dict[str, JsonValue]
