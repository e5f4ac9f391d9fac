"""What the platform knows about a discovery, and the events that tell it."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field

from harness.records.base import Record, digest
from harness.records.events import Decided, Event, Explained
from harness.records.prose import Text
from harness.records.ticket import Ticket
from harness.text import listing
from nexus.flows.discovery.documents.base import Remark
from nexus.flows.discovery.governance import Level, Mode, Outcome

DISCOVERY, LAUNCHED, CONCLUDED = "discovery", "launched", "concluded"
WHOLE = "*"
SHORT = 12  # as much of a hash as tells two versions apart


class Origin(Record):
    by: str  # a role, or a person
    model: str = ""  # empty for a person

    def __str__(self) -> str:
        return f"{self.by} ({self.model})" if self.model else self.by


class Artifact(Record):
    content: str  # a blob, so also its hash
    parts: dict[str, str]  # each one's hash
    facets: dict[str, str] = Field(default_factory=dict)
    inputs: dict[str, str]  # NAME or NAME#PART, with its hash when this was written
    origin: Origin
    remarks: tuple[Remark, ...] = ()

    confirmed: str = ""  # the content that a person last approved
    confirmed_by: str = ""
    sent: str = ""  # the content that is on its way through the merge queue
    landed: str = ""  # the content that its file was last seen to have
    file: str = ""  # git's name for that file
    theirs: tuple[str, ...] = ()  # the parts that a person edited, or took out
    retired: tuple[str, ...] = ()  # ids that were in use once

    redo: bool = False
    notes: tuple[str, ...] = ()  # what its next version must settle
    named: tuple[str, ...] = ()  # the parts that a person's notes are about, or WHOLE

    def hash_of(self, part: str) -> str:
        return self.parts.get(part) or self.facets.get(part, "") if part else self.content[:SHORT]


class Opinion(Record):
    outcome: Outcome
    reasons: Text


class Advice(Opinion):
    subject: str
    role: str

    def __str__(self) -> str:
        return f"A model's advice, as {self.role}: {self.outcome}. {self.reasons}"


class Ruling(Record):
    outcome: Outcome
    actor: str
    notes: str = ""


class Project(Record):
    level: Level  # these two are in force. The artifact `rules` may be ahead of them
    mode: Mode
    approves_merges: str = ""  # a person who approves whatever SENTINEL does
    artifacts: dict[str, Artifact] = Field(default_factory=dict)

    writing: str = ""  # the artifact that is with an agent
    gate: str = ""  # that is open, or being advised on
    covers: tuple[str, ...] = ()
    advice: dict[str, Advice] = Field(default_factory=dict)  # by gate
    rulings: dict[str, Ruling] = Field(default_factory=dict)  # each gate's latest
    options: tuple[str, ...] = ()  # for the question that is open. With none, any text
    replies: dict[str, str] = Field(default_factory=dict)  # by the question's hash
    replier: str = ""
    given_up_on: tuple[float, ...] = ()  # children that fell short, by when they were made

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)

    def hash_of(self, what: str) -> str:
        name, _, part = what.partition("#")
        return artifact.hash_of(part) if (artifact := self.artifacts.get(name)) else ""

    def subject(self, names: Iterable[str]) -> str:
        return digest(" ".join(f"{name}:{self.artifacts[name].content}" for name in names))

    def having(self, artifacts: dict[str, Artifact]) -> Self:
        return self.but(artifacts=self.artifacts | artifacts)

    def after(self, read: "Read") -> Self:
        every = self.artifacts | read.artifacts
        return self.but(artifacts={n: a for n, a in every.items() if n not in read.gone})

    def revisiting(self, name: str) -> Self:
        artifact = self.artifacts.get(name)
        return self.having({name: artifact.but(redo=True)}) if artifact else self

    def at_rest(self) -> Self:
        return self.but(writing="", gate="", covers=(), options=())

    @property
    def stories(self) -> list[str]:
        return list(backlog.parts) if (backlog := self.artifacts.get("backlog")) else []


class Resumed(Event, kind="resumed"):
    """A person ran `discover` again, perhaps with something new."""

    given: dict[str, Artifact] = Field(default_factory=dict)
    title: str = ""
    revisit: str = ""
    once_more: tuple[float, ...] = ()  # children to file again, by when they were made
    budget: float | None = None
    approves_merges: str = ""

    def __str__(self) -> str:
        news = [*self.given, *[f"a revisit of {self.revisit}"] * bool(self.revisit)]
        return f"goes on, with {listing(news)}" if news else "goes on"


class Read(Event, kind="read"):
    """What the repository's files say."""

    artifacts: dict[str, Artifact]
    edited: tuple[str, ...]
    gone: tuple[str, ...] = ()

    def __str__(self) -> str:
        edits = f"took in edits to {listing(self.edited)}" if self.edited else "its files are in"
        return edits + f"; dropped {listing(self.gone)}" * bool(self.gone)


class Adopted(Event, kind="adopted"):
    level: Level
    mode: Mode

    def __str__(self) -> str:
        return f"the level is now {self.level}, and the mode {self.mode}"


class Assigned(Event, kind="assigned"):
    artifact: str

    def __str__(self) -> str:
        return f"{self.artifact} is due"


class Written(Event, kind="written"):
    name: str
    artifact: Artifact

    def __str__(self) -> str:
        warnings = [str(r) for r in self.artifact.remarks if r.level == "warning"]
        verb = "wrote" if self.artifact.origin.model else "recorded"
        return f"{verb} {self.name}" + (f". {' '.join(warnings[:3])}" if warnings else "")


class Objected(Event, kind="objected"):
    story: str
    role: str
    objections: tuple[str, ...]

    def __str__(self) -> str:
        return f"sent {self.story} back: {' '.join(self.objections)}"


class Asked(Event, kind="asked"):
    question: str
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "has a question"


class GateReached(Event, kind="gate_reached"):
    gate: str
    covers: tuple[str, ...]
    about: str = ""

    def __str__(self) -> str:
        return f"is at the {self.gate} gate"


class Advised(Event, kind="advised"):
    advice: Advice

    def __str__(self) -> str:
        return f"advises: {self.advice.outcome}"


class Readied(Decided, kind="readied"):
    """An approval at the iteration gate that is for one story alone."""

    story: str
    version: str  # of the story and its reviews, as the person was shown them

    def __str__(self) -> str:
        return f"started {self.story}"


class Ordering(Event, kind="ordering"):
    """Stored before its tickets are. They are for these artifacts."""

    children: tuple[str, ...]
    artifacts: tuple[str, ...]

    def __str__(self) -> str:
        return f"filing {listing(self.children)} for {listing(self.artifacts, 3)}"


class Awaiting(Event, kind="awaiting"):
    tickets: tuple[str, ...]

    def __str__(self) -> str:
        return f"waits for {listing(self.tickets)}"


class FellShort(Explained, kind="fell_short"):
    created: float


class Ended(Event, kind="ended"):
    state: str
    words: str

    def __str__(self) -> str:
        return self.words
