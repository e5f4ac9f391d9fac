"""A consistent snapshot of a tenant for `export`, read while the fleet goes on working."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import redis

from harness.store import archive, keys
from harness.store.connection import Pipeline, RedisClient, missing_error
from harness.store.host_sync import HostSyncState
from harness.store.journal import parse_journal_rows, read_log_time
from harness.store.shared import SharedStore
from harness.store.tenant_records import BenchmarkSuite, CronSchedule, SavedScript
from harness.tickets.ticket import Decision, Ticket


class _RawTicketData(NamedTuple):
    """What Redis answers to `_read_ticket`."""

    record: bytes | None
    decisions: list[bytes]
    cost: bytes | None
    usage: dict[bytes, bytes]
    talk: bytes | None
    log_length: int
    blobs: set[bytes]


def _read_ticket(pipe: Pipeline, own: keys.TenantKeys, name: str) -> None:
    pipe.get(own.ticket(name))
    pipe.lrange(own.decisions(name), 0, -1)
    pipe.hget(own.spend, name)
    pipe.hgetall(own.usage(name))
    pipe.hget(own.host_sync, name)
    pipe.xlen(own.log(name))
    pipe.smembers(own.blobs(name))


class _RawTenantData(NamedTuple):
    """What Redis answers to `_read_tenant`."""

    open: list[bytes]
    finished: list[bytes]
    last_event: list[Any]
    origins: dict[bytes, bytes]
    scripts: list[bytes]
    recurrences: list[bytes]
    suites: list[bytes]


_Replies = tuple[_RawTenantData, dict[str, _RawTicketData], dict[str, float]]  # and spend by day


def _read_tenant(pipe: Pipeline, own: keys.TenantKeys) -> None:
    pipe.zrange(own.open, 0, -1)
    pipe.zrange(own.finished, 0, -1)
    pipe.xrevrange(own.journal, count=1)
    pipe.hgetall(own.idempotency)
    pipe.hvals(own.scripts)
    pipe.hvals(own.schedules)
    pipe.hvals(own.suites)


class TenantSnapshot:
    """All that can change is read in one transaction.

    Journals and logs are large, and only grow. So they are read later, as far as they went then.
    """

    def __init__(self, store: SharedStore, name: str) -> None:
        tenant = store.tenants.get(name)
        self._client, self._own = store.connection.client, keys.TenantKeys(tenant.name)
        replies, self._stored, spend = self._read_until_complete()
        self.last_event = replies.last_event
        records = {name: stored.record for name, stored in self._stored.items() if stored.record}
        self.tickets = {name: Ticket.model_validate_json(text) for name, text in records.items()}
        if lost := self._stored.keys() - self.tickets.keys():
            raise missing_error(min(lost))
        origins = _decode_hash(replies.origins)
        unfiled = archive.list_links(self.tickets.values(), origins) - self.tickets.keys()
        self.manifest = archive.ArchiveManifest(
            version=archive.ARCHIVE_VERSION,
            tenant=tenant,
            tickets=tuple(sorted(self.tickets, key=ticket_number)),
            unfiled=tuple(sorted(unfiled, key=ticket_number)),
            origins=origins,
            spend=spend,
            scripts=tuple(map(SavedScript.model_validate_json, sorted(replies.scripts))),
            recurrences=tuple(map(CronSchedule.model_validate_json, sorted(replies.recurrences))),
            suites=tuple(map(BenchmarkSuite.model_validate_json, sorted(replies.suites))),
        )

    def read_ticket(self, name: str) -> archive.ArchivedTicket:
        own, ticket, stored = self._own, self.tickets[name], self._stored[name]
        journal = self._client.xrange(own.history(name), count=ticket.version)
        length = stored.log_length
        log = self._client.xrange(own.log(name), count=length) if length else []
        return archive.ArchivedTicket(
            ticket=ticket,
            journal=tuple(parse_journal_rows(journal)),
            decisions=tuple(map(Decision.model_validate_json, stored.decisions)),
            cost_usd=float(stored.cost or 0),
            usage=_decode_hash(stored.usage),
            talk=HostSyncState.model_validate_json(stored.talk) if stored.talk else None,
            log=tuple(
                archive.ArchivedLogChunk.model_validate(
                    {**_decode_hash(row), "at": read_log_time(at, row)}
                )
                for at, row in log
            ),
            blobs=tuple(sorted(map(bytes.decode, stored.blobs))),
        )

    def _read_until_complete(self) -> _Replies:
        """A transaction names its keys beforehand, and a ticket may be filed in between.

        So each try also asks for more of the numbers that are about to be given out.
        """
        client, own, margin = self._client, self._own, 16
        days = sorted(map(bytes.decode, client.scan_iter(keys.day_spend("*"), count=10_000)))
        while True:
            known = {*client.zrange(own.open, 0, -1), *client.zrange(own.finished, 0, -1)}
            last = int(client.get(keys.TICKET_COUNTER) or 0)
            likely = (f"T-{number}" for number in range(max(last - margin, 1), last + margin))
            tenant, tickets, spend = self._read({*map(bytes.decode, known), *likely}, days)
            names = {*map(bytes.decode, tenant.open), *map(bytes.decode, tenant.finished)}
            if names <= tickets.keys():
                return tenant, {name: tickets[name] for name in names}, spend
            margin *= 2

    def _read(self, names: Iterable[str], days: list[str]) -> _Replies:
        own, names = self._own, list(names)

        def reads(pipe: Pipeline) -> None:
            _read_tenant(pipe, own)
            for name in names:
                _read_ticket(pipe, own, name)
            for day in days:
                pipe.hget(day, own.tenant)

        replies = iter(_read_atomically(self._client, reads))
        tenant = _RawTenantData._make(next(replies) for _ in _RawTenantData._fields)
        tickets = {
            name: _RawTicketData._make(next(replies) for _ in _RawTicketData._fields)
            for name in names
        }
        by_day = zip(days, replies, strict=True)
        return tenant, tickets, {key.rpartition(":")[2]: float(usd) for key, usd in by_day if usd}


def _read_atomically(client: RedisClient, reads: Callable[[Pipeline], None]) -> list[Any]:
    try:
        reads(pipe := client.pipeline())
        return list(pipe.execute())
    except redis.OutOfMemoryError:  # it refuses every transaction, so no ticket can change either
        reads(pipe := client.pipeline(transaction=False))
        return list(pipe.execute())


def ticket_number(ticket: str) -> int:
    return int(ticket.removeprefix("T-"))


def _decode_hash(stored: dict[bytes, bytes]) -> dict[str, str]:
    return {key.decode(): value.decode() for key, value in sorted(stored.items())}
