"""The ticket: the one record behind every kind of work."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, JsonValue

from harness.base.record import Record, digest


# FOLDED: Why a ticket stands where it does: in full for its operator, and in words that may be posted.
@dataclass(frozen=True)
class Reason:
    """`text` may quote raw output, paths and errors. Only `public` leaves the installation."""

    text: str
    public: str = ""

    def __add__(self, other: "Reason") -> "Reason":
        return Reason(
            f"{self.text} {other.text}".strip(" "), f"{self.public} {other.public}".strip(" ")
        )

    def map(self, edit: Callable[[str], str]) -> "Reason":
        """Edit both versions. An empty one stays empty."""
        return Reason(self.text and edit(self.text), self.public and edit(self.public))


def public_reason(text: str) -> Reason:
    """For the platform's own words, and for what a person or an agent wrote for people to read."""
    return Reason(text, text)


QUEUED, BLOCKED, CANCELLED = "queued", "blocked", "cancelled"
FAILED, INCOMPLETE = "failed", "incomplete"  # how a child, and a goal, end without their result
UNBORN = "unborn"  # pinned in place of a commit, where the repository has none yet
NEXUS_ROLE = "nexus"  # the role of steps that belong to no agent
QUESTION = "question"  # the gate at which an answer is the decision
BRANCH_PREFIXES = ("openflows/T-", "openflows-T-")  # how the name of a ticket's branch begins
MAX_PATCH_BYTES = 512 * 1024  # a stored diff that is longer than this was cut short

DecisionOutcome = Literal["approve", "reject", "answer"]


class PendingStep(Record):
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

    @classmethod
    def for_question(cls, question: str) -> Self:
        return cls(name=QUESTION, subject=digest(question))


class Decision(Record):
    gate: str
    subject: str
    actor: str
    outcome: DecisionOutcome
    notes: str = ""
    person: bool = False

    @classmethod
    def at_gate(cls, gate: Gate, person: str, outcome: DecisionOutcome, notes: str) -> Self:
        return cls(
            gate=gate.name,
            subject=gate.subject,
            actor=person,
            outcome=outcome,
            notes=notes,
            person=True,
        )

    @classmethod
    def for_question(cls, question: str, person: str, text: str) -> Self:
        return cls.at_gate(Gate.for_question(question), person, "answer", text)


class SavedCommits(Record):
    """The ticket's work so far, in a form that any host can restore."""

    base: str = ""
    head: str = ""
    bundle: str = ""  # a blob with what `head` adds to `base` and to the earlier bundles
    earlier_bundles: tuple[str, ...] = ()  # the oldest first
    patch: str = ""  # a blob with the start of their diff, which people can read on any host
    merge_in: str = ""  # a commit of the base branch that the next workspace starts merging

    @property
    def bundles(self) -> tuple[str, ...]:
        """In the order in which they are restored."""
        return (*self.earlier_bundles, self.bundle) if self.bundle else ()


class ResumePoint(Record):
    """Where a stopped ticket goes on. With no work, only a decision at its gate moves it."""

    state: str
    work: PendingStep | None
    if_one_is_held: bool = False  # of the tickets that it waits for: then it goes on at once


class LibraryVersion(Record):
    """The library that a ticket's agents read. With no commit, the shipped one."""

    commit: str = ""
    blob: str = ""


class BenchmarkCaseRef(Record):
    """A benchmark's case, or a descendant of one. Nobody attends it."""

    within: tuple[str, ...]  # its run, after whatever that serves
    repository: str  # the case's own, in place of the tenant's

    @property
    def run(self) -> str:
        return self.within[-1]


class TicketPurpose(Record):
    """What its filer knows a ticket by."""

    kind: Literal["", "delivery", "order", "case", "schedule"] = ""  # an order is a discovery's
    name: str = ""  # of the story, the benchmark's case or the schedule
    version: str = ""  # of what was ordered


NO_PURPOSE = TicketPurpose()


class Ticket(Record):
    id: str
    tenant: str
    flow: str
    title: str
    body: str = ""
    base: str
    branch: str
    pinned: str = ""  # a commit that stands in for the base branch's tip
    config: str = ""  # an openflows.toml that stands in where the base has none
    issue: int = 0  # on the code host; `title` and `body` are a frozen copy of it
    label: str = ""  # that started the work; taking it off cancels
    library: LibraryVersion = LibraryVersion()
    in_library: bool = False  # so a change needs lint, the benchmark and a person
    trial: BenchmarkCaseRef | None = None

    lineage: tuple[str, ...] = ()  # from the goal that it serves down to its parent
    caused_by: str = ""  # for people
    purpose: TicketPurpose = NO_PURPOSE
    stands_alone: bool = False  # it outlives its parent, unless that is cancelled
    waits_for: tuple[str, ...] = ()  # siblings that must succeed before it starts
    holds_up: tuple[str, ...] = ()  # the siblings that wait for it
    children: tuple[str, ...] = ()
    wanted: tuple[str, ...] = ()  # the children that it still counts on. Others are cancelled
    goal_usd: float | None = None  # for its goal and all that descend from that, together
    deadline: float = 0
    skills: tuple[str, ...] = ()  # beside its agents' own
    tools: tuple[str, ...] = ()  # beside those of the repository's checks

    state: str = QUEUED
    reason: str = ""  # private: it may quote raw output, paths and errors
    public_reason: str = ""  # what issues, PRs, trackers and notifications may say of it
    finished: bool = False
    is_withdrawn: bool = False  # cancelled by a parent that may file another in its place
    is_held: bool = False  # blocked until its parent has seen to what it rests on
    work: PendingStep | None = None
    gate: Gate | None = None
    suspended: ResumePoint | None = None  # until a person acts
    resumes: ResumePoint | None = None  # once the tickets that it waits for have ended

    commits: SavedCommits = SavedCommits()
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
    def merge_lock(self) -> str:
        return f"{self.tenant}/{self.base}"

    @property
    def parent(self) -> str:
        return self.lineage[-1] if self.lineage else ""

    @property
    def root(self) -> str:
        return self.lineage[0] if self.lineage else self.id

    @property
    def ancestors(self) -> tuple[str, ...]:
        """A case is the root of its own lineage and budget, and yet part of its run."""
        return (*self.trial.within, *self.lineage) if self.trial else self.lineage

    @property
    def is_bound(self) -> bool:
        """Its parent waits for it, and so must get an outcome."""
        return bool(self.lineage) and not self.stands_alone

    @property
    def why(self) -> Reason:
        return Reason(self.reason, self.public_reason)

    @property
    def fell_short(self) -> bool:
        return self.state in (CANCELLED, FAILED, INCOMPLETE)

    @property
    def waits_for_a_person(self) -> bool:
        return not self.finished and self.work is None and not (self.resumes or self.is_held)

    @property
    def needs_a_decision(self) -> bool:
        """It has done nothing wrong, and only a person's decision moves it on."""
        resumable = self.suspended is not None and self.suspended.work is not None
        return self.waits_for_a_person and self.gate is not None and not resumable

    @property
    def asks_a_question(self) -> bool:
        """As a normal part of its flow, which knows what to do with the answer."""
        return self.gate is not None and self.gate.name == QUESTION

    @property
    def stopped_step(self) -> str:
        """The step that a blocked ticket goes on with, if it has one."""
        return self.suspended.work.step if self.suspended and self.suspended.work else ""

    def has_processed(self, acts: Sequence[str]) -> bool:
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

    def with_reason(self, reason: Reason | str) -> Self:
        """A plain string is private."""
        why = Reason(reason) if isinstance(reason, str) else reason
        return self.replace(reason=why.text, public_reason=why.public)

    def increment(self, kind: str) -> Self:
        return self.replace(strikes=self.strikes | {kind: self.strikes.get(kind, 0) + 1})

    def renumber(self, names: Mapping[str, str]) -> Self:
        links = ("lineage", "waits_for", "holds_up", "children", "wanted")
        new = {link: tuple(names.get(n, n) for n in getattr(self, link)) for link in links}
        trial = self.trial
        trial = trial and trial.replace(within=tuple(names.get(n, n) for n in trial.within))
        return self.replace(id=names.get(self.id, self.id), trial=trial, **new)

    def with_flow_data(self, facts: Record) -> Self:
        return self.replace(facts=facts.model_dump(mode="json"))
