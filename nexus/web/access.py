"""Authentication. A route needs a token unless it is listed here."""

from collections.abc import Awaitable, Callable
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from harness.base.scopes import SCOPES, narrower
from harness.base.text import one_line
from harness.store.connection import StoreError
from harness.store.shared import SharedStore
from nexus.operations.requests import Actor
from nexus.protocol.operations import AGENT_HEADER, SCOPE_HEADER, name_agent_of
from nexus.web.addresses import URL_VARIABLE, HttpListener, split_address
from nexus.web.errors import error_response, handle_error
from nexus.web.rendering import CONTENT_POLICY

MAX_BODY_BYTES = 512 * 1024  # the longest task, with every character escaped
# These tell nothing, or check a signature of their own, so any name may lead to them.
_PUBLIC_PATHS = ("/healthz", "/readyz", "/webhook")
_COOKIE_SECONDS = 400 * 24 * 3600  # the most that browsers allow; the token expires by itself
_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}

CallNext = Callable[[Request], Awaitable[Response]]


class AccessMiddleware:
    def __init__(self, store: SharedStore, http: HttpListener) -> None:
        self._store, self._listener = store, http

    async def __call__(self, request: Request, call_next: CallNext) -> Response:
        try:
            response = await self._check_request(request) or await call_next(request)
        except StoreError as error:
            response = handle_error(request, error)
        response.headers.update(_HEADERS)
        return response

    async def _check_request(self, request: Request) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "")
        if path in _PUBLIC_PATHS:
            return None
        if not self._listener.is_allowed_host(host):
            fix = f"Set {URL_VARIABLE}, or give `serve` --allow-host."
            return error_response(request, 400, f"This is not `{one_line(host, 80)}`. {fix}")
        is_read = request.method in ("GET", "HEAD")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        bearer = bearer.strip() if scheme.lower() == "bearer" else ""
        linked = request.query_params.get("token", "").strip() if is_read else ""
        # An old link, say from a bookmark, does not shut out someone who is logged in.
        offered = [*filter(None, [linked, bearer or request.cookies.get(_cookie_name(request))])]
        if path == "/metrics" and not offered:
            request.state.actor = None  # gets the fleet's totals, and no name
            return None
        token, grant = "", None
        for token in offered:
            if grant := await run_in_threadpool(self._store.tokens.find, token):
                break
        if grant is None:
            why = "That token is wrong, or has expired." if token else "This needs a token."
            return error_response(request, 401, f"{why} `openflows token add NAME` makes one.")
        if linked:
            return self._log_in(request, token)
        asked = request.headers.get(SCOPE_HEADER, grant.scope)
        if asked not in SCOPES:
            return error_response(request, 400, f"{SCOPE_HEADER} takes {', '.join(SCOPES)}.")
        tenants = None if grant.tenants is None else frozenset(grant.tenants)
        name = name_agent_of(grant.name) if AGENT_HEADER in request.headers else grant.name
        request.state.actor = Actor(name, scope=narrower(grant.scope, asked), tenants=tenants)
        return None if is_read else self._check_write(request, by_cookie=not bearer)

    def _check_write(self, request: Request, *, by_cookie: bool) -> Response | None:
        """Refuse cross-site writes: a browser sends its cookie from any page, with its Origin."""
        origin, host = request.headers.get("origin"), request.headers["host"]
        own = (f"http://{host}", f"https://{host}", self._listener.url)
        if origin not in own and (by_cookie or origin is not None):
            return error_response(
                request, 403, "That request did not come from the board's own pages."
            )
        if "transfer-encoding" in request.headers:
            return error_response(request, 411, "Send a Content-Length.")
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return error_response(request, 413, f"The limit is {MAX_BODY_BYTES >> 10} KiB.")
        return None

    def _log_in(self, request: Request, token: str) -> Response:
        """Set the cookie, and redirect to the same page without the token in its address."""
        rest = urlencode([pair for pair in request.query_params.items() if pair[0] != "token"])
        path = quote("/" + request.scope["path"].lstrip("/"))  # `//` would lead to another site
        response = RedirectResponse(f"{path}?{rest}" if rest else path, 303)
        secure = self._listener.url == f"https://{request.headers['host']}"
        response.set_cookie(
            _cookie_name(request), token, _COOKIE_SECONDS, httponly=True, secure=secure
        )
        return response


def log_out_response(request: Request) -> Response:
    response = RedirectResponse("/", 303)
    response.delete_cookie(_cookie_name(request))
    return response


def _cookie_name(request: Request) -> str:
    """It has the port in it, since a browser shares cookies among a host's ports."""
    return f"openflows-{split_address(request.headers['host'])[1] or 'token'}"
