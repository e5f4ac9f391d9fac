"""A discovery's progress, as the terminal, the board, the API and Linear show it."""

from typing import Literal

from pydantic import Field

from harness.base.record import Record
from harness.store.shared import SharedStore
from harness.tickets.ticket import BLOCKED, Ticket
from nexus.features.discovery.documents.base import Level, Mode, ValidatorRemark
from nexus.features.discovery.documents.delivery import IterationPlan
from nexus.features.discovery.documents.stories import Backlog
from nexus.features.discovery.state import files, gates, tickets
from nexus.features.discovery.state.artifact_specs import FIXED_SPECS, ArtifactSpec, sort_specs
from nexus.features.discovery.state.artifact_store import ArtifactStore
from nexus.features.discovery.state.records import (
    ArtifactStatus,
    DiscoveryState,
    GateAdvice,
    GateDecision,
)

StoryStage = Literal[
    "backlog", "startable", "building", "in_review", "held", "blocked", "merged", "released"
]
GateStatus = Literal["off", "not_reached", "open", "approved"]
IterationState = Literal["planned", "started", "done"]
REVIEW_STATES = ("review_ready", "approved", "merging")


class ArtifactView(Record):
    name: str
    kind: str
    status: ArtifactStatus
    origin: str
    path: str
    phase: str
    gate: str = Field(description="Where a person approves it.")
    rests_on: list[str]
    changed: list[str] = Field(description="Those of its own inputs that make it stale.")
    has_landed: bool
    remarks: tuple[ValidatorRemark, ...]
    text: str | None = Field(description="Only while it is at the open gate.")


class DiscoveryGateView(Record):
    name: str
    asks: str
    status: GateStatus
    covers: list[str] = Field(description="If it is open: what is to be decided on.")
    advice: GateAdvice | None = Field(description="A model's. It decides nothing.")
    ruling: GateDecision | None = Field(description="The latest.")


class StoryView(Record):
    id: str
    title: str
    stage: StoryStage
    ticket: str | None
    release: str | None
    flag: str | None


class IterationView(Record):
    id: str
    aim: str
    state: IterationState
    stories: list[StoryView]


class DiscoverySummary(Record):
    level: Level
    mode: Mode
    artifacts: list[ArtifactView]
    gates: list[DiscoveryGateView]
    iterations: list[IterationView]


class DiscoveryReport:
    def __init__(self, store: SharedStore, ticket: Ticket) -> None:
        self.ticket, self.project = ticket, DiscoveryState.of(ticket)
        self.docs = ArtifactStore(self.project, store.blobs(ticket.tenant).find)
        self.statuses = self.project.compute_statuses()
        self.children = tickets.load_children(store, ticket)
        self._items = tickets.find_work_items(self.children)
        self.open_gate = self.project.gate if ticket.gate else ""

    def read_text(self, name: str) -> str | None:
        """Return the text that its file has or will have, or None once retention dropped it."""
        document = self.docs.get_or_none(name)
        return files.render(document, bare=True) if document else None

    def summary(self) -> DiscoverySummary:
        project = self.project
        views = [self._describe_artifact(spec) for spec in sort_specs(project.artifacts)]
        return DiscoverySummary(
            level=project.level,
            mode=project.mode,
            artifacts=views,
            gates=[self._describe_gate(name, views) for name in gates.GATES],
            iterations=self.iterations(),
        )

    def _describe_artifact(self, spec: ArtifactSpec) -> ArtifactView:
        project, artifact = self.project, self.project.artifacts[spec.name]
        is_at_gate = self.open_gate and spec.name in project.covers
        return ArtifactView(
            name=spec.name,
            kind=spec.kind,
            status=self.statuses[spec.name],
            origin=str(artifact.origin),
            path=spec.path,
            phase=spec.phase,
            gate=gates.find_deciding_gate(spec.phase, project.level, project.mode),
            rests_on=artifact.list_inputs(),
            changed=project.find_changed_inputs(artifact),
            has_landed=artifact.landed == artifact.content,
            remarks=artifact.remarks,
            text=self.read_text(spec.name) if is_at_gate else None,
        )

    def _describe_gate(self, name: str, views: list[ArtifactView]) -> DiscoveryGateView:
        project, own = self.project, [view for view in views if view.gate == name]
        covers = list(project.covers) if name == self.open_gate else []
        is_whole = all(s.name in project.artifacts for s in FIXED_SPECS.values() if s.phase == name)
        is_approved = bool(own) and is_whole and all(view.status == "confirmed" for view in own)
        if name == gates.RELEASE:
            latest = self._items.values()
            items = [each for item in latest for each in item.merged]
            items += [item for item in latest if not item.ticket.finished]
            releases = [each.release for each in items if each.release and each.story]
            covers = [release.id for release in releases if release.gate]
            is_approved = bool(releases) and all(
                each.state == tickets.RELEASED for each in releases
            )
        status: GateStatus = "open" if covers else "approved"
        if not (covers or is_approved):
            is_enabled = gates.is_gate_enabled(name, project.level, project.mode)
            status = "not_reached" if is_enabled else "off"
        advice = project.advice.get(name)
        is_current = advice and name == self.open_gate and advice.subject == project.subject(covers)
        return DiscoveryGateView(
            name=name,
            asks=gates.GATES[name].asks,
            status=status,
            covers=covers,
            advice=advice if is_current or is_approved else None,
            ruling=project.rulings.get(name),
        )

    def iterations(self) -> list[IterationView]:
        plan, backlog = self.docs.get_or_none("iterations"), self.docs.get_or_none("backlog")
        if not (isinstance(plan, IterationPlan) and isinstance(backlog, Backlog)):
            return []
        titles = {each.id: each.title for each in backlog.stories}
        zero = self._describe_story(tickets.ITERATION_ZERO, tickets.ITERATION_ZERO).replace(id="S0")
        aim = "CI, scanners, a test environment and one acceptance test"
        found = [_build_iteration("IT0", aim, [zero])]
        for each in plan.iterations:
            stories = [self._describe_story(s, titles[s]) for s in each.stories if s in titles]
            found.append(_build_iteration(each.id, each.aim, stories))
        return found

    def _describe_story(self, key: str, title: str) -> StoryView:
        item, names = self._items.get(key), tickets.list_source_artifacts(key)
        item = item.earlier[-1] if item and item.is_waived else item
        stage = _get_stage(item) if item else "backlog"
        is_unconfirmed = any(self.statuses.get(name) != "confirmed" for name in names)
        if self.open_gate == gates.ITERATION and not set(names).isdisjoint(self.project.covers):
            stage = "startable"
        elif item and not item.ticket.finished and is_unconfirmed:
            stage = "held"
        return StoryView(
            id=key,
            title=title,
            stage=stage,
            ticket=item.ticket.id if item else None,
            release=item.release.id if item and item.release else None,
            flag=item.story.flag if item and item.story else None,
        )


def _get_stage(item: tickets.ChildWorkItem) -> StoryStage:
    ticket, release, _ = item
    if ticket.state == "merged":
        return (
            "released" if release and release.state in (tickets.RELEASED, "completed") else "merged"
        )
    if ticket.is_held:
        return "held"
    if ticket.finished or (ticket.state == BLOCKED and not ticket.needs_a_decision):
        return "blocked"
    return "in_review" if ticket.state in (*REVIEW_STATES, BLOCKED) else "building"


def _build_iteration(name: str, aim: str, stories: list[StoryView]) -> IterationView:
    stages = {story.stage for story in stories}
    is_done, is_planned = stages <= {"merged", "released"}, stages <= {"backlog", "startable"}
    state: IterationState = "planned" if is_planned else "done" if is_done else "started"

    return IterationView(id=name, aim=aim, state=state, stories=stories)
