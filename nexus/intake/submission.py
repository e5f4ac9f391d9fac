"""Turn what a person asks for into a ticket."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Self

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import numbered_names, one_line, printable, slugify
from harness.hosts.protocol import CodeHost
from harness.runner.engine import Engine
from harness.tickets.events import Submitted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Priority, Ticket

MAX_TASK_BYTES = 64 * 1024
NEW_TICKET_FLAGS = "--priority, --after, --model and --budget"
_MODEL_NAME = re.compile(r"\w[\w.:/@+\[\]-]{0,199}", re.ASCII)


class TaskText(NamedTuple):
    title: str
    body: str


class TicketOptions(NamedTuple):
    """What a person may choose for a ticket."""

    model: str = ""
    budget_usd: float | None = None
    priority: Priority = "normal"
    waits_for: tuple[str, ...] = ()

    @classmethod
    def parse(cls, model: str | None, budget: float | None) -> Self:
        if model is not None and not _MODEL_NAME.fullmatch(model):
            raise InputError(
                f"--model is `{one_line(model, 40)}`. Give a model's name as its provider spells "
                "it, with no spaces and at most 200 characters."
            )
        if budget is not None and not 0 < budget < math.inf:
            raise InputError("--budget must be a number of dollars that is more than 0.")
        return cls(model or "", budget)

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


def parse_task(text: str, place: str = "--task") -> TaskText:
    if len(text.encode(errors="replace")) > MAX_TASK_BYTES:
        raise InputError(f"{place} is larger than the limit of {MAX_TASK_BYTES // 1024} KiB.")
    text = printable(text).removeprefix("\ufeff").strip()
    if not text:
        raise InputError(f"{place} is empty. Say what you want; the first line is the title.")
    first, _, rest = text.partition("\n")
    title = one_line(first)
    return TaskText(title, rest.strip() if title == " ".join(first.split()) else text)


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
