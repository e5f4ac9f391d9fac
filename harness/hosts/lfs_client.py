"""Downloads and uploads objects through the batch API of a Git LFS server."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

from pydantic import BaseModel, ValidationError

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import create_client, parse_retry_after
from harness.git.lfs import LfsPointer, LfsStore, read_chunks
from harness.hosts.fetch_rules import MAX_REDIRECTS, FetchRules, get_origin

if TYPE_CHECKING:
    import httpx

_BATCH_SIZE = 100
_MAX_REPLY_BYTES = 8 << 20
_TIMEOUT_SECONDS = 120
_JSON = dict.fromkeys(("accept", "content-type"), "application/vnd.git-lfs+json")
_GONE = (404, 410)
_PASSING = (408, 429, 500, 502, 503, 504)
# The length is known, and a server that names these means them for git-lfs's own transport.
_FRAMING = ("content-length", "transfer-encoding", "host")


class _Action(BaseModel):
    href: str
    header: dict[str, str] | None = None


class _Failure(BaseModel):
    code: int = 0


class _Object(BaseModel):
    oid: str
    actions: dict[str, _Action] | None = None
    error: _Failure | None = None


class _Reply(BaseModel):
    objects: list[_Object]


class LfsClient:
    """Every address is held to `rules`, including those that the server answers with."""

    def __init__(self, endpoint: str, rules: FetchRules, watch: Callable[[], None]) -> None:
        self._endpoint, self._rules, self._watch = endpoint, rules, watch
        self._api = rules.api if rules.is_own(endpoint) else None
        self._clients: dict[tuple[str, str, int], httpx.Client] = {}
        self._resources = ExitStack()

    def download(self, pointers: Sequence[LfsPointer], store: LfsStore) -> None:
        """Put the objects into `store`, but for those that the server does not have."""
        with self._connected():
            for pointer, about in self._negotiate("download", pointers):
                if about.error and about.error.code not in (*_GONE, 422):
                    raise self._to_error(about.error.code)
                if action := (about.actions or {}).get("download"):
                    with self._send("GET", action, tolerated=_GONE) as reply:
                        if reply.is_success:
                            store.add(pointer, self._watched(reply.iter_bytes()))

    def upload(self, pointers: Sequence[LfsPointer], store: LfsStore) -> None:
        """Return only once the server has every one of the objects."""
        with self._connected():
            for pointer, about in self._negotiate("upload", pointers):
                if about.error:
                    raise self._to_error(about.error.code)
                actions = about.actions or {}  # none, if it has the object already
                if action := actions.get("upload"):
                    kind = {"content-type": "application/octet-stream"}
                    content = b"".join(self._watched(read_chunks(store.get_path(pointer.oid))))
                    with self._send("PUT", action, kind, content=content):
                        pass
                    if action := actions.get("verify"):
                        with self._send("POST", action, _JSON, json=pointer._asdict()):
                            pass

    def _negotiate(
        self, operation: str, pointers: Sequence[LfsPointer]
    ) -> Iterator[tuple[LfsPointer, _Object]]:
        for start in range(0, len(pointers), _BATCH_SIZE):
            some = pointers[start : start + _BATCH_SIZE]
            objects = [pointer._asdict() for pointer in some]
            request = {"operation": operation, "transfers": ["basic"], "objects": objects}
            batch, body = _Action(href=f"{self._endpoint}/objects/batch"), bytearray()
            with self._send("POST", batch, _JSON, json=request) as reply:
                for chunk in self._watched(reply.iter_bytes()):
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES:
                        break
            try:
                answers = {each.oid: each for each in _Reply.model_validate_json(body).objects}
                pairs = [(pointer, answers[pointer.oid]) for pointer in some]
            except (ValidationError, KeyError):
                message = f"{self._endpoint} does not answer as an LFS server does."
                raise NeedsOperatorError(message) from None
            yield from pairs

    @contextmanager
    def _send(
        self,
        method: str,
        action: _Action,
        defaults: Mapping[str, str] | None = None,
        tolerated: Sequence[int] = (),
        **body: Any,
    ) -> Iterator["httpx.Response"]:
        url, renew = action.href, False
        given = {
            k.lower(): v for k, v in (action.header or {}).items() if k.lower() not in _FRAMING
        }
        for _ in range(MAX_REDIRECTS + 2):
            self._watch()
            self._rules.require_allowed(url)
            headers = {**(defaults or {}), **self._authorise(url, given, renew)}
            with self._get_client(url).stream(method, url, headers=headers, **body) as reply:
                if reply.has_redirect_location:
                    url, before = urljoin(url, reply.headers["location"]), url
                    given = given if urlsplit(url)[:2] == urlsplit(before)[:2] else {}
                elif reply.status_code == 401 and self._api and not renew:
                    renew = True
                elif reply.is_success or reply.status_code in tolerated:
                    yield reply
                    return
                else:
                    raise self._to_error(reply.status_code, parse_retry_after(reply.headers))
        raise NeedsOperatorError(f"The LFS server {self._endpoint} redirects too often.")

    def _authorise(self, url: str, headers: Mapping[str, str], renew: bool) -> dict[str, str]:
        user, token = self._api.get_git_login(renew=renew) if self._api else ("", "")
        if not token:
            return dict(headers)
        login = base64.b64encode(f"{user}:{token}".encode()).decode()
        if self._rules.is_own(url):
            return {"authorization": f"Basic {login}", **headers}
        # Gitea repeats the request's login among the headers to send, wherever they are for.
        return {k: v for k, v in headers.items() if token not in v and login not in v}

    def _get_client(self, url: str) -> "httpx.Client":
        if (origin := get_origin(url)) not in self._clients:
            client = create_client(url, timeout=_TIMEOUT_SECONDS)
            self._clients[origin] = self._resources.enter_context(client)
        return self._clients[origin]

    @contextmanager
    def _connected(self) -> Iterator[None]:
        import httpx

        try:
            with self._resources:
                yield
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            why = type(error).__name__  # its text may quote a signed address
            raise UnavailableError(f"No answer from {self._endpoint}: {why}.") from None
        finally:
            self._clients.clear()

    def _watched(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._watch()
            yield chunk

    def _to_error(self, status: int, seconds: int = 0) -> UnavailableError | NeedsOperatorError:
        problem = f"The LFS server {self._endpoint} answered with status {status}."
        if status in _PASSING:
            return UnavailableError(problem, seconds)
        login = "that the token may use it" if self._api else "that it needs no login"
        return NeedsOperatorError(f"{problem} Check that LFS is on and within quota, and {login}.")
