"""The board's pages. Each asks for itself every two seconds, and takes in what has changed."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from markupsafe import Markup

from harness.records.base import digest
from harness.records.change import Change
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from nexus.engine.notifying import VARIABLE, failing_endpoints
from nexus.views.briefs import (
    Action,
    Brief,
    actions,
    briefs_of,
    change_of,
    latest_finished,
    tenant_names,
)
from nexus.views.concerns import concerns
from nexus.views.history import history
from nexus.views.papers import Papers
from nexus.views.survey import Survey
from nexus.web.diffs import files_of
from nexus.web.rendering import STATIC, render
from sentinel.reports import outline

_SHARED_SECONDS = 1  # for which open pages are all given the same rendering
_MOST_SHARED = 64
_LANES = {
    "Queued": ["queued"],
    "Planning": ["planning"],
    "Building": ["building", "testing", "revising"],
    "In review": ["review_ready"],
    "Merging": ["merging"],
}

Variables = dict[str, Any]


class Card(NamedTuple):
    ticket: Ticket
    brief: Brief

    @property
    def change(self) -> Change:
        return change_of(self.ticket)

    @property
    def actions(self) -> list[Action]:
        return actions(self.ticket)


class _Rendering(NamedTuple):
    at: float
    html: str
    tag: str


class Pages:
    def __init__(self, platform: Platform) -> None:
        self._platform, self._store = platform, platform.store
        self._shared: dict[tuple[str, str], _Rendering] = {}

    def answer(self, request: Request, name: str, fill: Callable[[Survey], Variables]) -> Response:
        """Only a page that is open already may be told what was so a moment ago."""
        key, seen = (str(request.url), request.state.person), request.headers.get("if-none-match")
        page = self._shared.get(key)
        if not (seen and page and time.monotonic() - page.at < _SHARED_SECONDS):
            started, survey = time.monotonic(), Survey(self._platform)
            around = {"page": name, "person": key[1], "survey": survey, "tenant": ""}
            html = render(f"{name}.html", **around | fill(survey), warnings=self._warnings(survey))
            if len(self._shared) >= _MOST_SHARED:
                self._shared.clear()
            page = self._shared[key] = _Rendering(started, html, f'"{digest(html)[:24]}"')
        if seen and page.tag in seen:
            return Response(status_code=304, headers={"ETag": page.tag})
        return HTMLResponse(page.html, headers={"ETag": page.tag})

    def _warnings(self, survey: Survey) -> list[str]:
        failing = failing_endpoints(self._platform)
        unsent = (f"Notifications to URL {number} of `{VARIABLE}` fail." for number in failing)
        return [*(concern.text for concern in concerns(survey)), *unsent]

    def board(self, survey: Survey, tenant: str) -> Variables:
        names = tenant_names(self._store, tenant)
        lanes: dict[str, list[Card]] = {title: [] for title in _LANES}
        for card in self._cards([t for t in survey.tickets if t.work and t.tenant in names]):
            titles = (title for title, states in _LANES.items() if card.ticket.state in states)
            lanes.setdefault(next(titles, "Other work"), []).append(card)
        return self.inbox(survey, tenant) | {
            "lanes": lanes,
            "finished": self._cards(latest_finished(self._store, names)),
            "hours": history(self._store, names, "hour"),
        }

    def inbox(self, survey: Survey, tenant: str) -> Variables:
        names = tenant_names(self._store, tenant)
        waiting = self._cards([ticket for ticket in survey.waiting if ticket.tenant in names])
        return {"tenant": tenant, "waiting": waiting}

    def spend(self, tenant: str) -> Variables:
        store, names = self._store, tenant_names(self._store, tenant)
        hours, days = history(store, names, "hour"), history(store, names, "day")
        return {"tenant": tenant, "hours": hours, "days": days}

    def ticket(self, name: str, tab: str) -> Variables:
        ticket = self._store.tickets.get(name)
        papers = Papers(self._store, ticket)
        details = papers.details(with_prompts=tab == "prompts")
        return {
            "tab": tab,
            "card": Card(ticket, details),
            "papers": papers,
            "diff": papers.diff() if tab == "diff" else None,
            "journal": self._store.journal.of(ticket) if tab == "timeline" else None,
            "drawn": _drawn,
            "outline": outline,
        }

    def _cards(self, tickets: Sequence[Ticket]) -> list[Card]:
        return list(map(Card, tickets, briefs_of(self._store, tickets)))


@lru_cache(maxsize=8)
def _drawn(patch: str) -> Markup:
    return Markup(render("diff.html", files=files_of(patch)))


def router(platform: Platform) -> APIRouter:
    routes, pages = APIRouter(), Pages(platform)

    @routes.get("/")
    def board(request: Request, tenant: str = "") -> Response:
        return pages.answer(request, "board", lambda survey: pages.board(survey, tenant))

    @routes.get("/inbox")
    def inbox(request: Request, tenant: str = "") -> Response:
        return pages.answer(request, "inbox", lambda survey: pages.inbox(survey, tenant))

    @routes.get("/fleet")
    def fleet(request: Request) -> Response:
        return pages.answer(request, "fleet", lambda _: {})

    @routes.get("/spend")
    def spend(request: Request, tenant: str = "") -> Response:
        return pages.answer(request, "spend", lambda _: pages.spend(tenant))

    @routes.get("/tickets/{name}")
    def ticket(
        request: Request,
        name: str,
        tab: Literal["overview", "diff", "timeline", "prompts", "log"] = "overview",
    ) -> Response:
        return pages.answer(request, "ticket", lambda _: pages.ticket(name, tab))

    @routes.get("/static/{name}")
    def static(name: Literal["board.js", "icon.svg"]) -> Response:
        return FileResponse(STATIC / name)

    return routes
