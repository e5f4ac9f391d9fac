"""Hold one ticket, with its work saved, and let it go on."""

from harness.runner.engine import Engine
from harness.tickets.events import Paused, Unpaused
from harness.tickets.ticket import Ticket
from nexus.operations.requests import Actor, apply_request, load_ticket
from nexus.protocol.requests import TicketRequest


def pause(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    """A running step goes on for a moment, until it has saved a checkpoint."""
    ticket = load_ticket(engine, request)
    ticket = apply_request(engine, actor, request, ticket, Paused(actor=actor.name))
    engine.store.leases.stop_step(ticket, f"{actor.name} paused it")
    return ticket


def resume(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    return apply_request(engine, actor, request, load_ticket(engine, request), Unpaused())
