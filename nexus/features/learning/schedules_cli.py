"""`schedule`."""

from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from harness.base.errors import InputError
from harness.base.text import format_list, one_line
from harness.store.shared import open_store
from harness.store.tenant_records import CronSchedule
from nexus.cli import env, terminal
from nexus.cli.options import Json, Name, OneTenant, TenantName
from nexus.daemon.startup import open_engine
from nexus.features.learning import schedules
from nexus.features.learning.benchmark.suite_loader import find_suite
from nexus.features.learning.library.active_version import bind_library
from nexus.features.learning.schedules import list_schedules
from nexus.intake.tenants import TENANT_NAME, resolve_tenant
from nexus.protocol.tasks import parse_task
from nexus.views.summaries import tenant_names

_TIME_FORMAT = "%a %Y-%m-%d %H:%M"


schedule_app = typer.Typer(no_args_is_help=True)


@schedule_app.command()
def add(
    name: Name,
    cron: Annotated[str, typer.Option(metavar="EXPRESSION", help="Such as '0 3 * * MON'.")],
    zone: Annotated[str, typer.Option(metavar="NAME", help="Such as Europe/Berlin.")] = "UTC",
    task: Annotated[str, typer.Option(metavar="TEXT", help="Start this ticket.")] = "",
    retrospective: Annotated[bool, typer.Option("--retrospective", help="Or look back.")] = False,
    bench: Annotated[str, typer.Option(metavar="SUITE", help="Or run this suite.")] = "",
    tenant: OneTenant = "",
) -> None:
    """Add one for `serve` to keep, in place of any of that name."""
    if not TENANT_NAME.fullmatch(name):
        raise InputError("A name takes up to 63 letters, digits, dots, hyphens and underscores.")
    if sum(map(bool, (task, retrospective, bench))) != 1:
        raise InputError("Say what it starts, with one of --task, --retrospective and --bench.")
    if bench and tenant:
        raise InputError("A benchmark brings its own repositories, so it takes no --tenant.")
    cron, text = schedules.validate_cron(cron, zone), task and parse_task(task)
    with open_engine(env.load_settings()) as engine:
        store, settings = engine.store, engine.settings
        if bench:
            find_suite(store, settings, bench)
        owner = bind_library(engine) if bench else resolve_tenant(store, settings, tenant)
        new = CronSchedule(
            name=name,
            cron=cron,
            zone=zone,
            starts="ticket" if task else "bench" if bench else "retrospective",
            subject="\n\n".join(text).strip() if text else bench,
            by=env.current_user(),
            since=store.now(),
        )
        store.schedules(owner.name).put(name, new)
        is_served = bool(store.locks.leader())
    when = f"{schedules.find_next_time(new, new.since):{_TIME_FORMAT}} ({zone})"
    terminal.say(f"`{name}` next starts a {new.starts.replace('bench', 'benchmark')} on {when}.")
    if not is_served:
        terminal.warn("Only `openflows serve` keeps schedules, and none is running.")


@schedule_app.command("list")
def list_all(json: Json = False) -> None:
    """List them, each with its next time."""
    with open_store(env.load_settings()) as store:
        lines = list_schedules(store, tenant_names(store))
    if json:
        return terminal.print_json({"schedules": [line.model_dump() for line in lines]})
    if not lines:
        return terminal.say("There is no schedule yet. See `openflows schedule add --help`.")
    rows = (
        (
            *(line.name, line.tenant, line.cron, line.zone),
            f"{datetime.fromtimestamp(line.next, ZoneInfo(line.zone)):{_TIME_FORMAT}}",
            f"{line.starts} {one_line(line.subject, 60)}",
        )
        for line in lines
    )
    return terminal.print_table(["Schedule", "Tenant", "Cron", "Zone", "Next", "Starts"], rows)


@schedule_app.command()
def remove(name: Name, tenant: TenantName = "") -> None:
    """Remove one. What it has started goes on."""
    name = one_line(name, 70)
    with open_store(env.load_settings()) as store:
        owners = [own for own in tenant_names(store, tenant) if store.schedules(own).get(name)]
        if not owners:
            raise InputError(f"There is no schedule `{name}`. See `openflows schedule list`.")
        if len(owners) > 1:
            raise InputError(f"Each of {format_list(owners)} has a `{name}`. Add --tenant NAME.")
        store.schedules(owners[0]).put(name, None)
    terminal.say(f"`{name}` is removed.")
