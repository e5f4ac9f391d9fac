"""The stored schedule: ready steps, slots and crews. A step becomes an RQ job by taking a slot."""

import json
from dataclasses import dataclass
from typing import Any

from harness.errors import Refusal
from harness.lifecycle.admission import Crew, Due, admit, in_line
from harness.records.tenant import Tenant
from harness.records.ticket import QUEUED, Ticket
from harness.store import keys
from harness.store.client import Link, Pipeline, seconds, watch_and_read
from harness.store.queues import Queues

_WATCHED = (keys.READY, keys.SLOTS)
_READS = (
    *(("HVALS", key) for key in (keys.READY, keys.SLOTS, keys.CREWS)),
    ("HGETALL", keys.SERVED),
    ("EXISTS", keys.PAUSED),
    ("TIME",),
)


@dataclass(frozen=True)
class Moves:
    leaving: str = ""  # the ticket whose earlier step is over
    arriving: Due | None = None
    admitted: tuple[Due, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    ready: dict[str, Due]
    slots: dict[str, Due]
    crews: dict[str, Crew]
    served: dict[str, float]
    paused: bool
    now: float

    def admissible(self, now: float) -> tuple[Due, ...]:
        if self.paused:
            return ()
        ready, slots, crews = self.ready.values(), self.slots.values(), self.crews.values()
        return tuple(admit(ready, slots, crews, now, self.served))

    @property
    def live(self) -> list[Crew]:
        return [crew for crew in self.crews.values() if crew.alive_until > self.now]

    def in_line(self) -> dict[str, str]:
        return in_line(self.ready.values(), self.slots.values(), self.live)

    def is_served(self, ticket: str) -> bool:
        """Is some running process going to take this ticket's step?"""
        step = self.slots.get(ticket) or self.ready.get(ticket)
        return step is not None and any(crew.takes(step) for crew in self.live)


class Schedule:
    def __init__(self, link: Link, queues: Queues) -> None:
        self._link, self._client, self._queues = link, link.client, queues

    def snapshot(self) -> Snapshot:
        """With no MULTI, which a full Redis refuses. In this order, no admission is missed."""
        reads = self._client.pipeline(transaction=False)
        for command in _READS:
            reads.execute_command(*command)
        return _snapshot(*reads.execute())

    def plan(self, pipe: Pipeline, old: Ticket, new: Ticket, now: float) -> Moves:
        """The reading half of a ticket's transaction: what its change does to the schedule."""
        if (old.work and old.work.fence) == (new.work and new.work.fence):
            return Moves()
        watched, its_tenant = (*_WATCHED, keys.TENANTS), ("HGET", keys.TENANTS, new.tenant)
        tenant, *replies = watch_and_read(pipe, watched, its_tenant, *_READS)
        snapshot = _snapshot(*replies)
        before = snapshot.ready.pop(old.id, None) or snapshot.slots.pop(old.id, None)
        arriving = None
        if work := new.work:
            if tenant is None:
                raise Refusal(f"The tenant `{new.tenant}` was removed.")
            # With no work a ticket leaves the schedule, and so lets go of its claims.
            holds = bool(before and before.holds and old.claims == new.claims)
            arriving = snapshot.ready[new.id] = Due(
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
        return Moves(old.id, arriving, snapshot.admissible(max(now, snapshot.now)))

    def write(self, pipe: Pipeline, moves: Moves) -> None:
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
            snapshot = _snapshot(*watch_and_read(pipe, _WATCHED, *_READS))
            pipe.multi()
            self.write(pipe, Moves(admitted=snapshot.admissible(snapshot.now)))

        self._link.transact(body)

    def drop(self, step: Due) -> None:
        """An entry that no ticket stands behind."""

        def body(pipe: Pipeline) -> None:
            snapshot = _snapshot(*watch_and_read(pipe, _WATCHED, *_READS))
            pipe.multi()
            if step in (snapshot.ready.get(step.ticket), snapshot.slots.get(step.ticket)):
                self.write(pipe, Moves(leaving=step.ticket))

        self._link.transact(body)

    def announce(self, crew: Crew, for_seconds: float) -> None:
        until = seconds(self._client.time()) + for_seconds
        self._client.hset(keys.CREWS, crew.name, crew.but(alive_until=until).model_dump_json())

    def withdraw(self, crew: str) -> None:
        self._link.write(lambda pipe: pipe.hdel(keys.CREWS, crew))

    def set_paused(self, paused: bool) -> None:
        if paused:
            self._client.set(keys.PAUSED, 1)
        else:
            self._client.delete(keys.PAUSED)
            self.admit()


def _snapshot(*replies: Any) -> Snapshot:
    ready, slots, crews, served, paused, clock = replies
    return Snapshot(
        ready=_steps(ready),
        slots=_steps(slots),
        crews={crew.name: crew for crew in map(Crew.model_validate_json, crews)},
        served={tenant.decode(): float(at) for tenant, at in served.items()},
        paused=bool(paused),
        now=seconds(clock),
    )


def _steps(stored: list[bytes]) -> dict[str, Due]:
    return {row[0]: Due(*row) for row in json.loads(b"[" + b",".join(stored) + b"]")}
