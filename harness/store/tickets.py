"""Tickets and their decisions. `TicketStore.commit` is the only write path."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from pydantic import ValidationError

from harness.base import metrics
from harness.base.errors import LeaseLost, NotAllowedError, NotFoundError
from harness.base.text import one_line
from harness.store import keys
from harness.store.checkpoints import remove_checkpoint, watch_carried
from harness.store.connection import Pipeline, RedisConnection, RedisStoreBase, missing_error
from harness.store.counters import add_samples, sample_event
from harness.store.journal import JournalStore
from harness.store.leases import Lease, update_lease
from harness.store.ledger import watch_own_cost
from harness.store.scheduler import Scheduler
from harness.store.titles import index_title
from harness.tickets.change_events import ContractApproved
from harness.tickets.events import Decided, Event
from harness.tickets.measures import is_counted_change, is_delivery
from harness.tickets.ticket import Decision, Ticket

Skipped = list[str] | None  # with a list, a record that cannot be read is named there and left out


class TicketStore(RedisStoreBase):
    def __init__(self, connection: RedisConnection, scheduler: Scheduler) -> None:
        super().__init__(connection)
        self._scheduler, self._journal = scheduler, JournalStore(connection)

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
        lapsed: Lease | None = None,
    ) -> Ticket:
        """Store `decide(the current record)`, its journal entry and its next job, or nothing.

        `ticket` only says which record is meant, unless it is not stored yet. The write is refused
        if the attempt with `lease` has been superseded, or if the one with `lapsed` is still alive.
        """
        own = keys.TenantKeys(ticket.tenant)
        key = own.ticket(ticket.id)
        watched = [key, *([lease.key] if lease else [lapsed.heartbeat_key] if lapsed else [])]
        sent: list[Ticket] = []

        def body(pipe: Pipeline) -> Ticket:
            pipe.watch(*watched)
            (stored, *held), now = pipe.mget(watched), self._connection.now()
            old = Ticket.model_validate_json(stored) if stored else ticket.replace(created=now)
            for earlier in sent if stored else ():
                if earlier.version <= old.version and self._journal.has_entry(earlier, event):
                    return earlier  # only the reply was lost
            if lease and held == [None]:
                raise LeaseLost(f"Attempt {lease.fence} of {ticket.id} no longer holds its lease.")
            if lapsed and held != [None]:
                raise NotAllowedError(f"Attempt {lapsed.fence} of {ticket.id} is alive after all.")
            if ticket.version and not stored:
                raise missing_error(ticket.id)
            new = decide(old).replace(version=old.version + 1, updated=now)
            plan = self._scheduler.plan(pipe, old, new, now)
            carried = watch_carried(pipe, new) if new.finished else None
            ending = self._sample_ending(pipe, new) if new.finished else []

            pipe.multi()
            remove_checkpoint(pipe, new, carried)
            pipe.set(key, new.model_dump_json())
            if old.finished:
                pipe.zrem(own.ended(old.state), old.id)
            if not stored or new.finished:
                index_ticket(pipe, new)
            update_lease(pipe, old, new, lease_seconds)
            self._journal.append(pipe, new, event, actor, old.work.fence if old.work else 0)
            add_samples(pipe, sample_event(old, event, new) + ending)
            if isinstance(event, Decided | ContractApproved):
                decision = event.decision.replace(question=old.reason, at=now, round=old.round)
                pipe.rpush(own.decisions(new.id), decision.model_dump_json())
            self._scheduler.write(pipe, plan)
            sent.append(new)
            return new

        return self._connection.transact(body)

    def _sample_ending(self, pipe: Pipeline, ticket: Ticket) -> metrics.MetricSamples:
        """What a ticket's end does to the cost of a merge."""
        tenant = ticket.tenant
        if is_counted_change(ticket):
            return metrics.CHANGE_COST.sample(tenant, amount=watch_own_cost(pipe, ticket))
        if not is_delivery(ticket) or ticket.state == "merged":
            return []
        goals = self.get_many(tenant, [ticket.root], skipped=[])
        names = [name for goal in goals for name in goal.children]
        changes = filter(is_counted_change, self.get_many(tenant, names, skipped=[]))
        return metrics.UNDELIVERED.sample(tenant, amount=sum(c.state == "merged" for c in changes))

    def exists(self, ticket_id: str) -> bool:
        return bool(self._client.hexists(keys.OWNERS, ticket_id))

    def get(self, ticket_id: str) -> Ticket:
        given = one_line(ticket_id, 40)
        name = f"T-{given.upper().removeprefix('T-')}"
        tenant = self._client.hget(keys.OWNERS, name)
        if tenant is None or not self._connection.shows(tenant.decode()):
            raise NotFoundError(f"There is no ticket {given}. See `openflows status`.")
        return self.get_in_tenant(tenant.decode(), name)

    def get_in_tenant(self, tenant: str, ticket_id: str) -> Ticket:
        if found := self.get_many(tenant, [ticket_id]):
            return found[0]
        raise missing_error(ticket_id)

    def get_many(self, tenant: str, ids: Iterable[str], skipped: Skipped = None) -> list[Ticket]:
        names, found = list(ids), []
        records = self._client.mget([*map(keys.TenantKeys(tenant).ticket, names)]) if names else ()
        for name, stored in zip(names, records, strict=True):
            try:
                found += [Ticket.model_validate_json(stored)] if stored else []
            except ValidationError:
                if skipped is None:
                    raise
                skipped.append(name)
        return found

    def with_descendants(self, tickets: Sequence[Ticket]) -> list[Ticket]:
        """These tickets and all their descendants, in order of number."""
        found, level = {ticket.id: ticket for ticket in tickets}, tickets
        while level := [
            child
            for parent in level
            for child in self.get_many(parent.tenant, parent.children)
            if child.id not in found
        ]:
            found |= {child.id: child for child in level}
        return sorted(found.values(), key=lambda ticket: ticket.number)

    def have_finished(self, tenant: str, ids: Sequence[str]) -> bool:
        return not ids or all(self._client.zmscore(keys.TenantKeys(tenant).finished, list(ids)))

    def open(self, tenant: str, skipped: Skipped = None) -> list[Ticket]:
        ids = self._client.zrange(keys.TenantKeys(tenant).open, 0, -1)
        return self.get_many(tenant, map(bytes.decode, ids), skipped)

    def finished(self, tenant: str, latest: int, skipped: Skipped = None) -> list[Ticket]:
        ids = self._client.zrange(keys.TenantKeys(tenant).finished, -latest, -1)
        return self.get_many(tenant, map(bytes.decode, ids), skipped)

    def finished_between(self, tenant: str, after: float, until: float) -> list[str]:
        found = self._client.zrangebyscore(keys.TenantKeys(tenant).finished, f"({after}", until)
        return list(map(bytes.decode, found))

    def select_ended(self, tenant: str, state: str, ids: Sequence[str]) -> list[str]:
        times = self._client.zmscore(keys.TenantKeys(tenant).ended(state), list(ids)) if ids else ()
        return [name for name, at in zip(ids, times, strict=True) if at is not None]

    def ended_since(self, tenant: str, state: str, since: float) -> list[Ticket]:
        ids = self._client.zrangebyscore(keys.TenantKeys(tenant).ended(state), since, "+inf")
        return self.get_many(tenant, map(bytes.decode, ids))

    def count_ended(self, tenant: str, state: str, starts: Sequence[float]) -> list[int]:
        """Count the tickets that ended in each period. The last runs until now."""
        reads, key = self._client.pipeline(transaction=False), keys.TenantKeys(tenant).ended(state)
        for start, end in pairwise([*starts, math.inf]):
            reads.zcount(key, start, f"({end}")
        return list(reads.execute())

    def decisions(self, ticket: Ticket) -> list[Decision]:
        stored = self._client.lrange(keys.TenantKeys(ticket.tenant).decisions(ticket.id), 0, -1)
        return list(map(Decision.model_validate_json, stored))


def index_ticket(pipe: Pipeline, ticket: Ticket) -> None:
    own = keys.TenantKeys(ticket.tenant)
    pipe.hset(keys.OWNERS, ticket.id, ticket.tenant)
    index_title(pipe, ticket)
    if ticket.finished:
        pipe.zrem(own.open, ticket.id)
        pipe.zadd(own.finished, {ticket.id: ticket.updated})
        if not ticket.trial:  # a benchmark's merges do not count as throughput, and notify nobody
            pipe.zadd(own.ended(ticket.state), {ticket.id: ticket.updated})
    else:
        pipe.zrem(own.finished, ticket.id)
        pipe.zadd(own.open, {ticket.id: ticket.number})
