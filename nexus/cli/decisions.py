"""`approve`, `reject`, `answer`, `retry`, `cancel` and `gate`."""

from typing import Annotated, Any

import typer

from harness.base.errors import InputError
from harness.base.text import one_line
from nexus.cli import terminal
from nexus.cli.backend import open_backend
from nexus.cli.options import Id, Json, Notes, TenantName, Text, TicketBudget
from nexus.protocol.operations import ACT, GET_GATE, GET_TICKET, Client
from nexus.protocol.requests import ActionRequest, DetailsRequest, GateRequest, TicketAction
from nexus.protocol.tasks import check_budget

GateTicket = Annotated[str, typer.Option("--ticket", metavar="ID")]
Phase = Annotated[
    str, typer.Option(metavar="NAME", help="Such as planning, merge, security or release.")
]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Check rejected work again, with nothing cached.")
]

gate_app = typer.Typer(no_args_is_help=True)


def approve(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    return take_action("approve", ticket, json, notes=notes)


def reject(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    return take_action("reject", ticket, json, notes=notes)


def answer(ticket: Id, text: Text, json: Json = False) -> int:
    return take_action("answer", ticket, json, notes=text)


def retry(ticket: Id, fresh: Fresh = False, budget: TicketBudget = None, json: Json = False) -> int:
    check_budget(budget)
    return take_action("retry", ticket, json, fresh=fresh, budget_usd=budget)


def cancel(ticket: Id, json: Json = False) -> int:
    return take_action("cancel", ticket, json)


@gate_app.command("approve")
def gate_approve(
    ticket: GateTicket, phase: Phase, tenant: TenantName = "", notes: Notes = "", json: Json = False
) -> int:
    """Approve at this gate, if it is open."""
    return take_action("approve", ticket, json, tenant, gate=phase, notes=notes)


@gate_app.command("reject")
def gate_reject(
    ticket: GateTicket, phase: Phase, tenant: TenantName = "", notes: Notes = "", json: Json = False
) -> int:
    """Reject at this gate, if it is open."""
    return take_action("reject", ticket, json, tenant, gate=phase, notes=notes)


@gate_app.command("status")
def gate_status(
    ticket: GateTicket, phase: Phase, tenant: TenantName = "", json: Json = False
) -> None:
    """Print where this gate stands."""
    with open_backend() as backend:
        status = backend.call(GET_GATE, GateRequest(id=ticket, phase=phase)).model_dump()
        _require_tenant(backend, ticket, tenant)
    if json:
        return terminal.print_json(status)
    by = f" by {status['actor']}" if "actor" in status else ""
    notes = f": {status['notes']}" if status.get("notes") else "."
    state = status["status"].replace("_", " ")
    return terminal.say(f"{status['ticket_id']}'s {status['phase']} gate is {state}{by}{notes}")


def take_action(
    action: TicketAction, ticket: str, json: bool, tenant: str = "", **more: Any
) -> int:
    """A command typed at a terminal applies to the ticket's latest version."""
    request = ActionRequest(id=ticket, action=action, version="latest", **more)
    with open_backend() as backend:
        _require_tenant(backend, ticket, tenant)
        return backend.follow_up(backend.call(ACT, request), json)


def _require_tenant(client: Client, ticket: str, tenant: str) -> None:
    if tenant and (found := client.call(GET_TICKET, DetailsRequest(id=ticket))).tenant != tenant:
        raise InputError(f"{found.id} belongs to `{found.tenant}`, not `{one_line(tenant, 70)}`.")
