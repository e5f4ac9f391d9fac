"""A person's decisions."""

from typing import Literal

from harness.channel.call import note
from harness.errors import BadInput
from harness.records.events import Cancelled, Event, Retried
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.catalog import Platform
from harness.store.connection import open_store
from harness.store.shared import SharedStore
from harness.text import one_line
from nexus.cli import opening, summaries, terminal
from nexus.cli.foreground import see_through
from nexus.engine import decisions
from nexus.engine.crews import check_ready
from nexus.engine.start import open_platform
from nexus.flows.catalog import CATALOG
from nexus.flows.discovery.orders import RELEASE_FLOW
from nexus.liaison import duty


def decide(
    ticket_id: str,
    outcome: Literal["approve", "reject"],
    notes: str,
    json: bool,
    tenant: str = "",
    gate: str = "",
) -> int:
    notes = note(notes, "--notes")
    with open_platform(opening.settings()) as platform:
        ticket = _find(platform.store, ticket_id, tenant, gate)
        event = decisions.verdict(ticket, opening.person(), outcome, notes, gate)
        return _apply(platform, ticket, event, json)


def answer(ticket_id: str, text: str, json: bool) -> int:
    with open_platform(opening.settings()) as platform:
        ticket = platform.store.tickets.get(ticket_id)
        return _apply(platform, ticket, decisions.answer(ticket, opening.person(), text), json)


def retry(ticket_id: str, fresh: bool, json: bool) -> int:
    with open_platform(opening.settings()) as platform:
        return _apply(platform, platform.store.tickets.get(ticket_id), Retried(fresh=fresh), json)


def cancel(ticket_id: str, json: bool) -> int:
    with open_platform(opening.settings()) as platform:
        ticket = platform.store.tickets.get(ticket_id)
        return _apply(platform, ticket, Cancelled(actor=opening.person()), json)


def gate_status(ticket_id: str, tenant: str, gate: str, json: bool) -> None:
    with open_store(opening.settings()) as store:
        ticket = _find(store, ticket_id, tenant, gate)
        status = ticket.gate_status(one_line(gate, 40), store.tickets.decisions(ticket))
    if json:
        return terminal.print_json(status)
    by = f" by {status['actor']}" if "actor" in status else ""
    notes = f": {status['notes']}" if status.get("notes") else "."
    stands = status["status"].replace("_", " ")
    return terminal.say(f"{ticket.id}'s {status['phase']} gate is {stands}{by}{notes}")


def _find(store: SharedStore, ticket_id: str, tenant: str, gate: str) -> Ticket:
    ticket = store.tickets.get(ticket_id)
    gates = CATALOG.flows[ticket.flow].gates if ticket.flow in CATALOG.flows else ()
    if gate and gate not in gates:
        raise BadInput(
            f"{ticket.id} has no gate `{one_line(gate, 40)}`. It has: {', '.join(gates)}."
        )
    if tenant and tenant != ticket.tenant:
        raise BadInput(f"{ticket.id} belongs to `{ticket.tenant}`, not `{one_line(tenant, 70)}`.")
    return ticket


def _apply(platform: Platform, ticket: Ticket, event: Event, json: bool) -> int:
    """A merge or a release needs no agent, so the command that allows one also sees it done."""
    store = platform.store
    ticket = platform.apply(ticket, event, opening.person())
    lands = ticket.flow in ("change", RELEASE_FLOW) and ticket.work and ticket.work.role == PLATFORM
    if lands and store.tenants.get(ticket.tenant).is_within_reach(platform.settings.host):
        check_ready(platform, [PLATFORM])
        return see_through(platform, [ticket], json, agents=False)
    duty.tell(platform, [ticket])
    summaries.report(store, [ticket], json)
    return 0
