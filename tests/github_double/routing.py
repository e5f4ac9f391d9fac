"""A REST request on its way to the function that serves it."""

from dataclasses import dataclass, field
from urllib.parse import urlencode

from tests.github_double.prose import mentioned, prose, rendered
from tests.github_double.spec import Operation

ROUTES = []


@dataclass
class Call:
    site: object
    hub: object
    user: str | None
    path: str
    query: dict
    body: dict
    name: str = ""  # of the repository in the path
    headers: dict = field(default_factory=dict)
    cut_short: bool = False
    accept: str = ""

    def page(self, items):
        asked, number = (
            min(int(self.query.get("per_page", 30)), 100),
            int(self.query.get("page", 1)),
        )
        size = min(asked, self.site.page_size)
        self.cut_short = size < asked
        if len(items) > number * size:
            url = f"{self.site.server}{self.path}?{urlencode(self.query | {'page': number + 1})}"
            self.headers["Link"] = f'<{url}>; rel="next"'
        return items[(number - 1) * size : number * size]

    def chosen(self, issues):
        state, by_update = self.query.get("state", "open"), self.query.get("sort") == "updated"
        kept = [one for one in issues if state in ("all", "open" if one.is_open else "closed")]
        kept.sort(key=lambda one: one.updated if by_update else one.number)
        return self.page(kept if self.query.get("direction") == "asc" else kept[::-1])

    def shown(self, view, record, *more):
        return view(record, self.hub.name, self.site.server, *more)

    def in_media_type(self, shown):
        """An issue or a comment, with `body_html` in place of `body` if that was asked for."""
        if self.accept == "application/vnd.github.html+json":
            shown["body_html"] = rendered(shown.pop("body") or "", self.site.server)
        return shown

    def posted(self, *markdown):
        for text in filter(None, markdown):
            self.site.pinged |= mentioned(prose(text))


def route(method, path, status=200, needs=""):
    """`needs` is the permission that an App must have."""
    template = path if path.startswith(("/app/", "/user")) else "/repos/{owner}/{repo}" + path

    def add(handler):
        ROUTES.append((Operation(method, template), handler, status, needs))
        return handler

    return add
