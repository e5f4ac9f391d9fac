"""The board's pages. Each asks for itself every two seconds, and takes in what has changed."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse

from harness.base.errors import NotFoundError
from harness.base.record import digest
from harness.runner.engine import Engine
from harness.tickets.change import ChangeState, review_subject
from harness.tickets.story import SignOff
from harness.tickets.ticket import BLOCKED, Ticket
from nexus.daemon.notifier import NOTIFY_VARIABLE, failing_url_numbers
from nexus.features.discovery.graph_layout import lay_out_by_story
from nexus.features.discovery.state.records import DISCOVERY, DiscoveryState
from nexus.features.discovery.state.tickets import RELEASE_FLOW
from nexus.features.discovery.stories.release import ReleaseState
from nexus.features.goals.graph_layout import lay_out_graphs
from nexus.features.goals.report import describe_plan
from nexus.features.goals.state import GoalState, is_goal
from nexus.features.learning.benchmark.runs import group_into_trends, list_scored_runs
from nexus.features.learning.lessons.lesson import ACCEPTED
from nexus.features.learning.lessons.views import list_lessons
from nexus.features.learning.schedules import list_schedules
from nexus.views.details import TicketDetailsReader
from nexus.views.fleet import FleetSnapshot, find_alerts
from nexus.views.history import usage_history
from nexus.views.summaries import (
    TicketAction,
    TicketSummary,
    available_actions,
    change_of,
    has_rounds,
    latest_finished,
    summarise,
    tenant_names,
)
from nexus.web.diffs import render_diff
from nexus.web.rendering import STATIC, render
from sentinel.reports import content

_LANES = {
    "Queued": ["queued"],
    "Planning": ["planning"],
    "Building": ["building", "testing", "revising", "consulting"],
    "In review": ["review_ready", "judging", "benchmarking"],
    "Merging": ["merging"],
}
_RARE_LANES = {"Releasing": ["deploying", "releasing"], "Held": [BLOCKED]}  # not shown if empty
_RUNS_SHOWN = 30

Variables = dict[str, Any]


class BoardCard(NamedTuple):
    ticket: Ticket
    brief: TicketSummary

    @property
    def change(self) -> ChangeState:
        return change_of(self.ticket)

    @property
    def goal(self) -> GoalState | None:
        return GoalState.of(self.ticket) if is_goal(self.ticket) else None

    @property
    def project(self) -> DiscoveryState | None:
        return DiscoveryState.of(self.ticket) if self.ticket.flow == DISCOVERY else None

    @property
    def release(self) -> ReleaseState | None:
        return ReleaseState.of(self.ticket) if self.ticket.flow == RELEASE_FLOW else None

    @property
    def has_rounds(self) -> bool:
        return has_rounds(self.ticket)

    @property
    def sign_offs_due(self) -> list[SignOff]:
        story = self.change.story
        return story.pending_sign_offs(review_subject(self.ticket)) if story else []

    @property
    def actions(self) -> list[TicketAction]:
        return available_actions(self.ticket)


class BoardPages:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._store = engine, engine.store

    def respond(
        self, request: Request, name: str, fill: Callable[[FleetSnapshot], Variables]
    ) -> Response:
        survey = FleetSnapshot(self._engine)
        around = {"page": name, "person": request.state.person, "survey": survey, "tenant": ""}
        html = render(f"{name}.html", **around | fill(survey), warnings=self._warnings(survey))
        tag = f'"{digest(html)[:24]}"'
        if tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers={"ETag": tag})
        return HTMLResponse(html, headers={"ETag": tag})

    def _warnings(self, survey: FleetSnapshot) -> list[str]:
        failing = failing_url_numbers(self._engine)
        unsent = (
            f"Notifications to URL {number} of `{NOTIFY_VARIABLE}` fail." for number in failing
        )
        return [*(concern.text for concern in find_alerts(survey)), *unsent]

    def board(self, survey: FleetSnapshot, tenant: str) -> Variables:
        names = tenant_names(self._store, tenant)
        lanes: dict[str, list[BoardCard]] = {title: [] for title in _LANES}
        going = [t for t in survey.tickets if t.tenant in names and not t.waits_for_a_person]
        going = [ticket for ticket in going if not ticket.trial]  # a run speaks for its cases
        titles = {s: title for title, states in (_LANES | _RARE_LANES).items() for s in states}
        for card in self._cards([t for t in going if not is_goal(t) and t.flow != DISCOVERY]):
            lanes.setdefault(titles.get(card.ticket.state, "Other work"), []).append(card)
        return self.inbox(survey, tenant) | {
            "goals": self._cards(list(filter(is_goal, going))),
            "discoveries": self._cards([ticket for ticket in going if ticket.flow == DISCOVERY]),
            "lanes": lanes,
            "finished": self._cards(latest_finished(self._store, names, survey.unreadable)),
            "hours": usage_history(self._store, "hour", tenant),
        }

    def inbox(self, survey: FleetSnapshot, tenant: str) -> Variables:
        names = tenant_names(self._store, tenant)
        waiting = self._cards([ticket for ticket in survey.waiting if ticket.tenant in names])
        return {"tenant": tenant, "waiting": waiting}

    def spend(self, tenant: str) -> Variables:
        hours, days = (
            usage_history(self._store, "hour", tenant),
            usage_history(self._store, "day", tenant),
        )
        return {"tenant": tenant, "hours": hours, "days": days}

    def learning(self, tenant: str) -> Variables:
        names = tenant_names(self._store, tenant)
        lessons = list_lessons(self._engine, names)
        return {
            "tenant": tenant,
            "library": self._store.library.status(),
            "trends": [
                trend[-_RUNS_SHOWN:] for trend in group_into_trends(list_scored_runs(self._store))
            ],
            "lessons": [line for line in lessons if line.state in ("proposed", ACCEPTED)],
            "schedules": list_schedules(self._store, names),
        }

    def ticket(self, survey: FleetSnapshot, name: str, tab: str) -> Variables:
        ticket = self._store.tickets.get(name)
        papers = TicketDetailsReader(self._store, ticket)
        details = papers.details(with_prompts=tab == "prompts")
        path = next((t.path for t in survey.tenants if t.name == ticket.tenant), "")
        return {
            "tab": tab,
            "issue_url": f"{path}/issues/{ticket.issue}" if ticket.issue else "",
            "card": BoardCard(ticket, details),
            "root_is": self._root_label(ticket),
            "papers": papers,
            "diff": papers.diff() if tab == "diff" else None,
            "journal": self._store.journal.read(ticket) if tab == "timeline" else None,
            "drawn": render_diff,
            "drawings": lay_out_graphs,
            "rails_by_story": lay_out_by_story,
            "plan_sections": describe_plan,
            "outline": content,
        }

    def artifact(self, name: str, artifact: str) -> Variables:
        ticket = self._store.tickets.get(name)
        account = TicketDetailsReader(self._store, ticket).discovery
        if account is None or artifact not in account.project.artifacts:
            raise NotFoundError(f"{ticket.id} has no such artifact.")
        papers = account.summary().artifacts
        return {
            "ticket": ticket,
            "all": papers,
            "paper": next(paper for paper in papers if paper.name == artifact),
            "users": [paper.name for paper in papers if artifact in paper.rests_on],
            "text": account.read_text(artifact),
        }

    def _root_label(self, ticket: Ticket) -> str:
        """Retention may have dropped it."""
        for root in self._store.tickets.get_many(ticket.tenant, ticket.lineage[:1]):
            return "Discovery" if root.flow == DISCOVERY else "Goal" if is_goal(root) else "Part of"
        return "Part of"

    def _cards(self, tickets: Sequence[Ticket]) -> list[BoardCard]:
        return list(map(BoardCard, tickets, summarise(self._store, tickets)))


def build_router(engine: Engine) -> APIRouter:
    routes, pages = APIRouter(), BoardPages(engine)

    @routes.get("/")
    def board(request: Request, tenant: str = "") -> Response:
        return pages.respond(request, "board", lambda survey: pages.board(survey, tenant))

    @routes.get("/inbox")
    def inbox(request: Request, tenant: str = "") -> Response:
        return pages.respond(request, "inbox", lambda survey: pages.inbox(survey, tenant))

    @routes.get("/fleet")
    def fleet(request: Request) -> Response:
        return pages.respond(request, "fleet", lambda _: {})

    @routes.get("/spend")
    def spend(request: Request, tenant: str = "") -> Response:
        return pages.respond(request, "spend", lambda _: pages.spend(tenant))

    @routes.get("/learning")
    def learning(request: Request, tenant: str = "") -> Response:
        return pages.respond(request, "learning", lambda _: pages.learning(tenant))

    @routes.get("/tickets/{name}")
    def ticket(
        request: Request,
        name: str,
        tab: Literal["overview", "diff", "timeline", "prompts", "log"] = "overview",
    ) -> Response:
        return pages.respond(request, "ticket", lambda survey: pages.ticket(survey, name, tab))

    @routes.get("/tickets/{name}/artifacts/{artifact}")
    def artifact(request: Request, name: str, artifact: str) -> Response:
        return pages.respond(request, "artifact", lambda _: pages.artifact(name, artifact))

    @routes.get("/static/{name}")
    def static(name: Literal["board.js", "icon.svg"]) -> Response:
        return FileResponse(STATIC / name)

    return routes
