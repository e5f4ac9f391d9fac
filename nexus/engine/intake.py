"""Turn what a person asks for into a ticket."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from harness.errors import BadInput, Refusal
from harness.hosts.protocol import CodeHost
from harness.records.events import Submitted
from harness.records.tenant import Tenant
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from harness.text import numbered, one_line, printable, slug

MAX_TASK_BYTES = 64 * 1024


class Task(NamedTuple):
    title: str
    body: str


def parse_task(text: str, place: str = "--task") -> Task:
    if len(text.encode(errors="replace")) > MAX_TASK_BYTES:
        raise BadInput(f"{place} is larger than the limit of {MAX_TASK_BYTES // 1024} KiB.")
    text = printable(text).removeprefix("\ufeff").strip()
    if not text:
        raise BadInput(f"{place} is empty. Say what you want; the first line is the title.")
    first, _, rest = text.partition("\n")
    title = one_line(first)
    return Task(title, rest.strip() if title == " ".join(first.split()) else text)


def draft(
    tenant: Tenant, host: CodeHost, task: Task, ticket_id: str, base: str = "", flow: str = "change"
) -> Ticket:
    """Not stored yet."""
    separator = "-" if host.has_branch("openflows") else "/"  # a branch cannot be a folder too
    stem = f"openflows{separator}{ticket_id}-{slug(task.title, 40)}".rstrip("-")
    return Ticket(
        id=ticket_id,
        tenant=tenant.name,
        flow=flow,
        title=task.title,
        body=task.body,
        base=base or tenant.base,
        in_library=tenant.is_library,
        # Another state folder may have numbered its tickets the same way.
        branch=next(name for name in numbered(stem) if not host.has_branch(name)),
    )


def submit(
    platform: Platform,
    tenant: Tenant,
    host: CodeHost,
    task: Task,
    actor: str,
    *,
    base: str = "",
    flow: str = "change",
    issue: int = 0,
) -> Ticket:
    ticket = draft(tenant, host, task, platform.store.tickets.next_id(), base, flow)
    return platform.apply(ticket.but(issue=issue), Submitted(), actor)


def submit_once(
    platform: Platform, tenant: str, origin: str, make: Callable[[str], Ticket], actor: str
) -> str:
    """One ticket for each origin, whoever asks and however often. `make` is given its id."""
    tickets, origins = platform.store.tickets, platform.store.origins(tenant)
    name = origins.outcome_of(origin) or origins.settle(origin, tickets.next_id())
    if name.startswith("T-") and not tickets.exists(name):
        with suppress(Refusal):  # another was first
            platform.apply(make(name), Submitted(), actor)
    return name
