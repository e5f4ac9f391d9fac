"""Work that starts by the clock. Only the latest time that has passed counts, and counts once."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterError, croniter

from harness.errors import BadInput
from harness.hosts.catalog import host_for
from harness.records.documents import suggestion
from harness.records.recurrence import Recurrence
from harness.records.tenant import Tenant
from harness.records.ticket import Purpose, Ticket
from harness.steps.catalog import Platform
from harness.store.shared import SharedStore
from harness.text import one_line
from nexus.bench.cases import new_run
from nexus.bench.suites import find_suite
from nexus.engine.intake import draft, parse_task, submit_once
from nexus.upkeep import retrospectives

SKIPPED = "skipped"
_FIELDS = (
    "minute (0-59)",
    "hour (0-23)",
    "day of the month (1-31)",
    "month (1-12)",
    "day of the week (0-7, or SUN-SAT)",
)
_NICKNAMES = ("@hourly", "@daily", "@weekly", "@monthly", "@yearly")


def checked(cron: str, zone: str) -> str:
    """The expression, tidied."""
    if zone not in (zones := available_timezones()):
        hint = suggestion(zone[:80].title(), zones) or ", such as Europe/Berlin"
        raise BadInput(f"--zone: there is no time zone `{one_line(zone, 70)}`{hint}.")
    fields, place = cron.split(), f"--cron `{one_line(cron, 70)}`"
    if cron.strip() in _NICKNAMES:
        return cron.strip()
    if len(fields) != len(_FIELDS) or len(cron) > 400:
        raise BadInput(f"{place}: it takes five fields, in 400 characters: {', '.join(_FIELDS)}.")
    for at, field in enumerate(fields):
        alone = " ".join(field if other == at else "*" for other in range(len(fields)))
        is_random = any(part.lower().startswith("r") for part in field.split(","))
        if is_random or not croniter.is_valid(alone):
            raise BadInput(
                f"{place}: field {at + 1}, `{one_line(field, 40)}`, is no {_FIELDS[at]}."
            )
    try:
        croniter(cron).get_next()
    except CroniterError as error:
        raise BadInput(f"{place}: that day never comes.") from error
    # croniter takes a range with equal ends for every value.
    return re.sub(r"(?i)\b0*(\w+)-0*\1\b(/\d+)?", r"\1", " ".join(fields))


def next_time(recurrence: Recurrence, now: float) -> datetime:
    return _clock(recurrence, now).get_next(datetime)


def due(store: SharedStore, tenant: str, recurrence: Recurrence, now: float) -> str:
    """The origin of what should have started by now, if it has not."""
    latest = _clock(recurrence, now).get_prev(datetime)
    if latest.timestamp() <= recurrence.since:
        return ""
    # By the wall clock, so that the hour which comes twice in autumn starts its work once.
    origin = f"schedule:{recurrence.name}:{latest:%Y-%m-%dT%H:%M}"
    outcome = store.origins(tenant).outcome_of(origin)
    return "" if outcome == SKIPPED or (outcome and store.tickets.exists(outcome)) else origin


def start(platform: Platform, tenant: Tenant, recurrence: Recurrence, origin: str) -> None:
    """Unless its last ticket is still open, so that work which is stuck does not pile up."""
    store, cause = platform.store, f"The schedule {recurrence.name}"
    origins, actor = store.origins(tenant.name), f"schedule {recurrence.name}"
    purpose = Purpose(kind="schedule", name=recurrence.name)
    if any(ticket.purpose == purpose for ticket in store.tickets.open(tenant.name)):
        origins.settle(origin, SKIPPED)
        return
    if recurrence.starts == "retrospective":
        filed = retrospectives.look_back(platform, tenant, cause, store.now(), purpose=purpose)
        origins.settle(origin, filed or SKIPPED)
        return

    def make(name: str) -> Ticket:
        if recurrence.starts == "bench":
            suite = find_suite(store, platform.settings, recurrence.subject)
            ticket = new_run(store, tenant.name, suite, name)
        else:
            host = host_for(platform.settings, tenant)
            ticket = draft(tenant, host, parse_task(recurrence.subject), name)
        return ticket.but(caused_by=cause, purpose=purpose)

    submit_once(platform, tenant.name, origin, make, actor)


def _clock(recurrence: Recurrence, now: float) -> croniter:
    return croniter(recurrence.cron, datetime.fromtimestamp(now, ZoneInfo(recurrence.zone)))
