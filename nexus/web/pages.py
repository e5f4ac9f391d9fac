"""The board's pages. In a browser, each reloads its content every two seconds."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse, HTMLResponse

from harness.base.record import digest
from harness.runner.engine import Engine
from harness.tickets.change import ChangeState, review_subject
from harness.tickets.story import SignOff
from harness.tickets.ticket import BLOCKED, Ticket
from nexus.daemon.notifier import NOTIFY_VARIABLE, failing_url_numbers
from nexus.protocol.requests import TicketAction
from nexus.protocol.responses import TicketSummary
from nexus.ui import BoardPage, TicketPresenter
from nexus.views import summaries
from nexus.views.details import TicketDetailsReader
from nexus.views.fleet import FleetSnapshot, find_alerts
from nexus.views.history import usage_history
from nexus.views.presenters import feature_uis, present, presenter_types
from nexus.web.diffs import render_diff
from nexus.web.rendering import STATIC, add_template_folders, render
from sentinel.reports import content

_MENU = {"board": "/", "inbox": "/inbox", "fleet": "/fleet", "spend": "/spend"}
_LANES = {
    "Queued": ["queued"],
    "Planning": ["planning"],
    "Building": ["building", "testing", "revising", "consulting"],
    "In review": ["review_ready", "judging", "benchmarking"],
    "Merging": ["merging"],
}
_RARE_LANES = {"Releasing": ["deploying", "releasing"], "Held": [BLOCKED]}  # not shown if empty


Variables = dict[str, Any]
PageLoader = Callable[[FleetSnapshot], Variables]


class BoardCard(NamedTuple):
    ticket: Ticket
    summary: TicketSummary
    view: TicketPresenter

    @property
    def change(self) -> ChangeState:
        return summaries.change_of(self.ticket)

    @property
    def sign_offs_due(self) -> list[SignOff]:
        story = self.change.story
        return story.pending_sign_offs(review_subject(self.ticket)) if story else []

    @property
    def actions(self) -> list[TicketAction]:
        return summaries.available_actions(self.ticket)


class BoardPages:
    """For one request. They show only the tenants that its token is for."""

    def __init__(self, engine: Engine, request: Request) -> None:
        self._request, self._actor = request, request.state.actor
        self._engine = engine.limited_to(self._actor.tenants)
        self._store = self._engine.store

    def respond(self, name: str, load: PageLoader) -> Response:
        snapshot, request = FleetSnapshot(self._engine), self._request
        menu = _MENU | {page.name: page.path for page in _feature_pages() if "{" not in page.path}
        common = {"page": name, "person": self._actor.name, "snapshot": snapshot, "menu": menu}
        variables = common | {"tenant": ""} | load(snapshot)
        warnings = [alert.text for alert in find_alerts(snapshot)]
        for number in failing_url_numbers(self._engine):
            warnings.append(f"Notifications to URL {number} of `{NOTIFY_VARIABLE}` fail.")
        html = render(f"{name}.html", **variables, warnings=warnings)
        tag = f'"{digest(html)[:24]}"'
        if tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers={"ETag": tag})
        return HTMLResponse(html, headers={"ETag": tag})

    def feature_page(self, page: BoardPage, tenant: str) -> Response:
        given = self._request.path_params or {"tenant": tenant}
        return self.respond(page.name, lambda _: page.load(self._engine, given))

    def board(self, snapshot: FleetSnapshot, tenant: str) -> Variables:
        names = summaries.tenant_names(self._store, tenant)
        lanes: dict[str, list[BoardCard]] = {title: [] for title in _LANES}
        active = [t for t in snapshot.tickets if t.tenant in names and not t.waits_for_a_person]
        active = [ticket for ticket in active if not ticket.trial]  # a benchmark reports its cases
        titles = {s: title for title, states in (_LANES | _RARE_LANES).items() for s in states}
        kinds = presenter_types().values()
        sections: dict[str, list[BoardCard]] = {k.section[0]: [] for k in kinds if k.section}
        for card in self._cards(active):
            if card.view.section:
                sections[card.view.section[0]].append(card)
            else:
                lanes.setdefault(titles.get(card.ticket.state, "Other work"), []).append(card)
        return self.inbox(snapshot, tenant) | {
            "sections": sections,
            "lanes": lanes,
            "finished": self._cards(
                summaries.latest_finished(self._store, names, snapshot.unreadable)
            ),
            "hours": usage_history(self._store, "hour", tenant),
        }

    def inbox(self, snapshot: FleetSnapshot, tenant: str) -> Variables:
        names = summaries.tenant_names(self._store, tenant)
        waiting = self._cards([ticket for ticket in snapshot.waiting if ticket.tenant in names])
        return {"tenant": tenant, "waiting": waiting}

    def spend(self, tenant: str) -> Variables:
        history = partial(usage_history, self._store, only=tenant)
        return {"tenant": tenant, "hours": history("hour"), "days": history("day")}

    def ticket(self, snapshot: FleetSnapshot, name: str, tab: str) -> Variables:
        ticket = self._store.tickets.get(name)
        reader = TicketDetailsReader(self._store, ticket)
        details = reader.details(with_prompts=tab == "prompts")
        roots = self._store.tickets.get_many(ticket.tenant, ticket.lineage[:1])  # if still kept
        path = next((t.path for t in snapshot.tenants if t.name == ticket.tenant), "")
        return {
            "tab": tab,
            "issue_url": f"{path}/issues/{ticket.issue}" if ticket.issue else "",
            "card": BoardCard(ticket, details, reader.view),
            "root_label": present(roots[0]).label if roots else TicketPresenter.label,
            "reader": reader,
            "diff": reader.diff() if tab == "diff" else None,
            "journal": self._store.journal.read(ticket) if tab == "timeline" else None,
            "render_diff": render_diff,
            "review_text": content,
        }

    def _cards(self, tickets: Sequence[Ticket]) -> list[BoardCard]:
        found = summaries.summarise(self._store, tickets)
        return list(map(BoardCard, tickets, found, map(present, tickets)))


async def _open_pages(request: Request) -> BoardPages:
    return BoardPages(request.app.state.engine, request)


Pages = Annotated[BoardPages, Depends(_open_pages)]


def _feature_pages() -> list[BoardPage]:
    return [page for ui in feature_uis() for page in ui.pages]


def build_router() -> APIRouter:
    routes = APIRouter()

    @routes.get("/")
    def board(pages: Pages, tenant: str = "") -> Response:
        return pages.respond("board", lambda snapshot: pages.board(snapshot, tenant))

    @routes.get("/inbox")
    def inbox(pages: Pages, tenant: str = "") -> Response:
        return pages.respond("inbox", lambda snapshot: pages.inbox(snapshot, tenant))

    @routes.get("/fleet")
    def fleet(pages: Pages) -> Response:
        return pages.respond("fleet", lambda _: {})

    @routes.get("/spend")
    def spend(pages: Pages, tenant: str = "") -> Response:
        return pages.respond("spend", lambda _: pages.spend(tenant))

    @routes.get("/tickets/{name}")
    def ticket(
        pages: Pages,
        name: str,
        tab: Literal["overview", "diff", "timeline", "prompts", "log"] = "overview",
    ) -> Response:
        return pages.respond("ticket", lambda snapshot: pages.ticket(snapshot, name, tab))

    @routes.get("/static/{name}")
    def static(name: Literal["board.js", "icon.svg"]) -> Response:
        return FileResponse(STATIC / name)

    add_template_folders(ui.template_folder for ui in feature_uis() if ui.template_folder)

    def route_feature_page(page: BoardPage) -> None:
        @routes.get(page.path)
        def feature_page(pages: Pages, tenant: str = "") -> Response:
            return pages.feature_page(page, tenant)

    for page in _feature_pages():
        route_feature_page(page)
    return routes
