"""`schedule`."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from harness.errors import BadInput
from harness.records.recurrence import Recurrence
from harness.store.connection import open_store
from harness.text import listing, one_line
from nexus.bench.suites import find_suite
from nexus.cli import opening, terminal
from nexus.cli.choosing import one_tenant
from nexus.engine.binding import TENANT_NAME
from nexus.engine.intake import parse_task
from nexus.engine.start import open_platform
from nexus.library.adoption import bind_library
from nexus.upkeep import recurring
from nexus.views.briefs import tenant_names
from nexus.views.learning import schedule_lines

_CLOCK = "%a %Y-%m-%d %H:%M"


class What(NamedTuple):
    task: str
    retrospective: bool
    bench: str


def add(name: str, cron: str, zone: str, what: What, tenant_name: str) -> None:
    if not TENANT_NAME.fullmatch(name):
        raise BadInput("A name takes up to 63 letters, digits, dots, hyphens and underscores.")
    if sum(map(bool, what)) != 1:
        raise BadInput("Say what it starts, with one of --task, --retrospective and --bench.")
    if what.bench and tenant_name:
        raise BadInput("A benchmark brings its own repositories, so it takes no --tenant.")
    cron, task = recurring.checked(cron, zone), what.task and parse_task(what.task)
    with open_platform(opening.settings()) as platform:
        store, settings = platform.store, platform.settings
        if what.bench:
            find_suite(store, settings, what.bench)
        tenant = bind_library(platform) if what.bench else one_tenant(store, settings, tenant_name)
        new = Recurrence(
            name=name,
            cron=cron,
            zone=zone,
            starts="ticket" if task else "bench" if what.bench else "retrospective",
            subject="\n\n".join(task).strip() if task else what.bench,
            by=opening.person(),
            since=store.now(),
        )
        store.recurrences(tenant.name).put(name, new)
        is_served = bool(store.terms.leader())
    when = f"{recurring.next_time(new, new.since):{_CLOCK}} ({zone})"
    terminal.say(f"`{name}` next starts a {new.starts.replace('bench', 'benchmark')} on {when}.")
    if not is_served:
        terminal.say("Only `openflows serve` keeps schedules, and none is running.", stderr=True)


def list_all(json: bool) -> None:
    with open_store(opening.settings()) as store:
        lines = schedule_lines(store, tenant_names(store))
    if json:
        return terminal.print_json({"schedules": [line.model_dump() for line in lines]})
    if not lines:
        return terminal.say("There is no schedule yet. See `openflows schedule add --help`.")
    rows = (
        (
            *(line.name, line.tenant, line.cron, line.zone),
            f"{datetime.fromtimestamp(line.next, ZoneInfo(line.zone)):{_CLOCK}}",
            f"{line.starts} {one_line(line.subject, 60)}",
        )
        for line in lines
    )
    return terminal.print_table(["Schedule", "Tenant", "Cron", "Zone", "Next", "Starts"], rows)


def remove(name: str, tenant: str) -> None:
    name = one_line(name, 70)
    with open_store(opening.settings()) as store:
        owners = [own for own in tenant_names(store, tenant) if store.recurrences(own).get(name)]
        if not owners:
            raise BadInput(f"There is no schedule `{name}`. See `openflows schedule list`.")
        if len(owners) > 1:
            raise BadInput(f"Each of {listing(owners)} has a `{name}`. Add --tenant NAME.")
        store.recurrences(owners[0]).put(name, None)
    terminal.say(f"`{name}` is removed.")
