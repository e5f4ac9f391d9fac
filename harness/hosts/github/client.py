"""Ask GitHub as whoever is logged in. Reads are conditional: a 304 costs no rate limit."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from urllib.parse import urlencode, urlsplit

from harness.errors import Obstacle, Outage
from harness.hosts.address import Address
from harness.hosts.github.logins import Anonymous, choose_login
from harness.hosts.github.replies import Json, Reply, accepted, graphql_data
from harness.hosts.github.wire import PAGE_SIZE, Wire

CACHE_CHARACTERS = 16_000_000
_HEADER_CHARACTERS = 2000
_NEXT = re.compile(r'<([^>]+)>;\s*rel="next"')


class Client:
    def __init__(self, address: Address, environ: Mapping[str, str]) -> None:
        self.wire = Wire(address, environ)
        self.login = choose_login(self.wire, address.name, environ)
        self._cache: dict[str, Reply] = {}  # the least recently used comes first
        self._cached = 0
        self.requests_left: int | None = None

    def get(self, url: str) -> Reply:
        with self.wire.turn:
            known = self._cache.get(url)
            reply = self.send("GET", url, etag=known.headers["etag"] if known else "")
            if known and reply.status == 304:
                reply = known
            self.accept(reply, "GET", url)
            self._remember(url, reply)
            return reply

    def each(self, path: str, within: str = "", **query: str | int) -> Iterator[Json]:
        """Every item of a list, which some replies hold `within` a field."""
        url = first = f"{path}?{urlencode({**query, 'per_page': PAGE_SIZE})}"
        for following in count(2):
            reply = self.get(url)
            items = reply.record().get(within) if within else reply.records()
            if items is None:
                raise Outage(f"GitHub's reply lacked its {within}.")
            yield from items
            if link := _NEXT.search(reply.headers.get("link", "")):
                url = link[1]
            elif len(items) >= PAGE_SIZE:
                # An ETag leaves out the links, so a full page may gain a sequel and keep its tag.
                url = f"{first}&page={following}"
            else:
                return

    def write(self, method: str, path: str, **body: object) -> Json:
        return self.accept(self.send(method, path, body), method, path).record()

    def graphql(self, document: str, **variables: object) -> Json:
        reply = self.send(
            "POST", self.wire.graphql_url, {"query": document, "variables": variables}
        )
        return graphql_data(reply, self.login.advice)

    def send(self, method: str, url: str, body: Json | None = None, etag: str = "") -> Reply:
        if method != "GET" and isinstance(self.login, Anonymous):
            raise Obstacle(f"GitHub needs a login for this. {self.login.advice}")
        with self.wire.turn:
            reply = self.wire.send(method, url, self.token(), body, etag)
            if reply.status == 401 and self.login.forget():  # nothing was done, so it is no repeat
                reply = self.wire.send(method, url, self.token(), body, etag)
            left = reply.headers.get("x-ratelimit-remaining", "")
            if left.isdecimal() and url != self.wire.graphql_url:  # which has a limit of its own
                self.requests_left = int(left)
            return reply

    def token(self, *, renew: bool = False) -> str:
        with self.wire.turn:
            if renew:
                self.login.forget()
            return self.login.token()

    def accept(self, reply: Reply, method: str, url: str) -> Reply:
        return accepted(reply, f"{method} {urlsplit(url).path}", self.login.advice)

    def _remember(self, url: str, reply: Reply) -> None:
        self._drop(url)
        if "etag" in reply.headers and reply.text.rstrip().endswith(("}", "]")):
            self._cache[url] = reply
            self._cached += len(reply.text) + _HEADER_CHARACTERS
        while self._cached > CACHE_CHARACTERS:
            self._drop(next(iter(self._cache)))

    def _drop(self, url: str) -> None:
        if dropped := self._cache.pop(url, None):
            self._cached -= len(dropped.text) + _HEADER_CHARACTERS
