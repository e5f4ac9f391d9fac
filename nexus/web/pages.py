"""The board's pages. In a browser, each reloads its content every two seconds."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from pydantic import BaseModel, Field

from harness.base.errors import NotFoundError
from harness.base.record import digest
from harness.runner.engine import Engine
from harness.tickets.ticket import BLOCKED, Ticket
from nexus.daemon.notifier import NOTIFY_VARIABLE, list_failing_urls
from nexus.operations.dispatch import perform
from nexus.protocol.operations import LIST_TICKETS
from nexus.protocol.requests import MAX_QUERY_CHARACTERS, Number, TicketQuery
from nexus.ui import BoardPage, TicketPresenter
from nexus.views import summaries
from nexus.views.details import TicketDetailsReader
from nexus.views.fleet import FleetSnapshot, find_alerts
from nexus.views.history import DAYS_SHOWN, load_usage_history
from nexus.views.outcomes import RecentMergeCosts
from nexus.views.presenters import feature_uis, present, presenter_types
from nexus.views.search import list_states
from nexus.web.cards import BoardCard
from nexus.web.diffs import list_files, load_lines
from nexus.web.rendering import STATIC, add_template_folders, render
from sentinel.reports import content

_MENU = {
    "board": "/",
    "inbox": "/inbox",
    "tickets": "/tickets",
    "fleet": "/fleet",
    "spend": "/spend",
}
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


class TicketTab(BaseModel):
    tab: Literal["overview", "diff", "rounds", "timeline", "prompts", "log"] = "overview"
    # For the diff: its commit, if not the latest; an earlier one to compare it with; which files.
    head: str = ""
    since: str = ""
    page: int = Field(default=1, ge=1)


class BoardPages:
    """For one request. They show only the tenants that its token is for."""

    def __init__(self, engine: Engine, request: Request) -> None:
        self._request, self._actor = request, request.state.actor
        self._engine = engine.limited_to(self._actor.tenants)
        self._store = self._engine.store

    def respond(self, name: str, load: PageLoader) -> Response:
        snapshot, request = FleetSnapshot(self._engine), self._request
        menu = _MENU | {page.name: page.path for page in _list_ui_pages() if "{" not in page.path}
        common = {"page": name, "actor": self._actor, "snapshot": snapshot, "menu": menu}
        variables = common | {"tenant": ""} | load(snapshot)
        only = variables["tenant"]
        variables["waiting_count"] = sum(only in ("", t.tenant) for t in snapshot.waiting)
        warnings = [alert.text for alert in find_alerts(snapshot)]
        for number in list_failing_urls(self._engine):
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
            "hours": load_usage_history(self._store, "hour", tenant),
        }

    def inbox(self, snapshot: FleetSnapshot, tenant: str) -> Variables:
        names = summaries.tenant_names(self._store, tenant)
        waiting = self._cards([ticket for ticket in snapshot.waiting if ticket.tenant in names])
        return {"tenant": tenant, "waiting": waiting}

    def search(self, query: TicketQuery) -> Variables:
        found = perform(LIST_TICKETS, self._engine, self._actor, query)
        return {"tenant": query.tenant, "query": query, "found": found, "states": list_states()}

    def start_work(self, tenant: str) -> Variables:
        self._actor.require("submit", "Starting work")
        forms = [ui.start_template for ui in feature_uis() if ui.start_template]
        return {"tenant": tenant, "start_forms": forms}

    def spend(self, tenant: str, costs: RecentMergeCosts) -> Variables:
        history = partial(load_usage_history, self._store, only=tenant)
        merges = costs.total(self._store, summaries.tenant_names(self._store, tenant))
        return {
            "tenant": tenant,
            "hours": history("hour"),
            "days": history("day"),
            "merges": merges,
        }

    def open_ticket(self, name: str) -> TicketDetailsReader:
        return TicketDetailsReader(self._store, self._store.tickets.get(name))

    def ticket(self, snapshot: FleetSnapshot, name: str, shown: TicketTab) -> Variables:
        reader = self.open_ticket(name)
        ticket, tab = reader.ticket, shown.tab
        files = list_files(reader, shown.head, shown.since, shown.page) if tab == "diff" else None
        details = reader.details(with_prompts=tab == "prompts")
        roots = self._store.tickets.get_many(ticket.tenant, ticket.lineage[:1])  # if still kept
        path = next((t.path for t in snapshot.tenants if t.name == ticket.tenant), "")
        return {
            "tab": tab,
            "issue_url": f"{path}/issues/{ticket.issue}" if ticket.issue else "",
            "card": BoardCard(ticket, details, reader.view, self._engine, self._actor),
            "root_label": present(roots[0]).label if roots else TicketPresenter.label,
            "reader": reader,
            "files": files,
            "list_files": list_files,
            "review_text": content,
        }

    def _cards(self, tickets: Sequence[Ticket]) -> list[BoardCard]:
        found = summaries.summarise(self._store, tickets)
        return [
            BoardCard(ticket, summary, present(ticket), self._engine, self._actor)
            for ticket, summary in zip(tickets, found, strict=True)
        ]


async def _open_pages(request: Request) -> BoardPages:
    return BoardPages(request.app.state.engine, request)


Pages = Annotated[BoardPages, Depends(_open_pages)]


def _list_ui_pages() -> list[BoardPage]:
    return [page for ui in feature_uis() for page in ui.pages]


def build_router() -> APIRouter:
    routes, costs = APIRouter(), RecentMergeCosts(DAYS_SHOWN)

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
        return pages.respond("spend", lambda _: pages.spend(tenant, costs))

    @routes.get("/new")
    def start_work(pages: Pages, tenant: str = "") -> Response:
        return pages.respond("new", lambda _: pages.start_work(tenant))

    @routes.get("/tickets")
    def search(
        pages: Pages,
        tenant: str = "",
        q: Annotated[str, Query(max_length=MAX_QUERY_CHARACTERS)] = "",
        state: str = "",
        before: Number | None = None,
    ) -> Response:
        query = TicketQuery(tenant=tenant, q=q, state=state, before=before, all=True)
        return pages.respond("tickets", lambda _: pages.search(query))

    @routes.get("/tickets/{name}")
    def ticket(pages: Pages, name: str, shown: Annotated[TicketTab, Query()]) -> Response:
        return pages.respond("ticket", lambda snapshot: pages.ticket(snapshot, name, shown))

    @routes.get("/tickets/{name}/lines")
    def lines(
        pages: Pages,
        name: str,
        path: str,
        head: str = "",
        since: str = "",
        start: Number = 0,
        withheld: bool = False,
    ) -> Response:
        variables = load_lines(pages.open_ticket(name), path, head, since, start, withheld=withheld)
        return HTMLResponse(render("lines.html", **variables))

    files = {path.name: path for path in STATIC.iterdir()}

    @routes.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in files:
            raise NotFoundError("There is no such file.")
        return FileResponse(files[name])

    add_template_folders(ui.template_folder for ui in feature_uis() if ui.template_folder)

    def route_feature_page(page: BoardPage) -> None:
        @routes.get(page.path)
        def feature_page(pages: Pages, tenant: str = "") -> Response:
            return pages.feature_page(page, tenant)

    for page in _list_ui_pages():
        route_feature_page(page)
    return routes
