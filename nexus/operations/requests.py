"""Who asks for an operation, what they ask about a ticket, and how that becomes an event."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.base.errors import NotAllowedError
from harness.base.record import Record
from harness.runner.engine import Engine
from harness.tickets.events import Event
from harness.tickets.ticket import Ticket


class Actor(NamedTuple):
    name: str
    # The ids of the code host's events that carry the request. Each takes effect only once.
    acts: Sequence[str] = ()


class TicketRequest(Record):
    """Each operation reads the fields that concern it."""

    ticket: str
    version: int | None = None  # as it was seen. If the ticket has changed since, it is refused
    text: str = ""  # notes, an answer, guidance or a question
    gate: str = ""  # by default, the one that the ticket waits at
    subject: str = ""  # of that gate, as it was seen
    fresh: bool = False
    budget_usd: float | None = None


def load_ticket(engine: Engine, request: TicketRequest) -> Ticket:
    ticket = engine.store.tickets.get(request.ticket)
    if request.version not in (None, ticket.version):
        raise NotAllowedError(f"{ticket.id} has changed since you saw it. Look at it again.")
    return ticket


def apply_request(
    engine: Engine, actor: Actor, request: TicketRequest, ticket: Ticket, event: Event
) -> Ticket:
    fence = None if request.version is None else ticket.fence
    return engine.apply(ticket, event, actor.name, fence=fence, acts=actor.acts)
