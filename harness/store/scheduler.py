"""The stored schedule: ready steps, slots and crews. A step becomes an RQ job by taking a slot."""

import json
from dataclasses import dataclass
from typing import Any

from harness.base.errors import NotAllowedError
from harness.store import keys
from harness.store.connection import Pipeline, RedisConnection, to_seconds, watch_and_read
from harness.store.queues import JobQueues
from harness.tickets.admission import ScheduledStep, WorkerPool, admit, find_file_conflicts
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import QUEUED, Ticket

_WATCHED = (keys.READY, keys.SLOTS)
_READS = (
    *(("HVALS", key) for key in (keys.READY, keys.SLOTS, keys.POOLS)),
    ("HGETALL", keys.SERVED),
    ("EXISTS", keys.PAUSED),
    ("TIME",),
)


@dataclass(frozen=True)
class SchedulePlan:
    leaving: str = ""  # the ticket whose earlier step is over
    arriving: ScheduledStep | None = None
    admitted: tuple[ScheduledStep, ...] = ()


@dataclass(frozen=True)
class SchedulerState:
    ready: dict[str, ScheduledStep]
    slots: dict[str, ScheduledStep]
    crews: dict[str, WorkerPool]
    served: dict[str, float]
    paused: bool
    now: float

    def admissible(self, now: float) -> tuple[ScheduledStep, ...]:
        if self.paused:
            return ()
        ready, slots, crews = self.ready.values(), self.slots.values(), self.crews.values()
        return tuple(admit(ready, slots, crews, now, self.served))

    @property
    def live_pools(self) -> list[WorkerPool]:
        return [crew for crew in self.crews.values() if crew.alive_until > self.now]

    def find_file_conflicts(self) -> dict[str, str]:
        return find_file_conflicts(self.ready.values(), self.slots.values(), self.live_pools)

    def is_served(self, ticket: str) -> bool:
        """Is some running process going to take this ticket's step?"""
        step = self.slots.get(ticket) or self.ready.get(ticket)
        return step is not None and any(crew.accepts(step) for crew in self.live_pools)


class Scheduler:
    def __init__(self, link: RedisConnection, queues: JobQueues) -> None:
        self._link, self._client, self._queues = link, link.client, queues

    def snapshot(self) -> SchedulerState:
        """With no MULTI, which a full Redis refuses. In this order, no admission is missed."""
        reads = self._client.pipeline(transaction=False)
        for command in _READS:
            reads.execute_command(*command)
        return _parse_state(*reads.execute())

    def plan(self, pipe: Pipeline, old: Ticket, new: Ticket, now: float) -> SchedulePlan:
        """The reading half of a ticket's transaction: what its change does to the schedule."""
        if (old.work and old.work.fence) == (new.work and new.work.fence):
            return SchedulePlan()
        watched, its_tenant = (*_WATCHED, keys.TENANTS), ("HGET", keys.TENANTS, new.tenant)
        tenant, *replies = watch_and_read(pipe, watched, its_tenant, *_READS)
        snapshot = _parse_state(*replies)
        before = snapshot.ready.pop(old.id, None) or snapshot.slots.pop(old.id, None)
        arriving = None
        if work := new.work:
            if tenant is None:
                raise NotAllowedError(f"The tenant `{new.tenant}` was removed.")
            # With no work a ticket leaves the schedule, and so lets go of its claims.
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
            )
        return SchedulePlan(old.id, arriving, snapshot.admissible(max(now, snapshot.now)))

    def write(self, pipe: Pipeline, moves: SchedulePlan) -> None:
        if moves.leaving:
            pipe.hdel(keys.READY, moves.leaving)
            pipe.hdel(keys.SLOTS, moves.leaving)
        if moves.arriving and all(step.ticket != moves.leaving for step in moves.admitted):
            pipe.hset(keys.READY, moves.arriving.ticket, json.dumps(moves.arriving))
        for step in moves.admitted:
            if step.ticket != moves.leaving:
                pipe.hdel(keys.READY, step.ticket)
            pipe.hset(keys.SLOTS, step.ticket, json.dumps(step))
            pipe.hset(keys.SERVED, step.tenant, step.since)
            self._queues.enqueue(pipe, step)

    def admit(self) -> None:
        """Start what no ticket's change has: after a delay, a new crew or a pause."""

        def body(pipe: Pipeline) -> None:
            snapshot = _parse_state(*watch_and_read(pipe, _WATCHED, *_READS))
            pipe.multi()
            self.write(pipe, SchedulePlan(admitted=snapshot.admissible(snapshot.now)))

        self._link.transact(body)

    def drop(self, step: ScheduledStep) -> None:
        """An entry that no ticket stands behind."""

        def body(pipe: Pipeline) -> None:
            snapshot = _parse_state(*watch_and_read(pipe, _WATCHED, *_READS))
            pipe.multi()
            if step in (snapshot.ready.get(step.ticket), snapshot.slots.get(step.ticket)):
                self.write(pipe, SchedulePlan(leaving=step.ticket))

        self._link.transact(body)

    def register_pool(self, crew: WorkerPool, for_seconds: float) -> None:
        until = to_seconds(self._client.time()) + for_seconds
        self._client.hset(keys.POOLS, crew.name, crew.replace(alive_until=until).model_dump_json())

    def unregister_pool(self, crew: str) -> None:
        self._link.write(lambda pipe: pipe.hdel(keys.POOLS, crew))

    def set_paused(self, paused: bool) -> None:
        if paused:
            self._client.set(keys.PAUSED, 1)
        else:
            self._client.delete(keys.PAUSED)
            self.admit()


def _parse_state(*replies: Any) -> SchedulerState:
    ready, slots, crews, served, paused, clock = replies
    return SchedulerState(
        ready=_parse_steps(ready),
        slots=_parse_steps(slots),
        crews={crew.name: crew for crew in map(WorkerPool.model_validate_json, crews)},
        served={tenant.decode(): float(at) for tenant, at in served.items()},
        paused=bool(paused),
        now=to_seconds(clock),
    )


def _parse_steps(stored: list[bytes]) -> dict[str, ScheduledStep]:
    return {row[0]: ScheduledStep(*row) for row in json.loads(b"[" + b",".join(stored) + b"]")}
