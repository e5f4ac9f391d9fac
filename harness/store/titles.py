"""The index of tickets' titles, so that a search reads no ticket that it does not show."""

import unicodedata
from collections.abc import Iterator, Sequence

from harness.store import keys
from harness.store.connection import Pipeline, RedisStoreBase
from harness.tickets.ticket import Ticket

_BATCH = 2500


def _fold(text: str) -> bytes:
    """Case and accents make no difference."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in letters if not unicodedata.combining(c)).encode(errors="replace")


def index_title(pipe: Pipeline, ticket: Ticket) -> None:
    """A benchmark's cases have an entry with no title, which no search finds."""
    issue = f" #{ticket.issue}" if ticket.issue else ""
    entry = ticket.id if ticket.trial else f"{ticket.id} {ticket.title}{issue}"
    key = keys.TenantKeys(ticket.tenant).titles
    pipe.zremrangebyscore(key, ticket.number, ticket.number)
    pipe.zadd(key, {_fold(entry): ticket.number})


class TitleIndex(RedisStoreBase):
    def search(self, tenant: str, text: str, before: int | None) -> Iterator[list[str]]:
        """Yield batches of the tickets that have every word of `text`, the newest first."""
        key, words = keys.TenantKeys(tenant).titles, [b" ", *_fold(text).split()]
        top = "+inf" if before is None else f"({before}"
        while entries := self._client.zrevrangebyscore(key, top, "-inf", start=0, num=_BATCH):
            top = f"({_get_id(entries[-1]).removeprefix('T-')}"
            for word in reversed(words):
                entries = [entry for entry in entries if word in entry]
            yield list(map(_get_id, entries))

    def list_missing(self, tenant: str) -> list[str]:
        """List the tickets that a release without this index has stored."""
        own, reads = keys.TenantKeys(tenant), self._client.pipeline()
        indexed, *counts = reads.zcard(own.titles).zcard(own.open).zcard(own.finished).execute()
        if indexed >= sum(counts):
            return []
        known = set(map(_get_id, self._client.zrange(own.titles, 0, -1)))
        stored = (
            name for key in (own.open, own.finished) for name in self._client.zrange(key, 0, -1)
        )
        return [name for name in map(bytes.decode, stored) if name not in known]

    def add(self, tickets: Sequence[Ticket]) -> None:
        def writes(pipe: Pipeline) -> None:
            for ticket in tickets:
                index_title(pipe, ticket)

        self._connection.write(writes)


def _get_id(entry: bytes) -> str:
    return entry.partition(b" ")[0].decode().upper()
