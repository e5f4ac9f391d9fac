"""`discover`."""

import secrets
from pathlib import Path
from typing import Annotated

import typer

from harness.base.errors import InputError, NotAllowedError
from harness.runner.engine import Engine
from harness.tickets.ticket import Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import clean_up, run_tickets
from nexus.cli.main import INTERRUPTED
from nexus.cli.options import Base, Budget, Json, RepoOrUrl
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.features.discovery import presenter
from nexus.features.discovery.documents.base import Level, Mode
from nexus.features.discovery.intake import DiscoverRequest, read_sources, start_or_resume
from nexus.features.discovery.linear.sync_loop import TrackerSyncLoop
from nexus.features.discovery.state.report import DiscoveryReport
from nexus.intake.tenants import RepositoryRef, bind_tenant
from nexus.operations import decisions
from nexus.operations.requests import Actor
from nexus.protocol.requests import TicketRequest
from nexus.protocol.tasks import parse_task
from nexus.views.progress import list_top_level
from nexus.views.summaries import summarise


def discover(
    idea: Annotated[str, typer.Argument(help="Without one, it goes on where it was.")] = "",
    repo: RepoOrUrl = ".",
    evidence: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Interviews, reviews or tickets, as text. Repeatable."),
    ] = None,
    level: Annotated[Level | None, typer.Option(help="Of the release. Default: beta.")] = None,
    mode: Annotated[
        Mode | None,
        typer.Option(help="With the level, it says which gates apply. Default: standard."),
    ] = None,
    revisit: Annotated[
        str, typer.Option(metavar="PHASE", help="Have a phase or an artifact done again.")
    ] = "",
    budget: Budget = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Merge each story that passes, behind its flag.")
    ] = False,
    base: Base = "",
    json: Json = False,
) -> int:
    task = parse_task(idea, "The idea") if idea else None
    user, sources = env.current_user(), read_sources(evidence or [])
    request = DiscoverRequest(user, task, sources, level, mode, revisit, budget, merge)
    settings = env.load_settings()
    repository = RepositoryRef.parse(repo, settings.environ, base)
    with open_engine(settings) as engine:
        binding = bind_tenant(engine.store, settings, repository, may_be_empty=True)
        check_ready(engine)
        tracker = _ForegroundTrackerSync(engine, binding.tenant.name)
        tracker.sync()  # first, since resuming closes the gate for a moment
        ticket = start_or_resume(engine, binding, request, base)
        while True:
            family, status = run_tickets(engine, [ticket], json)
            has_new_work = status != INTERRUPTED and tracker.sync()
            ticket = engine.store.tickets.get(ticket.id)
            if has_new_work:
                continue
            if json or status == INTERRUPTED or not (decided := _ask_for_decision(engine, ticket)):
                break
            ticket = decided
        summary = DiscoveryReport(engine.store, ticket).summary()
        if json:
            others = [each for each in family if each.id != ticket.id]
            own, *children = summarise(engine.store, [ticket, *others])
            about = {"state": ticket.state, "discovery": own.model_dump()}
            tickets = [child.model_dump() for child in children]
            terminal.print_json(about | summary.model_dump() | {"tickets": tickets})
        else:
            presenter.print_progress(summary)
            terminal.say()
            summaries.print_tickets(engine.store, list_top_level(family), json=False)
        clean_up(engine, status)
        return status


class _ForegroundTrackerSync:
    def __init__(self, engine: Engine, tenant: str) -> None:
        self._loop = TrackerSyncLoop(engine, tenant, secrets.token_hex(6))
        self._has_failed = False

    def sync(self) -> bool:
        """Sync once, and return whether that started work. Only the first failure is printed."""
        outcome = self._loop.run_once()
        if outcome.trouble and not self._has_failed:
            self._has_failed = True
            terminal.warn(outcome.trouble)
        return outcome.has_started_work


def _ask_for_decision(engine: Engine, ticket: Ticket) -> Ticket | None:
    """Ask in the terminal. Returns None if the ticket stays in the inbox."""
    if not (ticket.needs_a_decision and terminal.can_ask()):
        return None
    presenter.print_open_gate(DiscoveryReport(engine.store, ticket))
    terminal.say(f"\n{ticket.reason}")
    prompt = (
        "Your answer" if ticket.asks_a_question else "Type yes, or notes such as `P2: too broad`"
    )
    while reply := terminal.ask(f"{prompt} (nothing to stop here)"):
        try:
            return _decide(engine, ticket, reply)
        except (InputError, NotAllowedError) as error:
            terminal.say(str(error))
    return None


def _decide(engine: Engine, ticket: Ticket, reply: str) -> Ticket:
    actor, subject = Actor(env.current_user()), ticket.gate.subject if ticket.gate else ""
    request = TicketRequest(id=ticket.id, subject=subject, notes=reply)
    if ticket.asks_a_question:
        return decisions.answer(engine, actor, request)
    if reply.lower() in ("y", "yes"):
        return decisions.approve(engine, actor, request.replace(notes=""))
    if len(reply.split()) == 1:  # a slip would cost a new version
        raise InputError("Say what should change, in more than one word.")
    return decisions.reject(engine, actor, request)
