"""The fleet at one moment, and its alerts. The cost of a read grows with open tickets only."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from pydantic import Field

from harness.base.record import Record
from harness.base.text import format_list, pluralise
from harness.runner.engine import Engine
from harness.store.ledger import utc_day
from harness.store.shared import SharedStore
from harness.tickets.admission import AccountHold, ScheduledStep
from harness.tickets.ticket import Ticket
from nexus.protocol.responses import Response
from nexus.ui import HealthAlert
from nexus.views.presenters import list_feature_alerts
from nexus.views.summaries import open_tickets

STUCK_SECONDS = 600  # longer than a worker's restart


class WorkerPoolStatus(Record):
    """The workers of one `serve`, `worker` or `run`."""

    host: str
    count: int
    busy: int
    roles: list[str] = Field(description="Empty while it drains.")
    tenants: list[str] | None = Field(description="Null for all.")


class StepStatus(Record):
    ticket: str
    role: str
    step: str
    since: float = Field(description="When it started, or when it could have.")
    running: bool
    behind: str | None = Field(description="A ticket whose contract claims the same files.")


class TenantHealth(Record):
    name: str
    base: str
    failing_checks: dict[str, str] = Field(description="On the base branch, each with its commit.")
    host_errors: list[str]
    rate_limit_remaining: int | None
    today_usd: float
    merge_queue: list[str] = Field(description="Tickets, in their order.")


class FleetStatus(Response):
    leader: str | None
    paused: bool
    workers: list[WorkerPoolStatus]
    steps: list[StepStatus]
    tenants: list[TenantHealth]


class DayBudget(NamedTuple):
    tenant: str | None  # None for the whole fleet's
    limit: float
    spent: float

    @property
    def left(self) -> float:
        return max(0, self.limit - self.spent)


class FleetSnapshot:
    def __init__(self, engine: Engine) -> None:
        self._store, self.limits = engine.store, engine.registry.limits
        self.tenants, self.schedule = self._store.tenants.all(), self._store.scheduler.snapshot()
        self.now = self.schedule.now
        self.unreadable: list[str] = []
        self.tickets = open_tickets(self._store, [t.name for t in self.tenants], self.unreadable)

    @property
    def by_id(self) -> dict[str, Ticket]:
        return {ticket.id: ticket for ticket in self.tickets}

    @cached_property
    def spent_today(self) -> dict[str, float]:
        return self._store.ledger.by_day([utc_day(self.now)])[0]

    @cached_property
    def list_feature_alerts(self) -> list[HealthAlert]:
        return list_feature_alerts(self._store)

    def list_budgets(self, tenants: Iterable[str]) -> list[DayBudget]:
        """The fleet's, and those of these tenants if there is a limit for each.

        Whoever sees only some tenants' spend cannot be told what is left of the fleet's.
        """
        today, each = self.spent_today, self.limits.tenant_usd
        own = [] if each is None else [DayBudget(t, each, today.get(t, 0)) for t in tenants]
        if self._store.connection.tenants is not None:
            return own
        return [DayBudget(None, self.limits.day_usd, sum(today.values())), *own]

    def tightest_budget(self, tenant: str) -> DayBudget | None:
        """The one with least left. With no tenant, the fleet's."""
        budgets = self.list_budgets(filter(None, [tenant]))
        return min(budgets, key=lambda budget: budget.left, default=None)

    def describe_holds(self) -> list[str]:
        return [describe_hold(self._store, hold) for hold in self.schedule.holds.values()]

    @property
    def waiting(self) -> list[Ticket]:
        """The tickets that wait for a person, the longest first."""
        found = (ticket for ticket in self.tickets if ticket.waits_for_a_person)
        return sorted(found, key=lambda ticket: ticket.updated)

    @cached_property
    def unserved(self) -> list[ScheduledStep]:
        """Steps that are due, and that no running process would take."""
        live, shows = self.schedule.live_pools, self._store.connection.shows
        due = (step for step in self.schedule.ready.values() if shows(step.tenant))
        return [s for s in due if s.since <= self.now and not any(pool.accepts(s) for pool in live)]

    @cached_property
    def fleet(self) -> FleetStatus:
        schedule = self.schedule
        busy = Counter(slot.pool for slot in schedule.slots.values())
        conflicts = schedule.find_file_conflicts()
        due, shows = schedule.ready | schedule.slots, self._store.connection.shows
        return FleetStatus(
            leader=self._store.locks.leader() or None,
            paused=schedule.paused,
            workers=[
                WorkerPoolStatus(
                    host=pool.host or "localhost",
                    count=pool.workers,
                    busy=busy[pool.name],
                    roles=sorted(pool.limits),
                    tenants=None if pool.tenants is None else sorted(filter(shows, pool.tenants)),
                )
                for pool in sorted(schedule.live_pools, key=lambda pool: (pool.host, pool.name))
                if pool.workers
            ],
            steps=[
                StepStatus(
                    ticket=ticket.id,
                    role=ticket.work.role,
                    step=ticket.work.step,
                    since=due[ticket.id].since if ticket.id in due else ticket.updated,
                    running=bool(ticket.work.worker),
                    behind=conflicts.get(ticket.id),
                )
                for ticket in self.tickets
                if ticket.work
            ],
            tenants=[self._assess_tenant(tenant.name, tenant.base) for tenant in self.tenants],
        )

    def _assess_tenant(self, name: str, base: str) -> TenantHealth:
        sync = self._store.host_sync(name)
        merging = [t for t in self.tickets if t.tenant == name and t.state == "merging"]
        merging.sort(key=lambda ticket: not (ticket.work and ticket.work.worker))
        return TenantHealth(
            name=name,
            base=base,
            failing_checks=self._store.base_status.failing(name),
            host_errors=sync.errors(),
            rate_limit_remaining=sync.requests_left(),
            today_usd=round(self.spent_today.get(name, 0), 6),
            merge_queue=[ticket.id for ticket in merging],
        )


def describe_hold(store: SharedStore, hold: AccountHold) -> str:
    why = hold.describe(names_ticket=store.connection.shows(hold.tenant))
    return f"{why} Then run `openflows resume`."


def _public_alert(text: str, key: str, after: float = 0) -> HealthAlert:
    """For a text that quotes nobody, and so is safe to send as a notification."""
    return HealthAlert(text, key, after, public=text)


def find_alerts(snapshot: FleetSnapshot) -> Iterator[HealthAlert]:
    fleet = snapshot.fleet
    if fleet.paused:
        yield HealthAlert("OpenFlows is paused, so no step starts. `openflows resume` goes on.")
    elif steps := snapshot.unserved:
        roles, tenants = sorted({s.role for s in steps}), sorted({s.tenant for s in steps})
        yield _public_alert(
            f"No worker is running for {pluralise(len(steps), 'ticket')} of {format_list(tenants)} "
            f"(role: {format_list(roles)}). Start `openflows worker`.",
            "unserved",
            STUCK_SECONDS,
        )
    yield from map(HealthAlert, snapshot.describe_holds())  # the blocked ticket is what notifies
    if snapshot.unreadable:
        yield HealthAlert(
            f"This OpenFlows cannot read {format_list(snapshot.unreadable)}. If a newer release "
            "wrote that, upgrade this one.",
            "unreadable",
        )
    yield from snapshot.list_feature_alerts
    yield from _list_budget_alerts(snapshot)
    for tenant in fleet.tenants:
        if failing := [f"`{name}` at {at[:10]}" for name, at in tenant.failing_checks.items()]:
            yield _public_alert(
                f"{tenant.base} of {tenant.name} is red: it failed {format_list(failing)}. Tests "
                "that fail there guard nothing until they are mended.",
                f"red:{tenant.name}",
            )
        if errors := tenant.host_errors:
            yield HealthAlert(f"The code host of {tenant.name} is not up to date: {errors[0]}")


def _list_budget_alerts(snapshot: FleetSnapshot) -> Iterator[HealthAlert]:
    """A ticket's own budget blocks that ticket, whose reason says so."""
    for tenant, limit, spent in snapshot.list_budgets(snapshot.spent_today):
        what = f"Today's budget for {tenant}" if tenant else "Today's budget"
        name = "tenant_usd" if tenant else "day_usd"
        if spent and spent >= limit:
            yield _public_alert(
                f"{what} is spent: ${spent:.2f} of ${limit:.2f}. Wait for midnight UTC, or raise "
                f"`limits.{name}` in the registry. Then retry what it stopped.",
                f"{what}:{utc_day(snapshot.now)}:{limit}",
            )
