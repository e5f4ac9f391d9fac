"""Money and time spent. Charging needs no lease: a superseded attempt's reply was paid for too."""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from harness.base import metrics
from harness.base.record import Record
from harness.store import keys
from harness.store.connection import Pipeline, RedisStoreBase
from harness.store.counters import add_samples
from harness.store.leases import Lease
from harness.tickets.measures import is_counted_change
from harness.tickets.ticket import PendingStep, Ticket

_MARK_SECONDS = 8 * 24 * 3600  # longer than anybody waits for Redis


class SpendTotals(NamedTuple):
    ticket: float
    tenant_today: float
    today: float  # by all tenants, since midnight UTC
    goal: float = 0.0  # by its goal and all that descend from that


class ChargedReply(NamedTuple):
    model: str  # that gave it
    tokens: Mapping[str, int]
    is_priced: bool = True
    is_estimated: bool = False


class StepUsage(Record):
    attempt: int
    step: str
    model: str = ""
    cost_usd: float = 0.0
    turns: int = 0  # replies from a model
    seconds: float = 0.0  # so far, if it runs; until it was last heard from, if its worker died
    answered_by: tuple[str, ...] = ()  # the models that really did, which may differ from `model`
    unpriced: tuple[str, ...] = ()  # those of them that were charged at the price of `*`
    estimated_usd: float = 0.0  # the part of the cost for which the provider gave no usable counts


class CostLedger(RedisStoreBase):
    def totals(self, ticket: Ticket) -> SpendTotals:
        [by_tenant] = self.by_day([utc_day(self._connection.now())])
        spent = self._client.hmget(keys.TenantKeys(ticket.tenant).spend, ticket.id, ticket.root)
        cost, by_goal = (float(usd or 0) for usd in spent)
        return SpendTotals(cost, by_tenant.get(ticket.tenant, 0), sum(by_tenant.values()), by_goal)

    def reserve(
        self, ticket: Ticket, lease: Lease, usd: float, has_room: Callable[[SpendTotals], bool]
    ) -> str | None:
        """Set `usd` aside for a call, if there is room once the calls under way are counted."""
        name = secrets.token_hex(8)

        def body(pipe: Pipeline) -> str | None:
            pipe.watch(keys.HOLDS)
            holds = {key: json.loads(row) for key, row in pipe.hgetall(keys.HOLDS).items()}
            leases = pipe.mget([row["lease"] for row in holds.values()]) if holds else []
            dead = [key for key, lease in zip(holds, leases, strict=True) if lease is None]
            live = [row for key, row in holds.items() if key not in (*dead, name.encode())]
            spent = self.totals(ticket)
            promised = SpendTotals(
                spent.ticket + sum(r["usd"] for r in live if r["ticket"] == ticket.id),
                spent.tenant_today + sum(r["usd"] for r in live if r["tenant"] == ticket.tenant),
                spent.today + sum(r["usd"] for r in live),
                spent.goal + sum(r["usd"] for r in live if r.get("root") == ticket.root),
            )
            pipe.multi()
            if dead:
                pipe.hdel(keys.HOLDS, *dead)
            if not has_room(promised):
                return None
            row = {"tenant": ticket.tenant, "ticket": ticket.id, "lease": lease.key, "usd": usd}
            pipe.hset(keys.HOLDS, name, json.dumps(row | {"root": ticket.root}))
            return name

        return self._connection.transact(body)

    def release(self, hold: str) -> None:
        self._client.hdel(keys.HOLDS, hold)

    def charge(
        self, ticket: Ticket, work: PendingStep, usd: float, reply: ChargedReply | None = None
    ) -> None:
        own, mark = keys.TenantKeys(ticket.tenant), keys.charge_marker(secrets.token_hex(8))
        samples = metrics.COST.sample(ticket.tenant, work.role, amount=usd)
        for kind, amount in reply.tokens.items() if reply else ():
            samples += metrics.TOKENS.sample(work.role, kind, amount=amount)

        def body(pipe: Pipeline) -> None:
            pipe.watch(mark, own.ticket(ticket.id))
            if pipe.exists(mark):
                return
            now = self._connection.now()
            hour = keys.hour_spend(int(now // 3600))
            is_late = is_counted_change(ticket) and pipe.zscore(own.finished, ticket.id) is not None
            pipe.multi()
            if is_late:  # the rest of its cost was counted as it ended
                add_samples(pipe, metrics.CHANGE_COST.sample(ticket.tenant, amount=usd))
            pipe.set(mark, 1, ex=_MARK_SECONDS)
            # A benchmark run has its own budget, so the change that started it is not charged.
            for name in (*([ticket.trial.run] if ticket.trial else ()), *ticket.lineage, ticket.id):
                pipe.hincrbyfloat(own.spend, name, usd)
            pipe.hincrbyfloat(keys.day_spend(utc_day(now)), ticket.tenant, usd)
            pipe.hincrbyfloat(hour, ticket.tenant, usd).expire(hour, 2 * 24 * 3600)
            add_samples(pipe, samples)
            usage, row = own.usage(ticket.id), f"{work.fence}:{work.step}"
            pipe.hincrbyfloat(usage, f"{row}:cost_usd", usd).hincrby(usage, f"{row}:turns", 1)
            if reply:
                pipe.hset(usage, f"{row}:answered_by:{reply.model}", 1)
                if not reply.is_priced:
                    pipe.hset(usage, f"{row}:unpriced:{reply.model}", 1)
                if reply.is_estimated:
                    pipe.hincrbyfloat(usage, f"{row}:estimated_usd", usd)

        self._connection.transact(body)
        self._client.delete(mark)

    def record_duration(self, ticket: Ticket, work: PendingStep, took: float) -> None:
        key = keys.TenantKeys(ticket.tenant).usage(ticket.id)
        calls = self._client.pipeline(transaction=False)
        calls.hset(key, f"{work.fence}:{work.step}:ended", self._connection.now())
        calls.hset(key, f"{work.fence}:{work.step}:seconds", round(took, 2))
        add_samples(calls, metrics.STEP_SECONDS.sample(work.step, amount=took))
        calls.execute()

    def record_progress(self, ticket: Ticket, work: PendingStep, took: float) -> None:
        """Store how long a step has run, in case it never gets to `record_duration`."""
        key = keys.TenantKeys(ticket.tenant).usage(ticket.id)
        self._client.hset(key, f"{work.fence}:{work.step}:seconds", round(took, 2))

    def record_model(self, ticket: Ticket, work: PendingStep, model: str) -> None:
        key = keys.TenantKeys(ticket.tenant).usage(ticket.id)
        self._client.hset(key, f"{work.fence}:{work.step}:model", model)

    def drop_unused_step(self, ticket: Ticket, work: PendingStep) -> None:
        """Forget a step that an attempt took on and did not begin, unless it was charged for."""
        key, row = keys.TenantKeys(ticket.tenant).usage(ticket.id), f"{work.fence}:{work.step}"
        if not self._client.hexists(key, f"{row}:turns"):
            self._client.hdel(key, *(f"{row}:{name}" for name in ("model", "seconds", "ended")))

    def by_step(self, tickets: Sequence[Ticket]) -> list[list[StepUsage]]:
        reads = self._client.pipeline(transaction=False)
        for ticket in tickets:
            reads.hgetall(keys.TenantKeys(ticket.tenant).usage(ticket.id))
        return list(map(_parse_usage, reads.execute()))

    def costs(self, tickets: Sequence[Ticket]) -> list[float]:
        """Each ticket's cost, including that of its descendants."""
        pipe = self._client.pipeline(transaction=False)
        for ticket in tickets:
            pipe.hget(keys.TenantKeys(ticket.tenant).spend, ticket.id)
        return [float(cost or 0) for cost in pipe.execute()]

    def by_day(self, days: Iterable[str]) -> list[dict[str, float]]:
        """Each tenant's dollars."""
        return self._spent(map(keys.day_spend, days))

    def by_hour(self, starts: Iterable[float]) -> list[dict[str, float]]:
        """The same, for hours of the last two days."""
        return self._spent(keys.hour_spend(int(start // 3600)) for start in starts)

    def _spent(self, tables: Iterable[str]) -> list[dict[str, float]]:
        reads = self._client.pipeline(transaction=False)
        for table in tables:
            reads.hgetall(table)
        rows = ({k.decode(): float(v) for k, v in row.items()} for row in reads.execute())
        return [{k: v for k, v in row.items() if self._connection.shows(k)} for row in rows]


def watch_own_cost(pipe: Pipeline, ticket: Ticket) -> float:
    """The cost of a ticket's own steps. The transaction starts again if it is charged meanwhile."""
    key = keys.TenantKeys(ticket.tenant).usage(ticket.id)
    pipe.watch(key)
    return sum(step.cost_usd for step in _parse_usage(pipe.hgetall(key)))


def _parse_usage(stored: Mapping[bytes, bytes]) -> list[StepUsage]:
    rows: dict[tuple[int, str], dict[str, Any]] = defaultdict(dict)
    for field, value in sorted(stored.items()):
        fence, step, measure, *model = field.decode().split(":", 3)
        row = rows[int(fence), step]
        row[measure] = [*row.get(measure, ()), *model] if model else value.decode()
    # One attempt may do two steps, such as `plan` and then `build`.
    order = sorted((n, float(row.pop("ended", "inf")), step) for (n, step), row in rows.items())
    return [StepUsage(attempt=n, step=step, **rows[n, step]) for n, _, step in order]


def utc_day(moment: float) -> str:
    """Budgets start again at midnight UTC."""
    return time.strftime("%Y-%m-%d", time.gmtime(moment))
