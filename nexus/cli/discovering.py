"""`discover`."""

import secrets
import sys
from contextlib import suppress

from harness.channel.call import note
from harness.errors import BadInput, Refusal
from harness.records.events import Decided
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from nexus.cli import artifacts, opening, summaries, terminal
from nexus.cli.foreground import INTERRUPTED, wind_down, work_on
from nexus.engine import decisions
from nexus.engine.binding import Repository, bind
from nexus.engine.crews import check_ready
from nexus.engine.discoveries import Brought, take_up
from nexus.engine.start import open_platform
from nexus.flows.discovery.account import Account
from nexus.tracking.duty import Duty
from nexus.views.briefs import briefs_of


def discover(repo: str, base: str, brought: Brought, json: bool) -> int:
    settings = opening.settings()
    repository = Repository.at(repo, settings.environ, base)
    with open_platform(settings) as platform:
        binding = bind(platform.store, settings, repository, may_be_empty=True)
        check_ready(platform)
        tracker = _Tracker(platform, binding.tenant.name)
        tracker.starts_work()  # first, since taking it up closes the gate for a moment
        ticket = take_up(platform, binding, brought, base)
        while True:
            family, status = work_on(platform, [ticket], json)
            goes_on = status != INTERRUPTED and tracker.starts_work()
            ticket = platform.store.tickets.get(ticket.id)
            if goes_on:
                continue
            if json or status == INTERRUPTED or not (decided := _ask(platform, ticket)):
                break
            ticket = decided
        summary = Account(platform.store, ticket).summary()
        if json:
            its_own, *children = briefs_of(
                platform.store, [ticket, *(t for t in family if t.id != ticket.id)]
            )
            about = {"state": ticket.state, "discovery": its_own.model_dump()}
            tickets = [brief.model_dump() for brief in children]
            terminal.print_json(about | summary.model_dump() | {"tickets": tickets})
        else:
            artifacts.print_progress(summary)
            terminal.say()
            summaries.report(platform.store, summaries.worth_telling(family), json=False)
        wind_down(platform, status)
        return status


class _Tracker:
    def __init__(self, platform: Platform, tenant: str) -> None:
        self._duty, self._has_failed = Duty(platform, tenant, secrets.token_hex(6)), False

    def starts_work(self) -> bool:
        """Make a round. Only the first failure is told."""
        outcome = self._duty.once()
        if outcome.trouble and not self._has_failed:
            self._has_failed = True
            terminal.say(outcome.trouble, stderr=True)
        return outcome.has_started_work


def _ask(platform: Platform, ticket: Ticket) -> Ticket | None:
    """None leaves it in the inbox."""
    if not (ticket.needs_a_decision and sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    artifacts.print_what_is_open(Account(platform.store, ticket))
    terminal.say(f"\n{ticket.reason}")
    ways = "Your answer" if ticket.asks_a_question else "Type yes, or notes such as `P2: too broad`"
    with suppress(EOFError, KeyboardInterrupt):
        while said := input(f"\n{ways} (nothing to stop here): ").strip():
            try:
                return platform.apply(ticket, _decision(ticket, said), opening.person())
            except (BadInput, Refusal) as refusal:
                terminal.say(str(refusal))
    return None


def _decision(ticket: Ticket, said: str) -> Decided:
    if ticket.asks_a_question:
        return decisions.answer(ticket, opening.person(), said)
    if said.lower() in ("y", "yes"):
        return decisions.verdict(ticket, opening.person(), "approve", "")
    if len(said.split()) == 1:  # a slip would cost a new version
        raise BadInput("Say what should change, in more than one word.")
    return decisions.verdict(ticket, opening.person(), "reject", note(said, "That"))
