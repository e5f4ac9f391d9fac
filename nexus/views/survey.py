"""The fleet at one moment. What it costs to read grows with the open tickets alone."""

from collections import Counter
from functools import cached_property

from pydantic import Field

from harness.lifecycle.admission import ScheduledStep
from harness.records.base import Record
from harness.records.ticket import Ticket
from harness.steps.catalog import Engine
from harness.store.ledger import utc_day
from nexus.library.adoption import describe_rejection
from nexus.views.briefs import open_tickets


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
    def __init__(self, platform: Engine) -> None:
        self._store, self.limits = platform.store, platform.registry.limits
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
            Counter(slot.crew for slot in schedule.slots.values()),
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
