"""A discovery's stored state, and the events that change it."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import Literal, Self

from pydantic import Field

from harness.base.record import Prose, Record, digest
from harness.base.text import format_list
from harness.tickets.events import Decided, Event, EventWithReason
from harness.tickets.ticket import Ticket
from nexus.features.discovery.documents.base import Level, Mode, ValidatorRemark
from nexus.features.discovery.state.gates import GateOutcome

DISCOVERY, LAUNCHED, CONCLUDED = "discovery", "launched", "concluded"
WHOLE_ARTIFACT = "*"
SHORT_HASH = 12  # characters, which is enough to tell two versions apart

ArtifactStatus = Literal["generated", "confirmed", "stale"]


class ArtifactAuthor(Record):
    by: str  # a role, or a person
    model: str = ""  # empty for a person

    def __str__(self) -> str:
        return f"{self.by} ({self.model})" if self.model else self.by


class DiscoveryArtifact(Record):
    content: str  # a blob, so also its hash
    parts: dict[str, str]  # each part's hash, by its id
    facets: dict[str, str] = Field(default_factory=dict)  # hashes of `Document.facets`
    inputs: dict[str, str]  # NAME or NAME#PART, with its hash when this was written
    origin: ArtifactAuthor
    remarks: tuple[ValidatorRemark, ...] = ()

    confirmed: str = ""  # the content that a person last approved
    confirmed_by: str = ""
    sent: str = ""  # the content that is on its way through the merge queue
    landed: str = ""  # the content that its file was last seen to have
    file: str = ""  # that file's git object id
    theirs: tuple[str, ...] = ()  # the parts that a person edited, or took out
    retired: tuple[str, ...] = ()  # ids that were in use once

    redo: bool = False  # it must be written again
    notes: tuple[str, ...] = ()  # feedback that its next version must address
    named: tuple[str, ...] = ()  # the parts that a person's notes are about, or WHOLE_ARTIFACT

    def hash_of(self, part: str) -> str:
        if not part:
            return self.content[:SHORT_HASH]
        return self.parts.get(part) or self.facets.get(part, "")

    def list_inputs(self) -> list[str]:
        """Name the artifacts that this one was written from."""
        return list(dict.fromkeys(ref.partition("#")[0] for ref in self.inputs))


class AdviserOpinion(Record):
    outcome: GateOutcome
    reasons: Prose


class GateAdvice(AdviserOpinion):
    subject: str
    role: str

    def __str__(self) -> str:
        return f"A model's advice, as {self.role}: {self.outcome}. {self.reasons}"


class GateDecision(Record):
    outcome: GateOutcome
    actor: str
    notes: str = ""


class DiscoveryState(Record):
    level: Level  # these two are in force. The artifact `rules` may be ahead of them
    mode: Mode
    approves_merges: str = ""  # a person who approves whatever SENTINEL does
    artifacts: dict[str, DiscoveryArtifact] = Field(default_factory=dict)

    writing: str = ""  # the artifact that an agent is writing
    gate: str = ""  # that is open, or being advised on
    covers: tuple[str, ...] = ()  # the artifacts that this gate decides on
    advice: dict[str, GateAdvice] = Field(default_factory=dict)  # by gate
    rulings: dict[str, GateDecision] = Field(default_factory=dict)  # the latest, by gate
    options: tuple[str, ...] = ()  # for the question that is open. With none, any text
    replies: dict[str, str] = Field(default_factory=dict)  # by the question's hash
    replier: str = ""
    given_up_on: tuple[float, ...] = ()  # reported failures of children, by creation time

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)

    def hash_of(self, ref: str) -> str:
        name, _, part = ref.partition("#")
        return artifact.hash_of(part) if (artifact := self.artifacts.get(name)) else ""

    def subject(self, names: Iterable[str]) -> str:
        return digest(" ".join(f"{name}:{self.artifacts[name].content}" for name in names))

    def find_changed_inputs(self, artifact: DiscoveryArtifact) -> list[str]:
        return [ref for ref, was in artifact.inputs.items() if self.hash_of(ref) != was]

    def compute_statuses(self) -> dict[str, ArtifactStatus]:
        """An artifact is stale if an input has changed or is stale. Staleness is never stored."""
        graph = {name: artifact.list_inputs() for name, artifact in self.artifacts.items()}
        found: dict[str, ArtifactStatus] = {}
        for name in TopologicalSorter(graph).static_order():
            if artifact := self.artifacts.get(name):
                has_stale_input = any(found.get(other) == "stale" for other in graph[name])
                is_confirmed = artifact.confirmed == artifact.content
                if artifact.redo or has_stale_input or self.find_changed_inputs(artifact):
                    found[name] = "stale"
                else:
                    found[name] = "confirmed" if is_confirmed else "generated"
        return found

    def collect_dependencies(self, names: Iterable[str]) -> set[str]:
        """Return these artifacts, and all their direct and indirect inputs."""
        found, pending = set[str](), list(names)
        while pending:
            if (name := pending.pop()) not in found and name in self.artifacts:
                found.add(name)
                pending += self.artifacts[name].list_inputs()
        return found

    def with_artifacts(self, artifacts: dict[str, DiscoveryArtifact]) -> Self:
        return self.replace(artifacts=self.artifacts | artifacts)

    def with_synced_files(self, event: "DiscoveryFilesSynced") -> Self:
        every = self.artifacts | event.artifacts
        return self.replace(artifacts={n: a for n, a in every.items() if n not in event.gone})

    def mark_for_redo(self, name: str) -> Self:
        artifact = self.artifacts.get(name)
        return self.with_artifacts({name: artifact.replace(redo=True)}) if artifact else self

    def clear_pending(self) -> Self:
        return self.replace(writing="", gate="", covers=(), options=())

    @property
    def stories(self) -> list[str]:
        return list(backlog.parts) if (backlog := self.artifacts.get("backlog")) else []


class DiscoveryResumed(Event, kind="resumed"):
    """A person ran `discover` again, perhaps with something new."""

    given: dict[str, DiscoveryArtifact] = Field(default_factory=dict)
    title: str = ""
    revisit: str = ""
    once_more: tuple[float, ...] = ()  # children to file again, by creation time
    budget: float | None = None
    approves_merges: str = ""

    def __str__(self) -> str:
        news = [*self.given, f"a revisit of {self.revisit}"] if self.revisit else [*self.given]
        return f"goes on, with {format_list(news)}" if news else "goes on"


class DiscoveryFilesSynced(Event, kind="read"):
    """The artifacts were updated from their files in the repository."""

    artifacts: dict[str, DiscoveryArtifact]
    edited: tuple[str, ...]
    gone: tuple[str, ...] = ()

    def __str__(self) -> str:
        text = f"took in edits to {format_list(self.edited)}" if self.edited else "its files are in"
        return f"{text}; dropped {format_list(self.gone)}" if self.gone else text


class GovernanceAdopted(
    Event, kind="adopted", text="the level is now {level}, and the mode {mode}"
):
    level: Level
    mode: Mode


class ArtifactAssigned(Event, kind="assigned", text="{artifact} is due"):
    artifact: str


class ArtifactWritten(Event, kind="written"):
    name: str
    artifact: DiscoveryArtifact

    def __str__(self) -> str:
        warnings = [str(r) for r in self.artifact.remarks if r.level == "warning"]
        verb = "wrote" if self.artifact.origin.model else "recorded"
        return f"{verb} {self.name}" + (f". {' '.join(warnings[:3])}" if warnings else "")


class StorySentBack(Event, kind="objected"):
    story: str
    role: str
    objections: tuple[str, ...]

    def __str__(self) -> str:
        return f"sent {self.story} back: {' '.join(self.objections)}"


class QuestionAsked(Event, kind="asked", text="has a question"):
    question: str
    options: tuple[str, ...] = ()


class GateReached(Event, kind="gate_reached", text="is at the {gate} gate"):
    gate: str
    covers: tuple[str, ...]
    about: str = ""


class AdviceGiven(Event, kind="advised", text="advises: {advice.outcome}"):
    advice: GateAdvice


class StoryApproved(Decided, kind="readied"):
    """An approval at the iteration gate that is for one story alone."""

    story: str
    version: str  # of the story and its reviews, as the person was shown them

    def __str__(self) -> str:
        return f"started {self.story}"


class ChildTicketsReserved(Event, kind="ordering"):
    """Ids were reserved for the tickets of these artifacts, before the tickets are stored."""

    children: tuple[str, ...]
    artifacts: tuple[str, ...]

    def __str__(self) -> str:
        return f"filing {format_list(self.children)} for {format_list(self.artifacts, 3)}"


class ChildTicketsAwaited(Event, kind="awaiting"):
    tickets: tuple[str, ...]

    def __str__(self) -> str:
        return f"waits for {format_list(self.tickets)}"


class ChildFailed(EventWithReason, kind="fell_short"):
    created: float


class DiscoveryEnded(Event, kind="ended", text="{words}"):
    state: str
    words: str
