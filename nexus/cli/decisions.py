"""`approve`, `reject`, `answer`, `retry`, `cancel` and `gate`."""

from typing import Annotated

import typer

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.runner.engine import Engine
from harness.store.shared import open_store
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import run_and_report
from nexus.cli.options import Id, Json, Notes, TenantName, Text, TicketBudget
from nexus.daemon.account_holds import lift_ended_holds
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.feature import get_catalog
from nexus.host_sync import poller
from nexus.intake.submission import TicketOptions
from nexus.operations import decisions
from nexus.operations.requests import Actor, TicketRequest
from nexus.operations.table import TicketOperation
from nexus.views.presenters import present

GateTicket = Annotated[str, typer.Option("--ticket", metavar="ID")]
Phase = Annotated[
    str, typer.Option(metavar="NAME", help="Such as planning, merge, security or release.")
]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Check rejected work again, with nothing cached.")
]

gate_app = typer.Typer(no_args_is_help=True)


def approve(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    return operate(decisions.approve, TicketRequest(ticket=ticket, text=notes), json)


def reject(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    return operate(decisions.reject, TicketRequest(ticket=ticket, text=notes), json)


def answer(ticket: Id, text: Text, json: Json = False) -> int:
    return operate(decisions.answer, TicketRequest(ticket=ticket, text=text), json)


def retry(ticket: Id, fresh: Fresh = False, budget: TicketBudget = None, json: Json = False) -> int:
    budget_usd = TicketOptions.parse(None, budget).budget_usd
    request = TicketRequest(ticket=ticket, fresh=fresh, budget_usd=budget_usd)
    return operate(decisions.retry, request, json)


def cancel(ticket: Id, json: Json = False) -> int:
    return operate(decisions.cancel, TicketRequest(ticket=ticket), json)


@gate_app.command("approve")
def gate_approve(
    ticket: GateTicket, phase: Phase, tenant: TenantName = "", notes: Notes = "", json: Json = False
) -> int:
    """Approve at this gate, if it is open."""
    request = TicketRequest(ticket=ticket, gate=phase, text=notes)
    return operate(decisions.approve, request, json, tenant)


@gate_app.command("reject")
def gate_reject(
    ticket: GateTicket, phase: Phase, tenant: TenantName = "", notes: Notes = "", json: Json = False
) -> int:
    """Reject at this gate, if it is open."""
    request = TicketRequest(ticket=ticket, gate=phase, text=notes)
    return operate(decisions.reject, request, json, tenant)


@gate_app.command("status")
def gate_status(
    ticket: GateTicket, phase: Phase, tenant: TenantName = "", json: Json = False
) -> None:
    """Print where this gate stands."""
    with open_store(env.load_settings()) as store:
        found = store.tickets.get(ticket)
        decisions.require_gate(get_catalog(), found, phase)
        _require_tenant(found, tenant)
        status = found.gate_status(one_line(phase, 40), store.tickets.decisions(found))
    if json:
        return terminal.print_json(status)
    by = f" by {status['actor']}" if "actor" in status else ""
    notes = f": {status['notes']}" if status.get("notes") else "."
    state = status["status"].replace("_", " ")
    return terminal.say(f"{found.id}'s {status['phase']} gate is {state}{by}{notes}")


def _require_tenant(ticket: Ticket, tenant: str) -> None:
    if tenant and tenant != ticket.tenant:
        raise InputError(f"{ticket.id} belongs to `{ticket.tenant}`, not `{one_line(tenant, 70)}`.")


def operate(
    operation: TicketOperation, request: TicketRequest, json: bool, tenant: str = ""
) -> int:
    with open_engine(env.load_settings()) as engine:
        _require_tenant(engine.store.tickets.get(request.ticket), tenant)
        return follow_up(engine, operation(engine, Actor(env.current_user()), request), json)


def follow_up(engine: Engine, ticket: Ticket, json: bool) -> int:
    """Print the ticket. A merge or a release that is due needs no agent, and is done first."""
    store = engine.store
    lift_ended_holds(engine, store.scheduler.snapshot())
    needs_no_agent = ticket.work and ticket.work.role == NEXUS_ROLE
    runs_here = needs_no_agent and present(ticket).runs_after_decision
    if runs_here and store.tenants.get(ticket.tenant).is_reachable_from(engine.settings.host):
        check_ready(engine, [NEXUS_ROLE])
        return run_and_report(engine, [ticket], json, agents=False)
    poller.sync_tickets(engine, [ticket])
    summaries.print_tickets(store, [ticket], json)
    return 0
