"""`run` and `submit`."""

import signal
from collections.abc import Sequence
from pathlib import Path

from harness.errors import BadInput, Fault
from harness.records.change import ApprovedInAdvance
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.catalog import Platform
from nexus.cli import opening, summaries, terminal
from nexus.cli.progress import progress
from nexus.engine import intake
from nexus.engine.batch import work_through
from nexus.engine.intake import Repository
from nexus.engine.shift import check_ready
from nexus.engine.start import open_platform

INTERRUPTED = 130


def run(
    repo: str, texts: list[str], merge: bool, base: str, config: Path | None, json: bool
) -> int:
    settings, person = opening.settings(), opening.person()
    tasks = [intake.parse_task(text) for text in texts]
    repository = Repository.at(repo, base, config)
    with open_platform(settings) as platform:
        tenant, rules = intake.bind(platform.store, settings, repository)
        tickets = [] if tasks else platform.store.tickets.open(tenant.name)
        agents = True
        try:
            check_ready(platform, agents=True)
        except Fault:
            if tasks or any(ticket.work and ticket.work.role != PLATFORM for ticket in tickets):
                raise
            agents = False  # merging what is approved needs no key
            check_ready(platform, agents=False)
        if rules.notice:
            terminal.say(rules.notice, stderr=True)
        if not tasks and not tickets:
            terminal.say(f"{tenant.name} has no open ticket. Add one with --task.", stderr=json)
        tickets += [intake.submit(platform, tenant, task, person, base) for task in tasks]
        if merge:
            tickets = [platform.apply(t, ApprovedInAdvance(actor=person), person) for t in tickets]
        return see_through(platform, tickets, json, agents=agents)


def see_through(
    platform: Platform, tickets: Sequence[Ticket], json: bool, *, agents: bool = True
) -> int:
    """Work on the tickets in the foreground, report on them, and return the exit status."""
    store = platform.store
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        with progress(stderr=json) as observe:
            tickets = work_through(platform, tickets, observe, agents=agents)
        status = summaries.exit_status(tickets)
        if status != 1 and any(ticket.work for ticket in tickets):  # paused, or sent back to FORGE
            status = 3 if store.schedule.snapshot().paused else 1
    except KeyboardInterrupt:
        tickets, status = [store.tickets.get(ticket.id) for ticket in tickets], INTERRUPTED
    if tickets and not json:
        terminal.say()
    summaries.report(store, tickets, json)
    return status


def submit(repo: str, tenant_name: str, texts: list[str], base: str, json: bool) -> None:
    settings = opening.settings()
    if not texts:
        raise BadInput("Say what should change: add --task TEXT.")
    if repo and tenant_name:
        raise BadInput("Give --repo or --tenant, not both.")
    tasks = [intake.parse_task(text) for text in texts]
    repository = None if tenant_name else Repository.at(repo or ".", base)
    with open_platform(settings) as platform:
        if repository:
            tenant, rules = intake.bind(platform.store, settings, repository)
            if rules.notice:
                terminal.say(rules.notice, stderr=True)
        else:
            tenant = platform.store.tenants.get(tenant_name)
            if tenant.host == settings.host:
                intake.read_rules(settings, tenant, base or tenant.base)
        tickets = [intake.submit(platform, tenant, task, opening.person(), base) for task in tasks]
        summaries.report(platform.store, tickets, json)
