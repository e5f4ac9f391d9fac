"""Start scheduled work and retrospectives. Of missed times only the latest counts, and once."""

import logging
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterError, croniter
from pydantic import ValidationError

from harness.base.errors import InputError, LeaseLost, OpenFlowsError
from harness.base.text import one_line
from harness.config.parsing import did_you_mean
from harness.hosts.factory import open_host
from harness.runner.engine import Engine
from harness.store.shared import SharedStore
from harness.store.tenant_records import CronSchedule
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket, TicketPurpose
from nexus.daemon.processes import ProcessTarget
from nexus.features.learning.benchmark.cases import draft_run
from nexus.features.learning.benchmark.suite_loader import find_suite
from nexus.features.learning.lessons import triggers
from nexus.intake.submission import draft_ticket, submit_once
from nexus.protocol.tasks import parse_task

SKIPPED = "skipped"
_FIELDS = (
    "minute (0-59)",
    "hour (0-23)",
    "day of the month (1-31)",
    "month (1-12)",
    "day of the week (0-7, or SUN-SAT)",
)
_CRON_ALIASES = ("@hourly", "@daily", "@weekly", "@monthly", "@yearly")
_log = logging.getLogger("openflows")


class ScheduleView(CronSchedule):
    tenant: str
    next: float


def list_schedules(store: SharedStore, tenants: Sequence[str]) -> list[ScheduleView]:
    now = store.now()
    return [
        ScheduleView(**dict(each), tenant=tenant, next=find_next_time(each, now).timestamp())
        for tenant in tenants
        for each in store.schedules(tenant).all()
    ]


def validate_cron(cron: str, zone: str) -> str:
    """Return the expression in normal form, or raise if it or the time zone is invalid."""
    if zone not in (zones := available_timezones()):
        hint = did_you_mean(zone[:80].title(), zones) or ", such as Europe/Berlin"
        raise InputError(f"--zone: there is no time zone `{one_line(zone, 70)}`{hint}.")
    fields, place = cron.split(), f"--cron `{one_line(cron, 70)}`"
    if cron.strip() in _CRON_ALIASES:
        return cron.strip()
    if len(fields) != len(_FIELDS) or len(cron) > 400:
        raise InputError(f"{place}: it takes five fields, in 400 characters: {', '.join(_FIELDS)}.")
    for at, field in enumerate(fields):
        alone = " ".join(field if other == at else "*" for other in range(len(fields)))
        is_random = any(part.lower().startswith("r") for part in field.split(","))
        if is_random or not croniter.is_valid(alone):
            shown = one_line(field, 40)
            raise InputError(f"{place}: field {at + 1}, `{shown}`, is no {_FIELDS[at]}.")
    try:
        croniter(cron).get_next()
    except CroniterError as error:
        raise InputError(f"{place}: that day never comes.") from error
    # croniter takes a range with equal ends for every value.
    return re.sub(r"(?i)\b0*(\w+)-0*\1\b(/\d+)?", r"\1", " ".join(fields))


def find_next_time(schedule: CronSchedule, now: float) -> datetime:
    return _make_croniter(schedule, now).get_next(datetime)


def find_due_key(store: SharedStore, tenant: str, schedule: CronSchedule, now: float) -> str:
    """The idempotency key of the run that is due. Empty if it has been started or skipped."""
    latest = _make_croniter(schedule, now).get_prev(datetime)
    if latest.timestamp() <= schedule.since:
        return ""
    # By the wall clock, so that the hour which comes twice in autumn starts its work once.
    key = f"schedule:{schedule.name}:{latest:%Y-%m-%dT%H:%M}"
    outcome = store.idempotency_keys(tenant).get(key)
    return "" if outcome == SKIPPED or (outcome and store.tickets.exists(outcome)) else key


def start_scheduled(engine: Engine, tenant: Tenant, schedule: CronSchedule, key: str) -> None:
    """Start a schedule's work. Skip it if the last ticket is still open, so none pile up."""
    store, cause = engine.store, f"The schedule {schedule.name}"
    keys, actor = store.idempotency_keys(tenant.name), f"schedule {schedule.name}"
    purpose = TicketPurpose(kind="schedule", name=schedule.name)
    if any(ticket.purpose == purpose for ticket in store.tickets.open(tenant.name)):
        keys.set_once(key, SKIPPED)
        return
    if schedule.starts == "retrospective":
        filed = triggers.start_retrospective(engine, tenant, cause, store.now(), purpose=purpose)
        keys.set_once(key, filed or SKIPPED)
        return

    def make(name: str) -> Ticket:
        if schedule.starts == "bench":
            suite = find_suite(store, engine.settings, schedule.subject)
            ticket = draft_run(store, tenant.name, suite, name)
        else:
            host = open_host(engine.settings, tenant)
            ticket = draft_ticket(tenant, host, parse_task(schedule.subject), name)
        return ticket.replace(caused_by=cause, purpose=purpose)

    submit_once(engine, tenant.name, key, make, actor)


def _make_croniter(schedule: CronSchedule, now: float) -> croniter:
    return croniter(schedule.cron, datetime.fromtimestamp(now, ZoneInfo(schedule.zone)))


def collect_due_tasks(engine: Engine) -> dict[str, ProcessTarget]:
    """A task for each tenant with work due. Filing may call a code host, so the leader forks it."""
    store, due = engine.store, dict[str, ProcessTarget]()
    now = store.now()
    for tenant in store.tenants.all():
        tasks: list[Callable[[], object]] = []
        try:
            for schedule in store.schedules(tenant.name).all():
                if key := find_due_key(store, tenant.name, schedule, now):
                    tasks.append(partial(start_scheduled, engine, tenant, schedule, key))
            if why := triggers.find_trigger(engine, tenant.name, now):
                tasks.append(partial(triggers.start_retrospective, engine, tenant, why, now))
        except (ValidationError, OpenFlowsError) as error:  # it must not stop the other tenants
            _log.warning(f"Cannot tell what is due for {tenant.name}: {error}")
        if tasks:
            due[f"upkeep {tenant.name}"] = partial(_run_tasks, tenant.name, tasks)
    return due


def _run_tasks(tenant: str, tasks: list[Callable[[], object]]) -> None:
    for task in tasks:
        try:
            task()
        except LeaseLost:
            raise
        except OpenFlowsError as error:
            _log.warning(f"Work that is due for {tenant} has not started yet: {error}")
