"""Where a discovery stands: for the terminal, the board, the API and a tracker."""

from typing import Literal

from pydantic import Field

from harness.base.record import Record
from harness.store.shared import SharedStore
from harness.tickets.ticket import BLOCKED, Ticket
from nexus.features.discovery.documents.base import Level, Mode, ValidatorRemark
from nexus.features.discovery.documents.delivery import IterationPlan
from nexus.features.discovery.documents.stories import Backlog
from nexus.features.discovery.state import files
from nexus.features.discovery.state.artifact_specs import FIXED_SPECS, sort_specs
from nexus.features.discovery.state.artifact_store import ArtifactStore
from nexus.features.discovery.state.gates import (
    GATES,
    ITERATION,
    RELEASE,
    find_deciding_gate,
    is_gate_enabled,
)
from nexus.features.discovery.state.records import (
    ArtifactStatus,
    DiscoveryState,
    GateAdvice,
    GateDecision,
    compute_statuses,
    find_changed_inputs,
    list_inputs,
)
from nexus.features.discovery.state.tickets import (
    ITERATION_ZERO,
    RELEASED,
    ChildWorkItem,
    find_work_items,
    list_source_artifacts,
    load_children,
)

StoryStage = Literal[
    "backlog", "startable", "building", "in_review", "held", "blocked", "merged", "released"
]
_IN_REVIEW = ("review_ready", "approved", "merging")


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


class GateView(Record):
    name: str
    asks: str
    status: Literal["off", "not_reached", "open", "approved"]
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
    state: Literal["planned", "started", "done"]
    stories: list[StoryView]


class DiscoverySummary(Record):
    level: Level
    mode: Mode
    artifacts: list[ArtifactView]
    gates: list[GateView]
    iterations: list[IterationView]


class DiscoveryReport:
    def __init__(self, store: SharedStore, ticket: Ticket) -> None:
        self.ticket, self.project = ticket, DiscoveryState.of(ticket)
        self._shelf = ArtifactStore(self.project, store.blobs(ticket.tenant).find)
        self._status = compute_statuses(self.project)
        self._orders = find_work_items(load_children(store, ticket))
        self.open_gate = self.project.gate if ticket.gate else ""

    def read_text(self, name: str) -> str | None:
        """As its file has it, or will. None once retention has dropped it."""
        document = self._shelf.get_or_none(name)
        return files.render(document, bare=True) if document else None

    def summary(self) -> DiscoverySummary:
        papers, project = self._list_artifacts(), self.project
        return DiscoverySummary(
            level=project.level,
            mode=project.mode,
            artifacts=papers,
            gates=[self._describe_gate(name, papers) for name in GATES],
            iterations=self.iterations(),
        )

    def _list_artifacts(self) -> list[ArtifactView]:
        project = self.project
        at_the_gate = project.covers if self.open_gate else ()
        return [
            ArtifactView(
                name=slot.name,
                kind=slot.kind,
                status=self._status[slot.name],
                origin=str(artifact.origin),
                path=slot.path,
                phase=slot.phase,
                gate=find_deciding_gate(slot.phase, project.level, project.mode),
                rests_on=list_inputs(artifact),
                changed=find_changed_inputs(project, artifact),
                has_landed=artifact.landed == artifact.content,
                remarks=artifact.remarks,
                text=self.read_text(slot.name) if slot.name in at_the_gate else None,
            )
            for slot in sort_specs(project.artifacts)
            for artifact in [project.artifacts[slot.name]]
        ]

    def _describe_gate(self, name: str, papers: list[ArtifactView]) -> GateView:
        project, own = self.project, [paper for paper in papers if paper.gate == name]
        covers = list(project.covers) if name == self.open_gate else []
        is_whole = all(
            slot.name in project.artifacts for slot in FIXED_SPECS.values() if slot.phase == name
        )
        is_approved = bool(own) and is_whole and all(paper.status == "confirmed" for paper in own)
        if name == RELEASE:
            latest = self._orders.values()
            orders = [each for order in latest for each in order.merged]
            orders += [order for order in latest if not order.ticket.finished]
            releases = [o.release for o in orders if o.release and o.story]
            covers = [release.id for release in releases if release.gate]
            is_approved = bool(releases) and all(each.state == RELEASED for each in releases)
        is_on = is_gate_enabled(name, project.level, project.mode)
        advice = project.advice.get(name)
        is_current = advice and name == self.open_gate and advice.subject == project.subject(covers)
        return GateView(
            name=name,
            asks=GATES[name].asks,
            status="open"
            if covers
            else "approved"
            if is_approved
            else "not_reached"
            if is_on
            else "off",
            covers=covers,
            advice=advice if is_current or is_approved else None,
            ruling=project.rulings.get(name),
        )

    def iterations(self) -> list[IterationView]:
        plan, backlog = self._shelf.get_or_none("iterations"), self._shelf.get_or_none("backlog")
        if not (isinstance(plan, IterationPlan) and isinstance(backlog, Backlog)):
            return []
        titles = {each.id: each.title for each in backlog.stories}
        zero = self._describe_story(ITERATION_ZERO, ITERATION_ZERO).replace(id="S0")
        found = [
            _build_iteration(
                "IT0", "CI, scanners, a test environment and one acceptance test", [zero]
            )
        ]
        for each in plan.iterations:
            stories = [
                self._describe_story(story, titles[story])
                for story in each.stories
                if story in titles
            ]
            found.append(_build_iteration(each.id, each.aim, stories))
        return found

    def _describe_story(self, what: str, title: str) -> StoryView:
        order, names = self._orders.get(what), list_source_artifacts(what)
        order = order.earlier[-1] if order and order.is_waived else order
        stage = _get_stage(order) if order else "backlog"
        is_in_doubt = any(self._status.get(name) != "confirmed" for name in names)
        if self.open_gate == ITERATION and not set(names).isdisjoint(self.project.covers):
            stage = "startable"
        elif order and not order.ticket.finished and is_in_doubt:
            stage = "held"
        return StoryView(
            id=what,
            title=title,
            stage=stage,
            ticket=order.ticket.id if order else None,
            release=order.release.id if order and order.release else None,
            flag=order.story.flag if order and order.story else None,
        )


def _get_stage(order: ChildWorkItem) -> StoryStage:
    ticket, release, _ = order
    if ticket.state == "merged":
        return "released" if release and release.state in (RELEASED, "completed") else "merged"
    if ticket.is_held:
        return "held"
    if ticket.finished or (ticket.state == BLOCKED and not ticket.needs_a_decision):
        return "blocked"
    return "in_review" if ticket.state in (*_IN_REVIEW, BLOCKED) else "building"


def _build_iteration(name: str, aim: str, stories: list[StoryView]) -> IterationView:
    stages = {story.stage for story in stories}
    is_done, is_planned = stages <= {"merged", "released"}, stages <= {"backlog", "startable"}
    state: Literal["planned", "started", "done"] = (
        "planned" if is_planned else "done" if is_done else "started"
    )
    return IterationView(id=name, aim=aim, state=state, stories=stories)
