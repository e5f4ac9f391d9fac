"""The ticket: the one record behind every kind of work."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, JsonValue

from harness.records.base import Record, digest

QUEUED, BLOCKED, CANCELLED = "queued", "blocked", "cancelled"
PLATFORM = "nexus"  # the role of steps that belong to no agent
MAX_PATCH_BYTES = 512 * 1024  # a stored diff that is longer than this was cut short

Outcome = Literal["approve", "reject", "answer"]


class Work(Record):
    """The step that is due."""

    step: str
    role: str
    lock: str = ""  # steps with the same lock never run together
    exclusive: bool = False  # it waits until no other ticket is at work on the files it claims
    delay: float = 0  # seconds before it may start
    fence: int = 0  # grows with every issue of a step; only the newest may write
    worker: str = ""  # who claimed it


class Gate(Record):
    """A decision that is due."""

    name: str
    subject: str  # names the exact content to be decided on


class Decision(Record):
    gate: str
    subject: str
    actor: str
    outcome: Outcome
    notes: str = ""
    person: bool = False

    @classmethod
    def at(cls, gate: Gate, person: str, outcome: Outcome, notes: str) -> Self:
        return cls(
            gate=gate.name,
            subject=gate.subject,
            actor=person,
            outcome=outcome,
            notes=notes,
            person=True,
        )

    @classmethod
    def answering(cls, question: str, person: str, text: str) -> Self:
        return cls.at(Gate(name="question", subject=digest(question)), person, "answer", text)


class Commits(Record):
    """The ticket's work so far, in a form that any host can restore."""

    base: str = ""
    head: str = ""
    bundle: str = ""  # a blob with everything from `base` to `head`
    patch: str = ""  # a blob with the start of their diff, which people can read on any host
    merge_in: str = ""  # a commit of the base branch that the next workspace starts merging


class Suspended(Record):
    """Where a blocked ticket goes on. With no work, only a decision at its gate moves it."""

    state: str
    work: Work | None


class Ticket(Record):
    id: str
    tenant: str
    flow: str
    title: str
    body: str = ""
    base: str
    branch: str
    pinned: str = ""  # a commit that stands in for the base branch's tip
    issue: int = 0  # on the code host; `title` and `body` are a frozen copy of it
    label: str = ""  # that started the work; taking it off cancels

    state: str = QUEUED
    reason: str = ""
    finished: bool = False
    work: Work | None = None
    gate: Gate | None = None
    suspended: Suspended | None = None

    commits: Commits = Commits()
    claims: tuple[str, ...] = ()  # globs: the files that it is going to change
    heard: tuple[str, ...] = ()  # what people did on the code host, and has had its effect
    round: int = 1
    feedback: tuple[str, ...] = ()  # what the next step must mend
    setback: str = ""  # why the last attempt at this step failed
    guidance: tuple[str, ...] = ()  # all that people have said along the way
    strikes: dict[str, int] = Field(default_factory=dict)  # counted against the limits
    epoch: int = 0  # part of every cache key; `retry --fresh` raises it
    facts: dict[str, JsonValue] = Field(default_factory=dict)  # the flow's own record

    fence: int = 0
    version: int = 0
    created: float = 0
    updated: float = 0

    @property
    def number(self) -> int:
        return int(self.id.removeprefix("T-"))

    @property
    def waits_for_a_person(self) -> bool:
        return not self.finished and self.work is None

    @property
    def needs_a_decision(self) -> bool:
        """It has done nothing wrong, and only `approve` or `reject` moves it on."""
        resumable = self.suspended is not None and self.suspended.work is not None
        return self.waits_for_a_person and self.gate is not None and not resumable

    def has_heard(self, acts: Sequence[str]) -> bool:
        return not set(acts).isdisjoint(self.heard)

    def gate_status(self, name: str, decisions: Sequence[Decision]) -> dict[str, str]:
        about = {"ticket_id": self.id, "phase": name}
        if self.gate and self.gate.name == name:
            return about | {"status": "pending", "subject": self.gate.subject}
        for last in (decision for decision in reversed(decisions) if decision.gate == name):
            status = {"approve": "approved", "reject": "rejected", "answer": "answered"}
            details = last.model_dump(include={"subject", "actor", "notes"})
            return about | {"status": status[last.outcome]} | details
        return about | {"status": "not_reached"}

    def struck(self, kind: str) -> Self:
        return self.but(strikes=self.strikes | {kind: self.strikes.get(kind, 0) + 1})

    def knowing(self, facts: Record) -> Self:
        return self.but(facts=facts.model_dump(mode="json"))
