"""The commands that take a person's decisions."""

from typing import Annotated

import typer

from nexus.cli.commands.options import GateTicket, Id, Json, Notes, Phase, Tenant

_PANEL = "Decide"

app = typer.Typer()
gate_app = typer.Typer(help="Decide one gate by name.", no_args_is_help=True)


@app.command(rich_help_panel=_PANEL)
def approve(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    """Approve what a ticket is waiting on. An approved change is merged."""
    from nexus.cli import decisions

    return decisions.decide(ticket, "approve", notes, json)


@app.command(rich_help_panel=_PANEL)
def reject(ticket: Id, notes: Notes = "", json: Json = False) -> int:
    """Turn down what it waits on, with notes on what to change."""
    from nexus.cli import decisions

    return decisions.decide(ticket, "reject", notes, json)


@app.command(rich_help_panel=_PANEL)
def answer(ticket: Id, text: Annotated[str, typer.Argument()], json: Json = False) -> int:
    """Answer a blocked ticket, and let it go on."""
    from nexus.cli import decisions

    return decisions.answer(ticket, text, json)


@app.command(rich_help_panel=_PANEL)
def retry(
    ticket: Id,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Check rejected work again, with nothing cached.")
    ] = False,
    json: Json = False,
) -> int:
    """Let a blocked ticket go on, with new attempts and rounds."""
    from nexus.cli import decisions

    return decisions.retry(ticket, fresh, json)


@app.command(rich_help_panel=_PANEL)
def cancel(ticket: Id, json: Json = False) -> int:
    """End a ticket. Its branch stays."""
    from nexus.cli import decisions

    return decisions.cancel(ticket, json)


app.add_typer(gate_app, name="gate", rich_help_panel=_PANEL)


@gate_app.command("approve")
def gate_approve(
    ticket: GateTicket, phase: Phase, tenant: Tenant = "", notes: Notes = "", json: Json = False
) -> int:
    """Approve at this gate, if it is open."""
    from nexus.cli import decisions

    return decisions.decide(ticket, "approve", notes, json, tenant, phase)


@gate_app.command("reject")
def gate_reject(
    ticket: GateTicket, phase: Phase, tenant: Tenant = "", notes: Notes = "", json: Json = False
) -> int:
    """Reject at this gate, if it is open."""
    from nexus.cli import decisions

    return decisions.decide(ticket, "reject", notes, json, tenant, phase)


@gate_app.command("status")
def gate_status(ticket: GateTicket, phase: Phase, tenant: Tenant = "", json: Json = False) -> None:
    """Print where this gate stands."""
    from nexus.cli import decisions

    decisions.print_gate_status(ticket, tenant, phase, json)
