"""The ticket: the one record behind every kind of work."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, JsonValue

from harness.base.record import Record, digest

QUEUED, BLOCKED, CANCELLED = "queued", "blocked", "cancelled"
FAILED, INCOMPLETE = "failed", "incomplete"  # how a child, and a goal, end without their result
ANSWERED = "answered"  # how a change ends if FORGE finds that none is needed
UNBORN = "unborn"  # pinned in place of a commit, where the repository has none yet
NEXUS_ROLE = "nexus"  # the role of steps that belong to no agent
QUESTION = "question"  # the gate at which an answer is the decision
QUESTION_FLOW = "ask"  # of a ticket in which FORGE answers a person's question about another
MODEL_OUTAGES = "model outages"  # among a ticket's strikes: how often this step waited one out
BRANCH_PREFIXES = ("openflows/T-", "openflows-T-")  # how the name of a ticket's branch begins
MAX_PATCH_BYTES = 512 * 1024  # a stored diff that is longer than this was cut short

Priority = Literal["high", "normal", "low"]
DecisionOutcome = Literal["approve", "reject", "answer"]


@dataclass(frozen=True)
class TicketReason:
    """Why a ticket is in its state. Only `public` is ever posted; `text` may quote output."""

    text: str
    public: str = ""

    def __add__(self, other: "TicketReason") -> "TicketReason":
        text, public = f"{self.text} {other.text}", f"{self.public} {other.public}"
        return TicketReason(text.strip(" "), public.strip(" "))

    def map(self, edit: Callable[[str], str]) -> "TicketReason":
        """Edit both versions. An empty one stays empty."""
        return TicketReason(self.text and edit(self.text), self.public and edit(self.public))


def public_reason(text: str) -> TicketReason:
    """A reason that is safe to post: our own words, or text that was written for people."""
    return TicketReason(text, text)


class PendingStep(Record):
    """The step that a ticket is running, or waiting to run."""

    step: str
    role: str
    lock: str = ""  # steps with the same lock never run together
    exclusive: bool = False  # waits until no other ticket is working on the same files
    delay: float = 0.0  # seconds before it may start
    fence: int = 0  # grows each time a step is scheduled; only the newest attempt may write
    worker: str = ""  # who claimed it


class Gate(Record):
    """A decision that a ticket is waiting for."""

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
    # The store adds these as it records the decision. Those of an earlier release have none.
    question: str = ""  # the ticket's reason at the time
    at: float | None = None
    round: int | None = None

    @classmethod
    def at_gate(cls, gate: Gate, person: str, outcome: DecisionOutcome, notes: str) -> Self:
        name, subject = gate.name, gate.subject
        return cls(
            gate=name, subject=subject, actor=person, outcome=outcome, notes=notes, person=True
        )

    @classmethod
    def for_question(cls, question: str, person: str, text: str) -> Self:
        return cls.at_gate(Gate.for_question(question), person, "answer", text)


class SavedCommits(Record):
    """The ticket's commits so far, stored so that any host can restore them."""

    base: str = ""
    head: str = ""
    bundle: str = ""  # a blob with what `head` adds to `base` and to the earlier bundles
    earlier_bundles: tuple[str, ...] = ()  # the oldest first
    patch: str = ""  # a blob with the start of their diff, which people can read on any host
    file_index: str = ""  # if that is cut short: a blob that lists every file, as `ChangedFiles`
    lfs_objects: tuple[str, ...] = ()  # blobs with the content of the agent's Git LFS files
    merge_in: str = ""  # a commit of the base branch that the next workspace starts merging

    @property
    def bundles(self) -> tuple[str, ...]:
        """In the order in which they are restored."""
        return (*self.earlier_bundles, self.bundle) if self.bundle else ()


class ResumePoint(Record):
    """Where a stopped ticket resumes. Without `work`, only a decision at its gate moves it."""

    state: str
    work: PendingStep | None
    if_one_is_held: bool = False  # resume early if a ticket that it waits for is held
    is_a_pause: bool = False  # nothing but a person's pause stopped it


class LibraryVersion(Record):
    """The prompt library that a ticket's agents read. No commit means the shipped one."""

    commit: str = ""
    blob: str = ""


class DiscussionRef(Record):
    """The frozen discussion of a ticket's issue or pull request. Empty until it is read."""

    blob: str = ""  # the Discussion, as JSON
    pictures: dict[str, str] = Field(default_factory=dict)  # a path in a workspace -> its blob


class BenchmarkCaseRef(Record):
    """Marks a benchmark case or a descendant of one. These run unattended."""

    within: tuple[str, ...]  # the ancestors of its benchmark run, and then the run
    repository: str  # the case's own, in place of the tenant's

    @property
    def run(self) -> str:
        return self.within[-1]


class TicketPurpose(Record):
    """What a ticket was created for, so that its creator can find it again.

    An "order" is one that a discovery placed.
    """

    kind: Literal["", "delivery", "order", "case", "schedule", "question"] = ""
    name: str = ""  # of the story, the benchmark's case, the schedule or the ticket asked about
    version: str = ""  # of the artifact that it builds


NO_PURPOSE = TicketPurpose()


class Ticket(Record):
    id: str
    tenant: str
    flow: str
    title: str
    body: str = ""
    base: str
    branch: str
    pinned: str = ""  # a commit to use in place of the base branch's tip
    config: str = ""  # an openflows.toml to use if the base has none
    issue: int = 0  # on the code host; `title` and `body` are a frozen copy of it
    label: str = ""  # that started the work; taking it off cancels
    discussion: DiscussionRef = DiscussionRef()
    blocked_by: tuple[str, ...] = ()  # the open issues that its issue waits for, for people
    library: LibraryVersion = LibraryVersion()
    in_library: bool = False  # changes the library, so it needs lint, the benchmark and a person
    trial: BenchmarkCaseRef | None = None

    lineage: tuple[str, ...] = ()  # its ancestors, from the root down to its parent
    caused_by: str = ""  # for people
    purpose: TicketPurpose = NO_PURPOSE
    stands_alone: bool = False  # it outlives its parent, unless that is cancelled
    waits_for: tuple[str, ...] = ()  # tickets that must succeed before it starts
    holds_up: tuple[str, ...] = ()  # its dependents: the siblings that wait for it
    children: tuple[str, ...] = ()
    wanted: tuple[str, ...] = ()  # the children that it still waits for; the others are cancelled
    goal_usd: float | None = None  # the budget of its whole tree: the root and all its descendants
    budget_usd: float | None = None  # its own cap, in place of `limits.ticket_usd`
    model: str = ""  # FORGE's, in place of the registry's
    priority: Priority = "normal"  # among its tenant's tickets
    deadline: float = 0.0
    skills: tuple[str, ...] = ()  # beside its agents' own
    tools: tuple[str, ...] = ()  # beside those of the repository's checks

    state: str = QUEUED
    reason: str = ""  # private: it may quote raw output, paths and errors
    public_reason: str = ""  # what issues, PRs, trackers and notifications may say of it
    finished: bool = False
    is_withdrawn: bool = False  # cancelled by a parent that may create a replacement
    is_held: bool = False  # blocked until its parent has updated its stale inputs
    paused_by: str = ""  # until someone resumes it, no step of it is scheduled
    work: PendingStep | None = None
    gate: Gate | None = None
    suspended: ResumePoint | None = None  # until a person acts
    resumes: ResumePoint | None = None  # once the tickets that it waits for have ended

    commits: SavedCommits = SavedCommits()
    claims: tuple[str, ...] = ()  # globs of the files that it will change, locked against others
    heard: tuple[str, ...] = ()  # the ids of code-host events that were already processed
    round: int = 1
    feedback: tuple[str, ...] = ()  # what the next step must fix
    setback: str = ""  # why the last attempt at this step failed
    guidance: tuple[str, ...] = ()  # all that people have said along the way
    strikes: dict[str, int] = Field(default_factory=dict)  # counts and waits, against `limits`
    epoch: int = 0  # part of every cache key; `retry --fresh` raises it
    facts: dict[str, JsonValue] = Field(default_factory=dict)  # flow data, such as ChangeState

    fence: int = 0
    version: int = 0
    created: float = 0.0
    updated: float = 0.0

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
        """Its lineage, preceded by its benchmark run if it is part of a case."""
        return (*self.trial.within, *self.lineage) if self.trial else self.lineage

    @property
    def is_bound(self) -> bool:
        """Whether its parent waits for it, so that it must finish one way or another."""
        return bool(self.lineage) and not self.stands_alone

    @property
    def why(self) -> TicketReason:
        return TicketReason(self.reason, self.public_reason)

    @property
    def fell_short(self) -> bool:
        """Whether it ended without the result that a parent or a dependent waits for."""
        return self.state in (CANCELLED, FAILED, INCOMPLETE, ANSWERED)

    @property
    def waits_for_a_person(self) -> bool:
        return not self.finished and self.work is None and not (self.resumes or self.is_held)

    @property
    def needs_a_decision(self) -> bool:
        """Whether only a person's decision can move it on, and `retry` cannot."""
        resumable = self.suspended is not None and self.suspended.work is not None
        return self.waits_for_a_person and self.gate is not None and not resumable

    @property
    def is_stopped_by_a_pause(self) -> bool:
        return self.suspended is not None and self.suspended.is_a_pause

    @property
    def asks_a_question(self) -> bool:
        """Whether it waits for an answer as a normal part of its flow."""
        return self.gate is not None and self.gate.name == QUESTION

    @property
    def stopped_step(self) -> str:
        """The step that a blocked ticket goes on with, if it has one."""
        return self.suspended.work.step if self.suspended and self.suspended.work else ""

    def has_processed(self, host_events: Sequence[str]) -> bool:
        return not set(host_events).isdisjoint(self.heard)

    def gate_status(self, name: str, decisions: Sequence[Decision]) -> dict[str, str]:
        about = {"ticket_id": self.id, "phase": name}
        if self.gate and self.gate.name == name:
            return about | {"status": "pending", "subject": self.gate.subject}
        if last := next((each for each in reversed(decisions) if each.gate == name), None):
            status = {"approve": "approved", "reject": "rejected", "answer": "answered"}
            details = last.model_dump(include={"subject", "actor", "notes"})
            return about | {"status": status[last.outcome]} | details
        return about | {"status": "not_reached"}

    def with_reason(self, reason: TicketReason | str) -> Self:
        """A plain string is private."""
        why = TicketReason(reason) if isinstance(reason, str) else reason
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
