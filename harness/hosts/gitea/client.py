"""The HTTP client for Gitea, which turns each kind of failure into one of our errors."""

import functools
import itertools
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import ExternalHttpService, create_client, parse_retry_after, read_within
from harness.base.text import one_line
from harness.hosts.address import RepoAddress
from harness.hosts.api import HostRedirectError, HostRejectedError, NotFoundOnHostError

SCOPES = "write:repository, write:issue, read:organization and read:user"
_PAGE = 50
_TIMEOUT = httpx.Timeout(120, connect=15)  # a merge is made while its request waits
_certificates = functools.cache(httpx.create_ssl_context)  # slow to load


class GiteaForbiddenError(NeedsOperatorError):
    """Status 403: the token lacks a scope, or its user lacks access."""


class GiteaServerError(UnavailableError):
    """Status 500, which Gitea also gives to some requests that can never succeed."""


class GiteaRejectedError(HostRejectedError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"Gitea refuses: {reason or 'it gives no reason.'}")
        self.reason = reason


class GiteaClient(ExternalHttpService):
    """Sends requests. A path is relative to the repository, unless it starts with a slash."""

    NAME, EXAMPLE_URL = "Gitea", "https://gitea.example.com"
    URL_VARIABLE, TOKEN_VARIABLE = "GITEA_URL", "GITEA_TOKEN"

    def __init__(self, address: RepoAddress, token: str) -> None:
        self.token = token
        self.before_write: Callable[[], None] = lambda: None
        self._address = address
        self.server = re.sub(r"//[^/]*@", "//", address.server)

    def get(self, path: str = "", **query: str | int) -> Any:
        return self._request_json("GET", path, params=query)

    def send(self, method: str, path: str, **body: object) -> Any:
        def trace(event: str, _: object) -> None:
            if event.endswith("send_request_headers.started"):  # so, once it has connected
                self.before_write()

        # As ASCII: in a long body, Gitea garbles the characters that straddle its buffers.
        content = json.dumps(body)
        return self._request_json(method, path, content=content, extensions={"trace": trace})

    def paginate(self, path: str, within: str = "", **query: str | int) -> Iterator[Any]:
        """Yield the rows of a list, which a reply may hold under the key `within`.

        Totals and links are missing or wrong on some lists, so the end is a page with nothing new.
        The first request names no page: lists that hide rows only after paging then come whole.
        """
        seen: set[int] = set()
        for page in itertools.count(1):
            data = self.get(path, **query, limit=_PAGE, **({"page": page} if page > 1 else {}))
            rows = (data[within] if within else data) or ()
            if not (new := [row for row in rows if row and row["id"] not in seen]):
                return
            seen.update(row["id"] for row in new)
            yield from new

    def read_tail(self, path: str, size: int) -> bytes:
        end = b""
        with self._request("GET", path) as reply:
            for chunk in reply.iter_bytes():
                end = (end + chunk)[-size:]
        return end

    def download(self, path: str, limit: int) -> bytes | None:
        """Read a file from outside the API. None if it is refused, redirected or too large."""
        with self._open("GET", path) as reply:
            return read_within(reply.iter_bytes(), limit) if reply.status_code == 200 else None

    def _request_json(self, method: str, path: str, **request: Any) -> Any:
        with self._request(method, path, **request) as reply:
            if not reply.read():
                if path.endswith("/merge"):  # the one success that has nothing to say
                    return None
                raise UnavailableError(f"Gitea at {self.server} gave an empty answer.")
            try:
                return reply.json()
            except ValueError:
                raise self._unexpected_response() from None

    @contextmanager
    def _request(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        whole = path if path.startswith("/") else f"/repos/{self._address.name}/{path}".rstrip("/")
        with self._open(method, f"/api/v1{whole}", **request) as reply:
            if not reply.is_success:
                raise self._to_error(reply, path)
            yield reply

    @contextmanager
    def _open(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        if not re.fullmatch(r"[!-~]*", self.token):
            raise NeedsOperatorError("GITEA_TOKEN holds a character that no token has.")
        login = {"Authorization": f"token {self.token}"} if self.token else {}
        headers = {"Content-Type": "application/json", **login}
        with (
            self._translate_errors(),
            create_client(self.server, timeout=_TIMEOUT, verify=_certificates()) as web,
            web.stream(method, self.server + path, headers=headers, **request) as reply,
        ):
            yield reply

    def _to_error(self, reply: httpx.Response, path: str) -> Exception:
        reply.read()
        try:
            reason = self._redact(str(reply.json()["message"]))
        except (ValueError, LookupError, TypeError):
            reason = ""
        status, name = reply.status_code, self._address.name
        if status in (408, 429) or reply.is_server_error:
            seconds = parse_retry_after(reply.headers)
            kind = GiteaServerError if status == 500 else UnavailableError
            asked = f"{reply.request.method} {one_line(reply.request.url.path)}"
            return kind(f"Gitea answers {asked} with status {status}. {reason}".strip(), seconds)
        if status < 400:  # not followed, since that could turn a write into a read
            why = f"Gitea redirects {name}. Check GITEA_URL, and whether it was renamed."
            return HostRedirectError(why, reply.headers.get("location", ""))
        scopes = f"with the scopes {SCOPES}"
        if status in (401, 403) and not self.token:
            return NeedsOperatorError(f"Gitea wants a login. Set GITEA_TOKEN, {scopes}.")
        if status == 401:
            return NeedsOperatorError(f"Gitea refuses GITEA_TOKEN. Make a new one, {scopes}.")
        if status == 403:
            return GiteaForbiddenError(
                f"Gitea refuses: {reason or 'forbidden'}. GITEA_TOKEN needs the scopes {SCOPES}, "
                f"and its user needs write access to {name}."
            )
        if status == 404:
            hint = "or GITEA_TOKEN may not see it" if self.token else "or it needs GITEA_TOKEN set"
            what = path if path.startswith("/") else f"{name}/{path}".rstrip("/")
            return NotFoundOnHostError(f"{self.server} has no {one_line(what)}, {hint}.")
        if status == 423:
            return NeedsOperatorError(f"{name} is archived, so nothing can be changed there.")
        return GiteaRejectedError(reason)
