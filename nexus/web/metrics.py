"""`/metrics`. Every figure is read from the store, so each NEXUS reports the whole fleet.

A series that could be foreseen starts at zero, or else `increase()` would miss its first event.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from fastapi import APIRouter, Request, Response
from prometheus_client import Metric, core
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from harness.base import metrics
from harness.base.metrics import SUM, MetricSpec
from harness.runner.engine import Engine
from harness.store.leases import Lease
from harness.tickets.ticket import NEXUS_ROLE
from nexus.operations.requests import Actor
from nexus.views.fleet import FleetSnapshot
from nexus.web.metric_privacy import hide_names

Series = tuple[str, ...]
_NONE_YET = [""]  # to Prometheus, an empty label is no label


def build_router(engine: Engine) -> APIRouter:
    routes = APIRouter()

    @routes.get("/metrics")
    def scrape(request: Request) -> Response:
        text = generate_latest(FleetCollector(engine, request.state.actor))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes


class FleetCollector(Collector):
    def __init__(self, engine: Engine, actor: Actor | None) -> None:
        self._actor = actor
        self._store, self._catalog = engine.store, engine.catalog
        self._snapshot = FleetSnapshot(engine)
        self._tenants = [tenant.name for tenant in self._snapshot.tenants] or _NONE_YET
        self._agents = sorted(engine.registry.agents)

    def collect(self) -> Iterator[Metric]:
        gauges = self._tickets, self._queues, self._workers, self._budgets, self._repositories
        for part in *gauges, self._totals:
            yield from (hide_names(family, self._actor) for family in part())

    def _tickets(self) -> Iterator[Metric]:
        snapshot, ends = self._snapshot, self._catalog.final_states
        live = {state for flow in self._catalog.flows.values() for state in flow.live_states}
        counts = Counter(dict.fromkeys(product(self._tenants, live), 0))
        counts.update((ticket.tenant, ticket.state) for ticket in snapshot.tickets)
        for tenant, state in product(self._tenants, ends):
            [counts[tenant, state]] = self._store.tickets.count_ended(tenant, state, [0])
        yield _gauge("tickets", "Tickets in each state.", ["tenant", "state"], counts.items())
        waits = [(ticket.tenant, snapshot.now - ticket.updated) for ticket in snapshot.waiting]
        yield from _depth_and_age(
            "inbox", "tickets that wait for a person", "tenant", self._tenants, waits
        )

    def _queues(self) -> Iterator[Metric]:
        schedule, roles = self._snapshot.schedule, [*self._agents, NEXUS_ROLE]
        conflicts, now = schedule.find_file_conflicts(), schedule.now
        ready = (s for s in schedule.ready.values() if s.since <= now and s.ticket not in conflicts)
        waits = [(step.role, now - step.since) for step in ready]
        yield from _depth_and_age("queue", "steps that wait for a worker", "role", roles, waits)
        unserved = Counter(step.role for step in self._snapshot.unserved)
        rows = (((role,), unserved[role]) for role in roles)
        yield _gauge("queue_unserved", "Steps that no running worker would take.", ["role"], rows)
        running = Counter(slot.role for slot in schedule.slots.values())
        rows = (((role,), running[role]) for role in roles)
        yield _gauge("steps_running", "Steps that hold a slot.", ["role"], rows)

    def _workers(self) -> Iterator[Metric]:
        snapshot, fleet = self._snapshot, self._snapshot.fleet
        yield _unlabelled_gauge("leader", "1 if some NEXUS leads.", fleet.leader is not None)
        yield _unlabelled_gauge("paused", "1 while no step may start.", fleet.paused)
        meaning = "Logins that a model provider refused, and whose work is held."
        yield _unlabelled_gauge("model_accounts_held", meaning, len(snapshot.schedule.holds))
        busy = sum(workers.busy for workers in fleet.workers)
        idle = sum(workers.count - workers.busy for workers in fleet.workers if workers.roles)
        rows = [(("busy",), busy), (("idle",), idle)]
        yield _gauge("workers", "Workers on all hosts.", ["state"], rows)
        running = ((t, t.work) for t in snapshot.tickets if t.work and t.work.worker)
        leases = [Lease(ticket.tenant, ticket.id, work.fence) for ticket, work in running]
        silence = max(
            self._store.leases.heartbeat_ages(leases, snapshot.limits.lease_seconds), default=0
        )
        meaning = "The longest that a running step's worker or workspace has not been heard from."
        yield _unlabelled_gauge("heartbeat_age_seconds", meaning, silence)

    def _budgets(self) -> Iterator[Metric]:
        budgets = {
            ("day", "") if each.tenant is None else ("tenant", each.tenant): each
            for each in self._snapshot.list_budgets(self._tenants)
        }
        labels = ["budget", "tenant"]
        whole = ((series, budget.limit) for series, budget in budgets.items())
        left = ((series, budget.left) for series, budget in budgets.items())
        yield _gauge("budget_usd", "Dollars that a day may cost.", labels, whole)
        yield _gauge("budget_left_usd", "What is left of them until midnight UTC.", labels, left)

    def _repositories(self) -> Iterator[Metric]:
        def each(name: str, meaning: str, values: Mapping[str, float], none: float = 0) -> Metric:
            rows = (((tenant,), values.get(tenant, none)) for tenant in self._tenants)
            return _gauge(name, meaning, ["tenant"], rows)

        tenants = self._snapshot.fleet.tenants
        queued = {t.name: len(t.merge_queue) for t in tenants}
        yield each("merge_queue_depth", "Tickets in the merge queue.", queued)
        red = {t.name: bool(t.failing_checks) for t in tenants}
        yield each("trunk_red", "1 if a check failed when last run on the base branch's tip.", red)
        errors = {t.name: len(t.host_errors) for t in tenants}
        yield each("code_host_errors", "Things that the code host is not up to date on.", errors)
        left = {t.name: n for t in tenants if (n := t.rate_limit_remaining) is not None}
        meaning = "Requests that the code host still allows. NaN if it states no limit."
        yield each("code_host_rate_limit_remaining", meaning, left, math.nan)

    def _totals(self) -> Iterator[Metric]:
        counters = self._store.counters.all()
        # Only the workers know their providers, and count a zero for each as they start.
        providers = {series[1] for series in counters if series[0] == metrics.MODEL_CALLS.name}
        here = {
            "provider": sorted(providers) or _NONE_YET,
            "tenant": self._tenants,
            "role": self._agents,
            "state": self._catalog.final_states,
            "step": list(self._catalog.steps),
        }
        for spec in metrics.ALL:
            zeros = product(*(values or here[label] for label, values in spec.labels.items()))
            totals: dict[Series, dict[Series, float]] = {series: {} for series in zeros}
            for (name, *rest), total in counters.items():
                if name == spec.name:
                    labels, part = rest[: len(spec.labels)], rest[len(spec.labels) :]
                    totals.setdefault(tuple(labels), {})[tuple(part)] = total
            yield (_histogram if spec.bounds else _counter)(spec, totals)


def _gauge(
    name: str, meaning: str, labels: Sequence[str], rows: Iterable[tuple[Series, float]]
) -> Metric:
    family = core.GaugeMetricFamily(f"openflows_{name}", meaning, labels=labels)
    for series, value in sorted(rows):
        family.add_metric(series, value)
    return family


def _unlabelled_gauge(name: str, meaning: str, value: float) -> Metric:
    return _gauge(name, meaning, [], [((), value)])


def _depth_and_age(
    name: str, what: str, label: str, values: Sequence[str], waits: Sequence[tuple[str, float]]
) -> Iterator[Metric]:
    each = {(value,): [wait for whose, wait in waits if whose == value] for value in values}
    depths = ((series, len(own)) for series, own in each.items())
    yield _gauge(f"{name}_depth", f"The number of {what}.", [label], depths)
    ages = ((series, max([0, *own])) for series, own in each.items())
    yield _gauge(f"{name}_age_seconds", f"The longest wait among {what}.", [label], ages)


def _counter(spec: MetricSpec, totals: Mapping[Series, Mapping[Series, float]]) -> Metric:
    name = f"openflows_{spec.name}"
    family = core.CounterMetricFamily(name, spec.meaning, labels=list(spec.labels))
    for series in sorted(totals):
        family.add_metric(series, totals[series].get((), 0))
    return family


def _histogram(spec: MetricSpec, totals: Mapping[Series, Mapping[Series, float]]) -> Metric:
    name = f"openflows_{spec.name}"
    family = core.HistogramMetricFamily(name, spec.meaning, labels=list(spec.labels))
    for series in sorted(totals):
        seen = {float(bound): n for (bound,), n in totals[series].items() if bound != SUM}
        buckets = [
            (floatToGoString(most), sum(n for bound, n in seen.items() if bound <= most))  # type: ignore[no-untyped-call]
            for most in (*spec.bounds, math.inf)
        ]
        family.add_metric(series, buckets, totals[series].get((SUM,), 0))
    return family
