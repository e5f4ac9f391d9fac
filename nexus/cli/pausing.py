"""`pause` and `resume`, of one ticket or of all work."""

import time
from typing import Annotated

import typer

from harness.base.errors import PlatformError
from harness.runner.engine import Engine
from harness.store.shared import open_store
from harness.tickets.ticket import Ticket
from nexus.cli import env, terminal
from nexus.cli.decisions import follow_up, operate
from nexus.daemon.account_holds import lift_hold
from nexus.daemon.reconciler import reconcile
from nexus.daemon.startup import open_engine
from nexus.operations import pausing
from nexus.operations.requests import Actor, TicketRequest

_SAVING_SECONDS = 300
_POLL_SECONDS = 0.2

OneTicket = Annotated[
    str, typer.Argument(metavar="[ID]", help="One ticket. By default, all.", show_default=False)
]


def pause(ticket: OneTicket = "") -> int:
    if ticket:
        with open_engine(env.load_settings()) as engine:
            return follow_up(engine, pause_and_wait(engine, ticket), json=False)
    with open_store(env.load_settings()) as store:
        store.scheduler.set_paused(True)
    terminal.say("Paused. Running steps finish; `openflows resume` goes on.")
    return 0


def resume(ticket: OneTicket = "") -> int:
    if ticket:
        return operate(pausing.resume, TicketRequest(ticket=ticket), json=False)
    with open_store(env.load_settings()) as store:
        store.scheduler.set_paused(False)
        if holds := store.account_holds.all():
            with open_engine(env.load_settings()) as engine:
                for hold in holds:
                    lift_hold(engine, hold, env.current_user())
    terminal.say("Resumed.")
    return 0


def pause_and_wait(engine: Engine, name: str) -> Ticket:
    """Pause the ticket, and return it once its running step has saved its work."""
    ticket = pausing.pause(engine, Actor(env.current_user()), TicketRequest(ticket=name))
    deadline = time.monotonic() + _SAVING_SECONDS
    if ticket.work:
        terminal.say(f"Waiting for {ticket.id} to save its work.", stderr=True)
    while ticket.work and ticket.paused_by:
        if time.monotonic() > deadline:
            raise PlatformError(
                f"{ticket.id} is paused, but its step has not ended yet. Try again."
            )
        time.sleep(_POLL_SECONDS)
        reconcile(engine)  # its worker may be dead, with no daemon left to notice
        ticket = engine.store.tickets.get(ticket.id)
    return ticket
