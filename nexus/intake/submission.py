"""Turn what a person asks for into a ticket."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import numbered_names, slugify
from harness.hosts.protocol import CodeHost
from harness.runner.engine import Engine
from harness.tickets.events import Submitted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Priority, Ticket
from nexus.protocol.tasks import NEW_TICKET_FLAGS, TaskText


class TicketOptions(NamedTuple):
    """What a person may choose for a ticket."""

    model: str = ""
    budget_usd: float | None = None
    priority: Priority = "normal"
    waits_for: tuple[str, ...] = ()

    def apply_to(self, ticket: Ticket) -> Ticket:
        return ticket.replace(**self._asdict())

    def require_same_as(self, earlier: Ticket, what: str) -> None:
        """For a request that names work which has a ticket already."""
        if self != NO_OPTIONS and self.apply_to(earlier) != earlier:
            raise InputError(
                f"{what} is already {earlier.id}, and {NEW_TICKET_FLAGS} are for new tickets. "
                f"Leave them out, or first run `openflows cancel {earlier.id}`."
            )


NO_OPTIONS = TicketOptions()


def draft_ticket(
    tenant: Tenant,
    host: CodeHost,
    task: TaskText,
    ticket_id: str,
    base: str = "",
    flow: str = "change",
) -> Ticket:
    """Build a ticket with an unused branch name, without storing it."""
    separator = "-" if host.has_branch("openflows") else "/"  # a branch cannot be a folder too
    stem = f"openflows{separator}{ticket_id}-{slugify(task.title, 40)}".rstrip("-")
    return Ticket(
        id=ticket_id,
        tenant=tenant.name,
        flow=flow,
        title=task.title,
        body=task.body,
        base=base or tenant.base,
        in_library=tenant.is_library,
        # Another state folder may have numbered its tickets the same way.
        branch=next(name for name in numbered_names(stem) if not host.has_branch(name)),
    )


def submit_ticket(
    engine: Engine,
    tenant: Tenant,
    host: CodeHost,
    task: TaskText,
    actor: str,
    *,
    base: str = "",
    flow: str = "change",
    issue: int = 0,
    options: TicketOptions = NO_OPTIONS,
) -> Ticket:
    ticket = draft_ticket(tenant, host, task, engine.store.tickets.next_id(), base, flow)
    return engine.apply(options.apply_to(ticket).replace(issue=issue), Submitted(), actor)


def submit_once(
    engine: Engine, tenant: str, origin: str, make: Callable[[str], Ticket], actor: str
) -> str:
    """Submit one ticket per `origin`, however often it is asked. `make` gets the ticket's id."""
    tickets, keys = engine.store.tickets, engine.store.idempotency_keys(tenant)
    name = keys.get(origin) or keys.set_once(origin, tickets.next_id())
    if name.startswith("T-") and not tickets.exists(name):
        with suppress(NotAllowedError):  # another process submitted it first
            engine.apply(make(name), Submitted(), actor)
    return name
