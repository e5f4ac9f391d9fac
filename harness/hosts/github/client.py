"""The authenticated GitHub client. Reads are conditional, since a 304 costs no rate limit."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count
from urllib.parse import urlencode, urlsplit

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.hosts.address import RepoAddress
from harness.hosts.github.logins import AnonymousLogin, choose_login
from harness.hosts.github.replies import GitHubReply, Json, check_status, parse_graphql
from harness.hosts.github.transport import PAGE_SIZE, GitHubTransport

CACHE_CHARACTERS = 16_000_000
_HEADER_CHARACTERS = 2000
_RENDERED = "application/vnd.github.html+json"
_NEXT = re.compile(r'<([^>]+)>;\s*rel="next"')


class GitHubClient:
    def __init__(self, address: RepoAddress, environ: Mapping[str, str]) -> None:
        self.transport = GitHubTransport(address, environ)
        self.login = choose_login(self.transport, address.name, environ)
        self._cache: dict[str, GitHubReply] = {}  # the least recently used comes first
        self._cached = 0
        self.requests_left: int | None = None

    def get(self, url: str, *, rendered: bool = False) -> GitHubReply:
        """With `rendered`, texts come as HTML. That is never cached, since its links expire."""
        if rendered:
            return self.check_status(self.send("GET", url, accept=_RENDERED), "GET", url)
        with self.transport.lock:
            known = self._cache.get(url)
            reply = self.send("GET", url, etag=known.headers["etag"] if known else "")
            if known and reply.status == 304:
                reply = known
            self.check_status(reply, "GET", url)
            self._cache_reply(url, reply)
            return reply

    def paginate(self, path: str, within: str = "", **query: str | int) -> Iterator[Json]:
        """Yield every item of a list, which some replies hold `within` a field."""
        return self._read_pages(self.get, path, within, query)

    def paginate_rendered(self, path: str) -> Iterator[Json]:
        return self._read_pages(partial(self.get, rendered=True), path, "", {})

    def _read_pages(
        self, get: Callable[[str], GitHubReply], path: str, within: str, query: Json
    ) -> Iterator[Json]:
        url = first = f"{path}?{urlencode({**query, 'per_page': PAGE_SIZE})}"
        for following in count(2):
            reply = get(url)
            items = reply.parse_object().get(within) if within else reply.parse_list()
            if items is None:
                raise UnavailableError(f"GitHub's reply lacked its {within}.")
            yield from items
            if link := _NEXT.search(reply.headers.get("link", "")):
                url = link[1]
            elif len(items) >= PAGE_SIZE:
                # An ETag leaves out the links, so a full page may gain a sequel and keep its tag.
                url = f"{first}&page={following}"
            else:
                return

    def write(self, method: str, path: str, **body: object) -> Json:
        return self.check_status(self.send(method, path, body), method, path).parse_object()

    def graphql(self, document: str, **variables: object) -> Json:
        body = {"query": document, "variables": variables}
        return parse_graphql(self.send("POST", self.transport.graphql_url, body), self.login.advice)

    def send(
        self, method: str, url: str, body: Json | None = None, etag: str = "", accept: str = ""
    ) -> GitHubReply:
        if method != "GET" and isinstance(self.login, AnonymousLogin):
            raise NeedsOperatorError(f"GitHub needs a login for this. {self.login.advice}")
        with self.transport.lock:
            reply = self.transport.send(method, url, self.get_token(), body, etag, accept)
            if reply.status == 401 and self.login.forget():  # nothing was done, so it is no repeat
                reply = self.transport.send(method, url, self.get_token(), body, etag, accept)
            left = reply.headers.get("x-ratelimit-remaining", "")
            if left.isdecimal() and url != self.transport.graphql_url:  # GraphQL has its own limit
                self.requests_left = int(left)
            return reply

    def get_token(self, *, renew: bool = False) -> str:
        with self.transport.lock:
            if renew:
                self.login.forget()
            return self.login.get_token()

    def check_status(self, reply: GitHubReply, method: str, url: str) -> GitHubReply:
        return check_status(reply, f"{method} {urlsplit(url).path}", self.login.advice)

    def _cache_reply(self, url: str, reply: GitHubReply) -> None:
        self._drop(url)
        if "etag" in reply.headers and reply.text.rstrip().endswith(("}", "]")):
            self._cache[url] = reply
            self._cached += len(reply.text) + _HEADER_CHARACTERS
        while self._cached > CACHE_CHARACTERS:
            self._drop(next(iter(self._cache)))

    def _drop(self, url: str) -> None:
        if dropped := self._cache.pop(url, None):
            self._cached -= len(dropped.text) + _HEADER_CHARACTERS
