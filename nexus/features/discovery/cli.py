"""`discover`."""

import secrets
import sys
from contextlib import suppress

from harness.base.errors import InputError, NotAllowedError
from harness.runner.command import clean_note
from harness.runner.engine import Engine
from harness.tickets.events import Decided
from harness.tickets.ticket import Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import INTERRUPTED, clean_up, run_tickets
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.features.discovery import discovery_printer
from nexus.features.discovery.intake import DiscoverRequest, start_or_resume
from nexus.features.discovery.linear.sync_loop import TrackerSyncLoop
from nexus.features.discovery.state.report import DiscoveryReport
from nexus.intake import decisions
from nexus.intake.tenants import RepositoryRef, bind_tenant
from nexus.views.summaries import summarise


def discover(repo: str, base: str, brought: DiscoverRequest, json: bool) -> int:
    settings = env.load_settings()
    repository = RepositoryRef.parse(repo, settings.environ, base)
    with open_engine(settings) as engine:
        binding = bind_tenant(engine.store, settings, repository, may_be_empty=True)
        check_ready(engine)
        tracker = _ForegroundTrackerSync(engine, binding.tenant.name)
        tracker.sync()  # first, since taking it up closes the gate for a moment
        ticket = start_or_resume(engine, binding, brought, base)
        while True:
            family, status = run_tickets(engine, [ticket], json)
            goes_on = status != INTERRUPTED and tracker.sync()
            ticket = engine.store.tickets.get(ticket.id)
            if goes_on:
                continue
            if json or status == INTERRUPTED or not (decided := _ask_for_decision(engine, ticket)):
                break
            ticket = decided
        summary = DiscoveryReport(engine.store, ticket).summary()
        if json:
            its_own, *children = summarise(
                engine.store, [ticket, *(t for t in family if t.id != ticket.id)]
            )
            about = {"state": ticket.state, "discovery": its_own.model_dump()}
            tickets = [brief.model_dump() for brief in children]
            terminal.print_json(about | summary.model_dump() | {"tickets": tickets})
        else:
            discovery_printer.print_progress(summary)
            terminal.say()
            summaries.print_tickets(engine.store, summaries.top_level_tickets(family), json=False)
        clean_up(engine, status)
        return status


class _ForegroundTrackerSync:
    def __init__(self, engine: Engine, tenant: str) -> None:
        self._loop, self._has_failed = (
            TrackerSyncLoop(engine, tenant, secrets.token_hex(6)),
            False,
        )

    def sync(self) -> bool:
        """Make a round. Only the first failure is told."""
        outcome = self._loop.run_once()
        if outcome.trouble and not self._has_failed:
            self._has_failed = True
            terminal.say(outcome.trouble, stderr=True)
        return outcome.has_started_work


def _ask_for_decision(engine: Engine, ticket: Ticket) -> Ticket | None:
    """None leaves it in the inbox."""
    if not (ticket.needs_a_decision and sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    discovery_printer.print_open_gate(DiscoveryReport(engine.store, ticket))
    terminal.say(f"\n{ticket.reason}")
    ways = "Your answer" if ticket.asks_a_question else "Type yes, or notes such as `P2: too broad`"
    with suppress(EOFError, KeyboardInterrupt):
        while said := input(f"\n{ways} (nothing to stop here): ").strip():
            try:
                return engine.apply(ticket, _parse_decision(ticket, said), env.current_user())
            except (InputError, NotAllowedError) as refusal:
                terminal.say(str(refusal))
    return None


def _parse_decision(ticket: Ticket, said: str) -> Decided:
    if ticket.asks_a_question:
        return decisions.answer_event(ticket, env.current_user(), said)
    if said.lower() in ("y", "yes"):
        return decisions.gate_event(ticket, env.current_user(), "approve", "")
    if len(said.split()) == 1:  # a slip would cost a new version
        raise InputError("Say what should change, in more than one word.")
    return decisions.gate_event(ticket, env.current_user(), "reject", clean_note(said, "That"))
