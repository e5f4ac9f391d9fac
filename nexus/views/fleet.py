"""The fleet at one moment. What it costs to read grows with the open tickets alone."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from pydantic import Field

from harness.base.record import Record, digest
from harness.base.text import format_list, pluralise
from harness.runner.engine import Engine
from harness.store.ledger import utc_day
from harness.tickets.admission import ScheduledStep
from harness.tickets.ticket import Ticket
from nexus.features.learning.library.active_version import describe_rejection
from nexus.views.summaries import open_tickets


class WorkerPoolStatus(Record):
    """Those of one `serve`, `worker` or `run`."""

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


class FleetStatus(Record):
    leader: str | None
    paused: bool
    workers: list[WorkerPoolStatus]
    steps: list[StepStatus]
    tenants: list[TenantHealth]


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
    def library_error(self) -> str:
        return describe_rejection(self._store)

    def tightest_budget(self, tenant: str) -> tuple[float, float]:
        """Its limit, and what has been spent of it. With no tenant, the whole fleet's."""
        budgets = [(self.limits.day_usd, sum(self.spent_today.values()))]
        if tenant and self.limits.tenant_usd is not None:
            budgets.append((self.limits.tenant_usd, self.spent_today.get(tenant, 0)))
        return min(budgets, key=lambda budget: budget[0] - budget[1])

    @property
    def waiting(self) -> list[Ticket]:
        """For a person, the longest first."""
        found = (ticket for ticket in self.tickets if ticket.waits_for_a_person)
        return sorted(found, key=lambda ticket: ticket.updated)

    @cached_property
    def unserved(self) -> list[ScheduledStep]:
        """Steps that are due, and that no running process would take."""
        live, due = self.schedule.live_pools, self.schedule.ready.values()
        return [s for s in due if s.since <= self.now and not any(crew.accepts(s) for crew in live)]

    @cached_property
    def fleet(self) -> FleetStatus:
        schedule = self.schedule
        busy, in_line = (
            Counter(slot.pool for slot in schedule.slots.values()),
            schedule.find_file_conflicts(),
        )
        due = schedule.ready | schedule.slots
        return FleetStatus(
            leader=self._store.locks.leader() or None,
            paused=schedule.paused,
            workers=[
                WorkerPoolStatus(
                    host=crew.host or "localhost",
                    count=crew.workers,
                    busy=busy[crew.name],
                    roles=sorted(crew.limits),
                    tenants=None if crew.tenants is None else sorted(crew.tenants),
                )
                for crew in sorted(schedule.live_pools, key=lambda crew: (crew.host, crew.name))
                if crew.workers
            ],
            steps=[
                StepStatus(
                    ticket=ticket.id,
                    role=ticket.work.role,
                    step=ticket.work.step,
                    since=due[ticket.id].since if ticket.id in due else ticket.updated,
                    running=bool(ticket.work.worker),
                    behind=in_line.get(ticket.id),
                )
                for ticket in self.tickets
                if ticket.work
            ],
            tenants=[self._tenant_health(tenant.name, tenant.base) for tenant in self.tenants],
        )

    def _tenant_health(self, name: str, base: str) -> TenantHealth:
        talks = self._store.host_sync(name)
        merging = [t for t in self.tickets if t.tenant == name and t.state == "merging"]
        merging.sort(key=lambda ticket: not (ticket.work and ticket.work.worker))
        return TenantHealth(
            name=name,
            base=base,
            failing_checks=self._store.base_status.failing(name),
            host_errors=talks.errors(),
            rate_limit_remaining=talks.requests_left(),
            today_usd=round(self.spent_today.get(name, 0), 6),
            merge_queue=[ticket.id for ticket in merging],
        )


# FOLDED: What is wrong with the fleet as a whole, and what to do about it.
STUCK_SECONDS = 600  # longer than a worker's restart


class HealthAlert(NamedTuple):
    text: str  # for the board
    key: str = ""  # with one, it is worth a notification: once, for as long as it stands
    after: float = 0  # seconds for which it must have stood first
    public: str = "Something needs an operator. The board has the details."  # for a notification


def _public_alert(text: str, key: str, after: float = 0) -> HealthAlert:
    """For a text that is all in the platform's own words."""
    return HealthAlert(text, key, after, public=text)


def find_alerts(survey: FleetSnapshot) -> Iterator[HealthAlert]:
    fleet = survey.fleet
    if fleet.paused:
        yield HealthAlert("OpenFlows is paused, so no step starts. `openflows resume` goes on.")
    elif steps := survey.unserved:
        roles, tenants = sorted({s.role for s in steps}), sorted({s.tenant for s in steps})
        yield _public_alert(
            f"No worker is running for {pluralise(len(steps), 'ticket')} of {format_list(tenants)} "
            f"(role: {format_list(roles)}). Start `openflows worker`.",
            "unserved",
            STUCK_SECONDS,
        )
    if survey.unreadable:
        yield HealthAlert(
            f"This OpenFlows cannot read {format_list(survey.unreadable)}. If a newer release wrote "
            "that, upgrade this one.",
            "unreadable",
        )
    if survey.library_error:
        yield HealthAlert(
            survey.library_error,
            f"library:{digest(survey.library_error)}",
            public="The library's latest commit is refused. `openflows library lint` says why.",
        )
    yield from _budget_alerts(survey)
    for tenant in fleet.tenants:
        if failing := [f"`{name}` at {at[:10]}" for name, at in tenant.failing_checks.items()]:
            yield _public_alert(
                f"{tenant.base} of {tenant.name} is red: it failed {format_list(failing)}. Tests that "
                "fail there guard nothing until they are mended.",
                f"red:{tenant.name}",
            )
        if errors := tenant.host_errors:
            yield HealthAlert(f"The code host of {tenant.name} is not up to date: {errors[0]}")


def _budget_alerts(survey: FleetSnapshot) -> Iterator[HealthAlert]:
    """A ticket's own budget blocks that ticket, whose reason says so."""
    limits, today = survey.limits, survey.spent_today
    budgets = [
        ("Today's budget", sum(today.values()), "day_usd", limits.day_usd),
        *((f"Today's budget for {t}", today[t], "tenant_usd", limits.tenant_usd) for t in today),
    ]
    for what, spent, name, limit in budgets:
        if limit is not None and spent and spent >= limit:
            yield _public_alert(
                f"{what} is spent: ${spent:.2f} of ${limit:.2f}. Wait for midnight UTC, or raise "
                f"`limits.{name}` in the registry. Then retry what it stopped.",
                f"{what}:{utc_day(survey.now)}:{limit}",
            )
