"""Tickets, their leases and their decisions. `Tickets.commit` is the only write path."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.errors import BadInput, LeaseLost
from harness.records.events import Decided, Event
from harness.records.ticket import Decision, Ticket
from harness.store import keys
from harness.store.client import Client, Pipeline, seconds, transact
from harness.store.journal import Journal
from harness.store.schedule import Schedule
from harness.text import one_line


@dataclass(frozen=True)
class Lease:
    tenant: str
    ticket: str
    fence: int

    @property
    def key(self) -> str:
        return keys.TenantKeys(self.tenant).lease(self.ticket, self.fence)


class Tickets:
    def __init__(self, client: Client, schedule: Schedule, journal: Journal) -> None:
        self._client, self._schedule, self._journal = client, schedule, journal

    def next_id(self) -> str:
        return f"T-{self._client.incr(keys.TICKET_COUNTER)}"

    def commit(
        self,
        ticket: Ticket,
        event: Event,
        decide: Callable[[Ticket], Ticket],
        *,
        actor: str,
        lease_seconds: float,
        lease: Lease | None = None,
    ) -> Ticket:
        """Store `decide(the current record)`, its journal entry and its next job, or nothing.

        `ticket` only says which record is meant, unless it is not stored yet. With `lease`, the
        write is refused once that attempt has been superseded or has let its lease run out.
        """
        own = keys.TenantKeys(ticket.tenant)
        key = own.ticket(ticket.id)
        watched = [key, lease.key] if lease else [key]

        def body(pipe: Pipeline) -> Ticket:
            pipe.watch(*watched)
            reads = self._client.pipeline(transaction=False)
            (stored, *held), clock = reads.mget(watched).time().execute()
            if lease and held == [None]:
                raise LeaseLost(f"Attempt {lease.fence} of {ticket.id} no longer holds its lease.")
            now = seconds(clock)
            old = Ticket.model_validate_json(stored) if stored else ticket.but(created=now)
            new = decide(old).but(version=old.version + 1, updated=now)
            moves = self._schedule.plan(pipe, old, new, now)

            pipe.multi()
            pipe.set(key, new.model_dump_json())
            self._index(pipe, own, new, first=not stored)
            self._pass_lease(pipe, own, old, new, lease_seconds)
            self._journal.append(pipe, new, event, actor)
            if isinstance(event, Decided):
                pipe.rpush(own.decisions(new.id), event.decision.model_dump_json())
            self._schedule.write(pipe, moves)
            return new

        return transact(self._client, body)

    @staticmethod
    def _index(pipe: Pipeline, own: keys.TenantKeys, ticket: Ticket, *, first: bool) -> None:
        if first:
            pipe.hset(keys.OWNERS, ticket.id, ticket.tenant)
            pipe.zadd(own.open, {ticket.id: ticket.number})
        if ticket.finished:
            pipe.zrem(own.open, ticket.id)
            pipe.zadd(own.finished, {ticket.id: ticket.updated})

    @staticmethod
    def _pass_lease(
        pipe: Pipeline, own: keys.TenantKeys, old: Ticket, new: Ticket, lease_seconds: float
    ) -> None:
        before, after = (t.work if t.work and t.work.worker else None for t in (old, new))
        if before and before != after:
            pipe.delete(own.lease(old.id, before.fence))
        if after and before != after:
            pipe.set(own.lease(new.id, after.fence), after.worker, px=int(lease_seconds * 1000))

    def renew(self, lease: Lease, lease_seconds: float) -> bool:
        """False once the lease has run out or was taken away. It never comes back."""
        return bool(self._client.pexpire(lease.key, int(lease_seconds * 1000)))

    def holds(self, lease: Lease) -> bool:
        return bool(self._client.exists(lease.key))

    def exists(self, ticket_id: str) -> bool:
        return bool(self._client.hexists(keys.OWNERS, ticket_id))

    def get(self, ticket_id: str) -> Ticket:
        name = f"T-{one_line(ticket_id, 40).upper().removeprefix('T-')}"
        tenant = self._client.hget(keys.OWNERS, name)
        if tenant is None:
            raise BadInput(f"There is no ticket {one_line(ticket_id, 40)}. See `openflows status`.")
        return self.several(tenant.decode(), [name])[0]

    def several(self, tenant: str, ids: Iterable[str]) -> list[Ticket]:
        names = list(map(keys.TenantKeys(tenant).ticket, ids))
        return list(map(Ticket.model_validate_json, self._client.mget(names))) if names else []

    def open(self, tenant: str) -> list[Ticket]:
        ids = self._client.zrange(keys.TenantKeys(tenant).open, 0, -1)
        return self.several(tenant, map(bytes.decode, ids))

    def finished(self, tenant: str, latest: int) -> list[Ticket]:
        ids = self._client.zrange(keys.TenantKeys(tenant).finished, -latest, -1)
        return self.several(tenant, map(bytes.decode, ids))

    def decisions(self, ticket: Ticket) -> list[Decision]:
        stored = self._client.lrange(keys.TenantKeys(ticket.tenant).decisions(ticket.id), 0, -1)
        return list(map(Decision.model_validate_json, stored))
