"""The stored schedule: ready steps, slots and pools. A step becomes an RQ job by taking a slot."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field

from harness.base.errors import NotAllowedError
from harness.store import keys
from harness.store.connection import Pipeline, RedisConnection, RedisStoreBase, to_seconds
from harness.store.queues import JobQueues
from harness.tickets.admission import (
    AccountHold,
    ScheduledStep,
    WorkerPool,
    admit,
    find_file_conflicts,
)
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import QUEUED, Ticket


class FilesLockedError(NotAllowedError):
    """A running step asked for files that another ticket holds, or waits for."""


@dataclass(frozen=True)
class ScheduleUpdate:
    leaving: str = ""  # the ticket whose earlier step is over
    arriving: ScheduledStep | None = None
    admitted: tuple[ScheduledStep, ...] = ()
    locking: ScheduledStep | None = None  # a running step that has locked more files


@dataclass(frozen=True)
class SchedulerState:
    ready: dict[str, ScheduledStep]
    slots: dict[str, ScheduledStep]
    pools: dict[str, WorkerPool]
    served: dict[str, float]
    paused: bool
    now: float
    holds: dict[str, AccountHold] = field(default_factory=dict)

    def admissible(self, now: float) -> tuple[ScheduledStep, ...]:
        if self.paused:
            return ()
        pools = (pool.without_held_roles(self.holds) for pool in self.pools.values())
        return tuple(admit(self.ready.values(), self.slots.values(), pools, now, self.served))

    @property
    def live_pools(self) -> list[WorkerPool]:
        return [pool for pool in self.pools.values() if pool.alive_until > self.now]

    def find_file_conflicts(self) -> dict[str, str]:
        return find_file_conflicts(self.ready.values(), self.slots.values(), self.live_pools)

    def find_hold(self, ticket: str) -> AccountHold | None:
        """The refused account that keeps this ticket's step from every worker."""
        if not (self.holds and (step := self.ready.get(ticket))):
            return None
        if pools := [pool for pool in self.live_pools if pool.accepts(step)]:
            holds = [pool.find_hold(step.role, self.holds) for pool in pools]
            return holds[0] if all(holds) else None
        return next((hold for hold in self.holds.values() if hold.role == step.role), None)

    def is_stopped(self, tickets: Collection[str]) -> bool:
        """Whether none of the tickets runs, and none will until `openflows resume`."""
        if not self.slots.keys().isdisjoint(tickets):
            return False
        free = {name for name in self.ready.keys() & tickets if not self.find_hold(name)}
        is_held = bool(self.holds) and free <= self.find_file_conflicts().keys()
        return self.paused or is_held

    def is_served(self, ticket: str) -> bool:
        """Whether some live pool will take this ticket's step."""
        step = self.slots.get(ticket) or self.ready.get(ticket)
        return step is not None and any(pool.accepts(step) for pool in self.live_pools)


class Scheduler(RedisStoreBase):
    def __init__(self, connection: RedisConnection, queues: JobQueues) -> None:
        super().__init__(connection)
        self._queues = queues

    def snapshot(self) -> SchedulerState:
        """Read without MULTI, which a full Redis refuses. In this order, no admission is missed."""
        reads = self._client.pipeline(transaction=False)
        reads.hvals(keys.READY).hvals(keys.SLOTS).hvals(keys.POOLS).hgetall(keys.SERVED)
        reads.hvals(keys.ACCOUNT_HOLDS).exists(keys.PAUSED).time()
        ready, slots, pools, served, holds, paused, clock = reads.execute()
        return SchedulerState(
            ready=_parse_steps(ready),
            slots=_parse_steps(slots),
            pools={pool.name: pool for pool in map(WorkerPool.model_validate_json, pools)},
            served={tenant.decode(): float(at) for tenant, at in served.items()},
            paused=bool(paused),
            now=to_seconds(clock),
            holds={hold.account: hold for hold in map(AccountHold.model_validate_json, holds)},
        )

    def _watch(self, pipe: Pipeline, *more_keys: str) -> SchedulerState:
        pipe.watch(keys.READY, keys.SLOTS, *more_keys)
        return self.snapshot()

    def plan(self, pipe: Pipeline, old: Ticket, new: Ticket, now: float) -> ScheduleUpdate:
        """The reading half of a ticket's transaction: what its change does to the schedule."""
        if (old.work and old.work.fence) == (new.work and new.work.fence):
            has_new_claims = _get_locked_files(new) not in ((), _get_locked_files(old))
            return ScheduleUpdate(locking=self._lock_files(pipe, new) if has_new_claims else None)
        snapshot = self._watch(pipe, keys.TENANTS)
        before = snapshot.ready.pop(old.id, None) or snapshot.slots.pop(old.id, None)
        arriving = None
        if work := new.work:
            if (tenant := pipe.hget(keys.TENANTS, new.tenant)) is None:
                raise NotAllowedError(f"The tenant `{new.tenant}` was removed.")
            # With no work a ticket leaves the schedule, and so unlocks its files.
            holds = bool(before and before.holds and old.claims == new.claims)
            arriving = snapshot.ready[new.id] = ScheduledStep(
                ticket=new.id,
                tenant=new.tenant,
                host=Tenant.model_validate_json(tenant).host,
                role=work.role,
                lock=work.lock,
                fence=work.fence,
                since=now + work.delay,
                opened=new.number,
                base=new.base,
                claims=new.claims if holds or work.exclusive else (),
                holds=holds,
                begun=new.state != QUEUED,
                lineage=new.ancestors,
                priority=new.priority,
            )
        return ScheduleUpdate(old.id, arriving, snapshot.admissible(max(now, snapshot.now)))

    def _lock_files(self, pipe: Pipeline, ticket: Ticket) -> ScheduledStep:
        """Lock the ticket's files for its running step, which cannot wait for them."""
        snapshot = self._watch(pipe)
        slot = snapshot.slots.pop(ticket.id)
        added = [glob for glob in ticket.claims if not (slot.holds and glob in slot.claims)]
        snapshot.ready[ticket.id] = slot._replace(claims=added, holds=False)
        if other := snapshot.find_file_conflicts().get(ticket.id):
            raise FilesLockedError(f"{other} is ahead of {ticket.id} for some of those files.")
        return slot._replace(claims=ticket.claims, holds=True)

    def write(self, pipe: Pipeline, plan: ScheduleUpdate) -> None:
        if plan.locking:
            pipe.hset(keys.SLOTS, plan.locking.ticket, json.dumps(plan.locking))
        if plan.leaving:
            pipe.hdel(keys.READY, plan.leaving)
            pipe.hdel(keys.SLOTS, plan.leaving)
        if plan.arriving and all(step.ticket != plan.leaving for step in plan.admitted):
            pipe.hset(keys.READY, plan.arriving.ticket, json.dumps(plan.arriving))
        for step in plan.admitted:
            if step.ticket != plan.leaving:
                pipe.hdel(keys.READY, step.ticket)
            pipe.hset(keys.SLOTS, step.ticket, json.dumps(step))
            pipe.hset(keys.SERVED, step.tenant, step.since)
            self._queues.enqueue(pipe, step)

    def admit(self) -> None:
        """Start the steps that became admissible after a delay, a new pool or a pause."""

        def body(pipe: Pipeline) -> None:
            snapshot = self._watch(pipe)
            pipe.multi()
            self.write(pipe, ScheduleUpdate(admitted=snapshot.admissible(snapshot.now)))

        self._connection.transact(body)

    def drop(self, step: ScheduledStep) -> None:
        """Remove an entry that no longer matches any ticket."""

        def body(pipe: Pipeline) -> None:
            snapshot = self._watch(pipe)
            pipe.multi()
            if step in (snapshot.ready.get(step.ticket), snapshot.slots.get(step.ticket)):
                self.write(pipe, ScheduleUpdate(leaving=step.ticket))

        self._connection.transact(body)

    def register_pool(self, pool: WorkerPool, for_seconds: float) -> None:
        until = self._connection.now() + for_seconds
        self._client.hset(keys.POOLS, pool.name, pool.replace(alive_until=until).model_dump_json())

    def unregister_pool(self, pool: str) -> None:
        self._connection.write(lambda pipe: pipe.hdel(keys.POOLS, pool))

    def set_paused(self, paused: bool) -> None:
        if paused:
            self._client.set(keys.PAUSED, 1)
        else:
            self._client.delete(keys.PAUSED)
            self.admit()


def _get_locked_files(ticket: Ticket) -> tuple[str, ...]:
    return ticket.claims if ticket.work and ticket.work.exclusive else ()


def _parse_steps(stored: list[bytes]) -> dict[str, ScheduledStep]:
    return {row[0]: ScheduledStep(*row) for row in json.loads(b"[" + b",".join(stored) + b"]")}
