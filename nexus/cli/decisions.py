"""`approve`, `reject`, `answer`, `retry`, `cancel` and `gate`."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.runner.command import clean_note
from harness.store.shared import open_store
from harness.tickets.events import Cancelled, Event, Retried
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import run_and_report
from nexus.cli.options import Id, Json, Notes, TenantName, TicketBudget
from nexus.daemon.account_holds import lift_ended_holds
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.feature import get_catalog
from nexus.host_sync import poller
from nexus.intake.decisions import answer_event, gate_event
from nexus.intake.submission import TicketOptions
from nexus.views.presenters import present

Outcome = Literal["approve", "reject"]
GateTicket = Annotated[str, typer.Option("--ticket", metavar="ID")]
Phase = Annotated[
    str, typer.Option(metavar="NAME", help="Such as planning, merge, security or release.")
]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Check rejected work again, with nothing cached.")
]

gate_app = typer.Typer(no_args_is_help=True)


def approve(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    return _decide(ticket, "approve", notes, json)


def reject(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    return _decide(ticket, "reject", notes, json)


def answer(ticket: Id, text: Annotated[str, typer.Argument()], json: Json = False) -> int:
    return _apply(ticket, lambda found: answer_event(found, env.current_user(), text), json)


def retry(ticket: Id, fresh: Fresh = False, budget: TicketBudget = None, json: Json = False) -> int:
    budget_usd = TicketOptions.parse(None, budget).budget_usd

    def make_event(found: Ticket) -> Event:
        if budget_usd and found.flow != "change":
            raise InputError(f"--budget is for a change, and {found.id} is not one.")
        return Retried(fresh=fresh, budget_usd=budget_usd)

    return _apply(ticket, make_event, json)


def cancel(ticket: Id, json: Json = False) -> int:
    return _apply(ticket, lambda _: Cancelled(actor=env.current_user()), json)


@gate_app.command("approve")
def gate_approve(
    ticket: GateTicket, phase: Phase, tenant: TenantName = "", notes: Notes = "", json: Json = False
) -> int:
    """Approve at this gate, if it is open."""
    return _decide(ticket, "approve", notes, json, tenant, phase)


@gate_app.command("reject")
def gate_reject(
    ticket: GateTicket, phase: Phase, tenant: TenantName = "", notes: Notes = "", json: Json = False
) -> int:
    """Reject at this gate, if it is open."""
    return _decide(ticket, "reject", notes, json, tenant, phase)


@gate_app.command("status")
def gate_status(
    ticket: GateTicket, phase: Phase, tenant: TenantName = "", json: Json = False
) -> None:
    """Print where this gate stands."""
    with open_store(env.load_settings()) as store:
        found = store.tickets.get(ticket)
        _check_gate_and_tenant(found, phase, tenant)
        status = found.gate_status(one_line(phase, 40), store.tickets.decisions(found))
    if json:
        return terminal.print_json(status)
    by = f" by {status['actor']}" if "actor" in status else ""
    notes = f": {status['notes']}" if status.get("notes") else "."
    state = status["status"].replace("_", " ")
    return terminal.say(f"{found.id}'s {status['phase']} gate is {state}{by}{notes}")


def _decide(
    ticket_id: str, outcome: Outcome, notes: str, json: bool, tenant: str = "", gate: str = ""
) -> int:
    notes = clean_note(notes, "--notes")

    def make_event(ticket: Ticket) -> Event:
        _check_gate_and_tenant(ticket, gate, tenant)
        return gate_event(ticket, env.current_user(), outcome, notes, gate)

    return _apply(ticket_id, make_event, json)


def _check_gate_and_tenant(ticket: Ticket, gate: str, tenant: str) -> None:
    gates = flow.gates if (flow := get_catalog().flows.get(ticket.flow)) else ()
    if gate and gate not in gates:
        raise InputError(
            f"{ticket.id} has no gate `{one_line(gate, 40)}`. It has: {', '.join(gates)}."
        )
    if tenant and tenant != ticket.tenant:
        raise InputError(f"{ticket.id} belongs to `{ticket.tenant}`, not `{one_line(tenant, 70)}`.")


def _apply(ticket_id: str, make_event: Callable[[Ticket], Event], json: bool) -> int:
    """Apply the decision. A merge or a release that it allows needs no agent, and is done here."""
    with open_engine(env.load_settings()) as engine:
        store, ticket = engine.store, engine.store.tickets.get(ticket_id)
        ticket = engine.apply(ticket, make_event(ticket), env.current_user())
        lift_ended_holds(engine, store.scheduler.snapshot())
        needs_no_agent = ticket.work and ticket.work.role == NEXUS_ROLE
        runs_here = needs_no_agent and present(ticket).runs_after_decision
        if runs_here and store.tenants.get(ticket.tenant).is_reachable_from(engine.settings.host):
            check_ready(engine, [NEXUS_ROLE])
            return run_and_report(engine, [ticket], json, agents=False)
        poller.sync_tickets(engine, [ticket])
        summaries.print_tickets(store, [ticket], json)
        return 0
