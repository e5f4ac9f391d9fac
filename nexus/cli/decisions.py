"""A person's decisions."""

from typing import Literal

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.runner.command import clean_note
from harness.runner.engine import Engine
from harness.store.shared import SharedStore, open_store
from harness.tickets.events import Cancelled, Event, Retried
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import run_and_report
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.feature import get_catalog
from nexus.features.discovery.state.tickets import RELEASE_FLOW
from nexus.host_sync import poller
from nexus.intake import decisions


def decide(
    ticket_id: str,
    outcome: Literal["approve", "reject"],
    notes: str,
    json: bool,
    tenant: str = "",
    gate: str = "",
) -> int:
    notes = clean_note(notes, "--notes")
    with open_engine(env.load_settings()) as engine:
        ticket = _find_ticket(engine.store, ticket_id, tenant, gate)
        event = decisions.gate_event(ticket, env.current_user(), outcome, notes, gate)
        return _apply_and_report(engine, ticket, event, json)


def answer(ticket_id: str, text: str, json: bool) -> int:
    with open_engine(env.load_settings()) as engine:
        ticket = engine.store.tickets.get(ticket_id)
        return _apply_and_report(
            engine, ticket, decisions.answer_event(ticket, env.current_user(), text), json
        )


def retry(ticket_id: str, fresh: bool, json: bool) -> int:
    with open_engine(env.load_settings()) as engine:
        return _apply_and_report(
            engine, engine.store.tickets.get(ticket_id), Retried(fresh=fresh), json
        )


def cancel(ticket_id: str, json: bool) -> int:
    with open_engine(env.load_settings()) as engine:
        ticket = engine.store.tickets.get(ticket_id)
        return _apply_and_report(engine, ticket, Cancelled(actor=env.current_user()), json)


def print_gate_status(ticket_id: str, tenant: str, gate: str, json: bool) -> None:
    with open_store(env.load_settings()) as store:
        ticket = _find_ticket(store, ticket_id, tenant, gate)
        status = ticket.gate_status(one_line(gate, 40), store.tickets.decisions(ticket))
    if json:
        return terminal.print_json(status)
    by = f" by {status['actor']}" if "actor" in status else ""
    notes = f": {status['notes']}" if status.get("notes") else "."
    stands = status["status"].replace("_", " ")
    return terminal.say(f"{ticket.id}'s {status['phase']} gate is {stands}{by}{notes}")


def _find_ticket(store: SharedStore, ticket_id: str, tenant: str, gate: str) -> Ticket:
    ticket = store.tickets.get(ticket_id)
    gates = get_catalog().flows[ticket.flow].gates if ticket.flow in get_catalog().flows else ()
    if gate and gate not in gates:
        raise InputError(
            f"{ticket.id} has no gate `{one_line(gate, 40)}`. It has: {', '.join(gates)}."
        )
    if tenant and tenant != ticket.tenant:
        raise InputError(f"{ticket.id} belongs to `{ticket.tenant}`, not `{one_line(tenant, 70)}`.")
    return ticket


def _apply_and_report(engine: Engine, ticket: Ticket, event: Event, json: bool) -> int:
    """A merge or a release needs no agent, so the command that allows one also sees it done."""
    store = engine.store
    ticket = engine.apply(ticket, event, env.current_user())
    lands = (
        ticket.flow in ("change", RELEASE_FLOW) and ticket.work and ticket.work.role == NEXUS_ROLE
    )
    if lands and store.tenants.get(ticket.tenant).is_reachable_from(engine.settings.host):
        check_ready(engine, [NEXUS_ROLE])
        return run_and_report(engine, [ticket], json, agents=False)
    poller.sync_tickets(engine, [ticket])
    summaries.print_tickets(store, [ticket], json)
    return 0
