"""Who asks for an operation, and how a request about a ticket becomes an event."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.base.errors import ForbiddenError, NotAllowedError
from harness.base.scopes import Scope, narrower
from harness.runner.engine import Engine
from harness.tickets.events import Event
from harness.tickets.ticket import Ticket
from nexus.protocol.requests import TicketRequest


class Actor(NamedTuple):
    name: str
    # The ids of the code host's events that carry the request. Each takes effect only once.
    acts: Sequence[str] = ()
    scope: Scope = "decide"
    tenants: frozenset[str] | None = None  # None: all
    checked_tenant: str = ""  # the caller has just checked its base and its configuration

    def has(self, scope: Scope) -> bool:
        return narrower(self.scope, scope) == scope

    def require(self, scope: Scope, what: str) -> None:
        if not self.has(scope):
            raise ForbiddenError(f"{what} needs the scope `{scope}`, and you have `{self.scope}`.")


def load_ticket(engine: Engine, request: TicketRequest) -> Ticket:
    ticket = engine.store.tickets.get(request.id)
    if request.version not in (None, "latest", ticket.version):
        raise NotAllowedError(f"{ticket.id} has changed since you saw it. Look at it again.")
    return ticket


def apply_request(
    engine: Engine, actor: Actor, request: TicketRequest, ticket: Ticket, event: Event
) -> Ticket:
    fence = ticket.fence if isinstance(request.version, int) else None
    return engine.apply(ticket, event, actor.name, fence=fence, acts=actor.acts)
