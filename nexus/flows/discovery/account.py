"""Where a discovery stands: for the terminal, the board, the API and a tracker."""

from typing import Literal

from pydantic import Field

from harness.records.base import Record
from harness.records.ticket import BLOCKED, Ticket
from harness.store.shared import SharedStore
from nexus.flows.discovery import files
from nexus.flows.discovery.documents.base import Remark
from nexus.flows.discovery.documents.delivery import Iterations
from nexus.flows.discovery.documents.stories import Backlog
from nexus.flows.discovery.facts import Advice, Project, Ruling
from nexus.flows.discovery.governance import (
    GATES,
    ITERATION,
    RELEASE,
    Level,
    Mode,
    applies,
    decided_at,
)
from nexus.flows.discovery.kinds import FIXED, in_order
from nexus.flows.discovery.orders import (
    RELEASED,
    ZERO,
    Order,
    children_of,
    latest_orders,
    made_from,
)
from nexus.flows.discovery.shelf import Shelf
from nexus.flows.discovery.staleness import Status, changed_inputs, rests_on, statuses

Stage = Literal[
    "backlog", "startable", "building", "in_review", "held", "blocked", "merged", "released"
]
_IN_REVIEW = ("review_ready", "approved", "merging")


class Paper(Record):
    name: str
    kind: str
    status: Status
    origin: str
    path: str
    phase: str
    gate: str = Field(description="Where a person approves it.")
    rests_on: list[str]
    changed: list[str] = Field(description="Those of its own inputs that make it stale.")
    has_landed: bool
    remarks: tuple[Remark, ...]
    text: str | None = Field(description="Only while it is at the open gate.")


class GateStanding(Record):
    name: str
    asks: str
    status: Literal["off", "not_reached", "open", "approved"]
    covers: list[str] = Field(description="If it is open: what is to be decided on.")
    advice: Advice | None = Field(description="A model's. It decides nothing.")
    ruling: Ruling | None = Field(description="The latest.")


class Work(Record):
    id: str
    title: str
    stage: Stage
    ticket: str | None
    release: str | None
    flag: str | None


class Iteration(Record):
    id: str
    aim: str
    state: Literal["planned", "started", "done"]
    stories: list[Work]


class Summary(Record):
    level: Level
    mode: Mode
    artifacts: list[Paper]
    gates: list[GateStanding]
    iterations: list[Iteration]


class Account:
    def __init__(self, store: SharedStore, ticket: Ticket) -> None:
        self.ticket, self.project = ticket, Project.of(ticket)
        self._shelf = Shelf(self.project, store.blobs(ticket.tenant).find)
        self._status = statuses(self.project)
        self._orders = latest_orders(children_of(store, ticket))
        self.open_gate = self.project.gate if ticket.gate else ""

    def text_of(self, name: str) -> str | None:
        """As its file has it, or will. None once retention has dropped it."""
        document = self._shelf.peek(name)
        return files.as_text(document, bare=True) if document else None

    def summary(self) -> Summary:
        papers, project = self._papers(), self.project
        return Summary(
            level=project.level,
            mode=project.mode,
            artifacts=papers,
            gates=[self._gate(name, papers) for name in GATES],
            iterations=self.iterations(),
        )

    def _papers(self) -> list[Paper]:
        project = self.project
        at_the_gate = project.covers if self.open_gate else ()
        return [
            Paper(
                name=slot.name,
                kind=slot.kind,
                status=self._status[slot.name],
                origin=str(artifact.origin),
                path=slot.path,
                phase=slot.phase,
                gate=decided_at(slot.phase, project.level, project.mode),
                rests_on=rests_on(artifact),
                changed=changed_inputs(project, artifact),
                has_landed=artifact.landed == artifact.content,
                remarks=artifact.remarks,
                text=self.text_of(slot.name) if slot.name in at_the_gate else None,
            )
            for slot in in_order(project.artifacts)
            for artifact in [project.artifacts[slot.name]]
        ]

    def _gate(self, name: str, papers: list[Paper]) -> GateStanding:
        project, own = self.project, [paper for paper in papers if paper.gate == name]
        covers = list(project.covers) if name == self.open_gate else []
        is_whole = all(
            slot.name in project.artifacts for slot in FIXED.values() if slot.phase == name
        )
        is_approved = bool(own) and is_whole and all(paper.status == "confirmed" for paper in own)
        if name == RELEASE:
            latest = self._orders.values()
            orders = [each for order in latest for each in order.merged]
            orders += [order for order in latest if not order.ticket.finished]
            releases = [o.release for o in orders if o.release and o.story]
            covers = [release.id for release in releases if release.gate]
            is_approved = bool(releases) and all(each.state == RELEASED for each in releases)
        is_on = applies(name, project.level, project.mode)
        advice = project.advice.get(name)
        is_current = advice and name == self.open_gate and advice.subject == project.subject(covers)
        return GateStanding(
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

    def iterations(self) -> list[Iteration]:
        plan, backlog = self._shelf.peek("iterations"), self._shelf.peek("backlog")
        if not (isinstance(plan, Iterations) and isinstance(backlog, Backlog)):
            return []
        titles = {each.id: each.title for each in backlog.stories}
        zero = self._work(ZERO, ZERO).but(id="S0")
        found = [
            _iteration("IT0", "CI, scanners, a test environment and one acceptance test", [zero])
        ]
        for each in plan.iterations:
            stories = [
                self._work(story, titles[story]) for story in each.stories if story in titles
            ]
            found.append(_iteration(each.id, each.aim, stories))
        return found

    def _work(self, what: str, title: str) -> Work:
        order, names = self._orders.get(what), made_from(what)
        order = order.earlier[-1] if order and order.is_waived else order
        stage = _stage(order) if order else "backlog"
        is_in_doubt = any(self._status.get(name) != "confirmed" for name in names)
        if self.open_gate == ITERATION and not set(names).isdisjoint(self.project.covers):
            stage = "startable"
        elif order and not order.ticket.finished and is_in_doubt:
            stage = "held"
        return Work(
            id=what,
            title=title,
            stage=stage,
            ticket=order.ticket.id if order else None,
            release=order.release.id if order and order.release else None,
            flag=order.story.flag if order and order.story else None,
        )


def _stage(order: Order) -> Stage:
    ticket, release, _ = order
    if ticket.state == "merged":
        return "released" if release and release.state in (RELEASED, "completed") else "merged"
    if ticket.is_held:
        return "held"
    if ticket.finished or (ticket.state == BLOCKED and not ticket.needs_a_decision):
        return "blocked"
    return "in_review" if ticket.state in (*_IN_REVIEW, BLOCKED) else "building"


def _iteration(name: str, aim: str, stories: list[Work]) -> Iteration:
    stages = {story.stage for story in stories}
    is_done, is_planned = stages <= {"merged", "released"}, stages <= {"backlog", "startable"}
    state: Literal["planned", "started", "done"] = (
        "planned" if is_planned else "done" if is_done else "started"
    )
    return Iteration(id=name, aim=aim, state=state, stories=stories)
