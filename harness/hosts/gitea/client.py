"""Send requests to Gitea, and turn each way of failing into one of our errors."""

import functools
import itertools
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import is_far, parse_retry_after
from harness.base.text import one_line
from harness.hosts.address import RepoAddress
from harness.hosts.api import HostNotFoundError, HostRedirectError, HostRejectedError

SCOPES = "write:repository, write:issue, read:organization and read:user"
_PAGE = 50
_TIMEOUT = httpx.Timeout(120, connect=15)  # a merge is made while its request waits
_certificates = functools.cache(httpx.create_ssl_context)  # slow to load


class GiteaForbiddenError(NeedsOperatorError):
    pass


class GiteaServerError(UnavailableError):
    """Status 500, which Gitea also gives to some requests that can never succeed."""


class GiteaRejectedError(HostRejectedError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"Gitea refuses: {reason or 'it gives no reason.'}")
        self.reason = reason


class GiteaClient:
    """A path is within the repository, unless it starts with a slash."""

    def __init__(self, address: RepoAddress, token: str) -> None:
        self.token = token
        self.before_write: Callable[[], None] = lambda: None
        self._address = address
        self._server = re.sub(r"//[^/]*@", "//", address.server)

    def get(self, path: str = "", **query: str | int) -> Any:
        return self._request_json("GET", path, params=query)

    def send(self, method: str, path: str, **body: object) -> Any:
        def trace(event: str, _: object) -> None:
            if event.endswith("send_request_headers.started"):  # so, once it has connected
                self.before_write()

        # As ASCII: in a long body, Gitea garbles the characters that straddle its buffers.
        return self._request_json(
            method, path, content=json.dumps(body), extensions={"trace": trace}
        )

    def paginate(self, path: str, within: str = "", **query: str | int) -> Iterator[Any]:
        """The rows of a list, which a reply may hold under the key `within`.

        Totals and links are missing or wrong on some lists, so the end is a page with nothing new.
        The first request names no page: lists that hide rows only after paging then come whole.
        """
        seen: set[int] = set()
        for page in itertools.count(1):
            said = self.get(path, **query, limit=_PAGE, **({"page": page} if page > 1 else {}))
            rows = (said[within] if within else said) or ()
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

    def _request_json(self, method: str, path: str, **request: Any) -> Any:
        with self._request(method, path, **request) as reply:
            if not reply.read():
                if path.endswith("/merge"):  # the one success that has nothing to say
                    return None
                raise UnavailableError(f"Gitea at {self._server} gave an empty answer.")
            try:
                return reply.json()
            except ValueError:
                raise NeedsOperatorError(
                    f"{self._server} does not answer as Gitea does. Check GITEA_URL."
                ) from None

    @contextmanager
    def _request(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        if not re.fullmatch(r"[!-~]*", self.token):
            raise NeedsOperatorError("GITEA_TOKEN holds a character that no token has.")
        whole = path if path.startswith("/") else f"/repos/{self._address.name}/{path}".rstrip("/")
        login = {"Authorization": f"token {self.token}"} if self.token else {}
        headers = {"Content-Type": "application/json", **login}
        is_remote = is_far(urlsplit(self._server).hostname)
        try:
            with (
                httpx.Client(timeout=_TIMEOUT, verify=_certificates(), trust_env=is_remote) as web,
                web.stream(
                    method, f"{self._server}/api/v1{whole}", headers=headers, **request
                ) as reply,
            ):
                if not reply.is_success:
                    raise self._to_error(reply, path)
                yield reply
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise NeedsOperatorError(
                "GITEA_URL must look like https://gitea.example.com."
            ) from None
        except httpx.HTTPError as error:
            why = self._redact(str(error) or type(error).__name__)
            raise UnavailableError(f"No answer from Gitea at {self._server}: {why}") from None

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
            return kind(f"Gitea answers with status {status}. {reason}".strip(), seconds)
        if status < 400:  # not followed, since that could turn a write into a read
            why = f"Gitea redirects {name}. Check GITEA_URL, and whether it was renamed."
            return HostRedirectError(why, reply.headers.get("location", ""))
        if status in (401, 403) and not self.token:
            return NeedsOperatorError(
                f"Gitea wants a login. Set GITEA_TOKEN, with the scopes {SCOPES}."
            )
        if status == 401:
            return NeedsOperatorError(
                f"Gitea refuses GITEA_TOKEN. Make a new one, with the scopes {SCOPES}."
            )
        if status == 403:
            return GiteaForbiddenError(
                f"Gitea refuses: {reason or 'forbidden'}. GITEA_TOKEN needs the scopes {SCOPES}, "
                f"and its user needs write access to {name}."
            )
        if status == 404:
            hint = "or GITEA_TOKEN may not see it" if self.token else "or it needs GITEA_TOKEN set"
            what = path if path.startswith("/") else f"{name}/{path}".rstrip("/")
            return HostNotFoundError(f"{self._server} has no {one_line(what)}, {hint}.")
        if status == 423:
            return NeedsOperatorError(f"{name} is archived, so nothing can be changed there.")
        return GiteaRejectedError(reason)

    def _redact(self, text: str) -> str:
        return one_line(text.replace(self.token, "[GITEA_TOKEN]") if self.token else text, 400)
