"""The commands that only read."""

from typing import Annotated

import typer

from nexus.cli.commands.options import Id, Json, Tenant

_PANEL = "Inspect"

app = typer.Typer()


@app.command(rich_help_panel=_PANEL)
def status(tenant: Tenant = "", json: Json = False) -> None:
    """List the open tickets and the latest finished ones."""
    from nexus.cli import inspection

    inspection.print_status(tenant, json)


@app.command(rich_help_panel=_PANEL)
def inbox(json: Json = False) -> None:
    """List all that waits for a person."""
    from nexus.cli import inspection

    inspection.print_inbox(json)


@app.command(rich_help_panel=_PANEL)
def show(
    ticket: Id,
    prompts: Annotated[bool, typer.Option("--prompts", help="Add the exact prompts.")] = False,
    json: Json = False,
) -> None:
    """Show a ticket's contract, review and decisions."""
    from nexus.cli import inspection

    inspection.print_ticket(ticket, prompts, json)


@app.command(rich_help_panel=_PANEL)
def logs(
    ticket: Id,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until it stops.")] = False,
) -> None:
    """Print what a ticket's agents and checks did."""
    from nexus.cli import inspection

    inspection.print_logs(ticket, follow)


@app.command(rich_help_panel=_PANEL)
def journal(ticket: Id = "", json: Json = False) -> None:
    """Print a ticket's events, or the latest of all tickets."""
    from nexus.cli import inspection

    inspection.print_journal(ticket, json)
