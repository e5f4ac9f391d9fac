"""Two streams of each ticket: its journal, with an entry for each event, and its attempts' log."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from harness.base.text import one_line
from harness.store import keys
from harness.store.connection import Pipeline, RedisClient, RedisStoreBase
from harness.tickets.events import Event, JournalEntry
from harness.tickets.ticket import Ticket, TicketReason

MAX_TENANT_ENTRIES = 10_000  # a ticket's own journal is never cut

JournalCursor = dict[str, str]  # stream -> the last entry read


class JournalStore(RedisStoreBase):
    def append(
        self, pipe: Pipeline, ticket: Ticket, event: Event, actor: str, attempt: int
    ) -> None:
        # A reason that outlasts a step's start has been recorded already.
        why = TicketReason("") if ticket.work and ticket.work.worker else ticket.why
        shows_reason = ticket.suspended or (ticket.work and not ticket.work.delay)
        stopped = f" ({why.text})" if shows_reason and why.text else ""
        postable = {"public_reason": why.public} if why.public else {}
        entry = JournalEntry(
            at=ticket.updated,
            tenant=ticket.tenant,
            ticket=ticket.id,
            attempt=attempt,
            kind=event.kind,
            actor=actor,
            state=ticket.state,
            round=ticket.round,
            text=one_line(f"{event}{stopped}", 400),
            data=event.model_dump(mode="json") | postable,
        )
        own, fields = keys.TenantKeys(ticket.tenant), {"entry": entry.model_dump_json()}
        pipe.xadd(own.history(ticket.id), fields)
        pipe.xadd(own.journal, fields, maxlen=MAX_TENANT_ENTRIES)

    def read(self, ticket: Ticket) -> list[JournalEntry]:
        key = keys.TenantKeys(ticket.tenant).history(ticket.id)
        return parse_journal_rows(self._client.xrange(key))

    def has_entry(self, ticket: Ticket, event: Event) -> bool:
        """Whether this event, at this exact time, gave the ticket its version."""
        entries = self.read(ticket)[ticket.version - 1 : ticket.version]
        return [(entry.at, entry.kind) for entry in entries] == [(ticket.updated, event.kind)]

    def latest(self, tenants: Iterable[str], most: int) -> list[JournalEntry]:
        streams = (keys.TenantKeys(tenant).journal for tenant in tenants)
        rows = [row for s in streams for row in reversed(self._client.xrevrange(s, count=most))]
        return sorted(parse_journal_rows(rows), key=lambda entry: entry.at)[-most:]

    def follow(
        self, tenants: Iterable[str], cursor: JournalCursor, start: float, wait: float
    ) -> list[JournalEntry]:
        """Entries since `cursor`, which is advanced, or else since `start`. Waits for the first."""
        for tenant in tenants:
            cursor.setdefault(keys.TenantKeys(tenant).journal, f"{int(start * 1000) - 1}-0")
        # With no tenant there is nothing to read, but the caller still counts on the wait.
        streams = cursor or {keys.TenantKeys("").journal: "$"}
        entries = []
        for stream, rows in read_streams(self._client, streams, wait).items():
            cursor[stream] = rows[-1][0].decode()
            entries += parse_journal_rows(rows)
        return sorted(entries, key=lambda entry: entry.at)


def read_streams(client: RedisClient, after: JournalCursor, wait: float) -> dict[str, list[Any]]:
    reply = client.xread(after, count=1000, block=int(wait * 1000) or None)
    return {stream.decode(): rows for stream, rows in reply or ()}


def parse_journal_rows(rows: Iterable[Any]) -> list[JournalEntry]:
    return [JournalEntry.model_validate_json(fields[b"entry"]) for _, fields in rows]


class LogChunk(NamedTuple):
    position: str
    fence: int
    step: str
    text: str
    at: float  # 0 if it came in an export of an earlier release


class LogStore(RedisStoreBase):
    def append(self, ticket: Ticket, fence: int, step: str, text: str) -> None:
        self._connection.write(lambda pipe: add_log_chunk(pipe, ticket, fence, step, text))

    def read(self, ticket: Ticket, after: str = "0-0", wait: float = 0) -> list[LogChunk]:
        """Read a batch of the chunks after the position `after`. Empty at the end."""
        key = keys.TenantKeys(ticket.tenant).log(ticket.id)
        return [
            LogChunk(
                at.decode(),
                int(row[b"fence"]),
                row[b"step"].decode(),
                row[b"text"].decode(),
                read_log_time(at, row),
            )
            for at, row in read_streams(self._client, {key: after}, wait).get(key, [])
        ]


def read_log_time(position: bytes, row: Mapping[bytes, bytes]) -> float:
    """A position begins with the time in milliseconds. An imported chunk brings its own time."""
    return float(row[b"at"]) if b"at" in row else int(position.partition(b"-")[0]) / 1000


def add_log_chunk(
    pipe: Pipeline, ticket: Ticket, fence: int, step: str, text: str, at: float | None = None
) -> None:
    own, time = keys.TenantKeys(ticket.tenant), {} if at is None else {"at": at}
    pipe.xadd(own.log(ticket.id), {"fence": fence, "step": step, "text": text, **time})
    pipe.hincrby(keys.SIZES, own.size_field(ticket.id), len(text.encode()))
