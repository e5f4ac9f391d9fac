"""A ticket in brief, and what a person may do about it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from harness.base.record import Record
from harness.store.shared import SharedStore
from harness.store.tickets import Skipped
from harness.tickets.change import ChangeState
from harness.tickets.ticket import BLOCKED, Ticket
from nexus.feature import get_catalog
from nexus.features.discovery.flow import RAISE_BUDGET_COMMAND
from nexus.features.discovery.state.records import DISCOVERY

FINISHED_SHOWN = 50

TicketAction = Literal["approve", "reject", "retry", "answer", "cancel"]
_ARGUMENTS = {"reject": " --notes TEXT", "answer": " TEXT"}


class TicketSummary(Record):
    id: str
    title: str
    state: str
    reason: str
    branch: str
    base: str
    tenant: str
    round: int
    cost_usd: float = Field(description="With its children's.")
    next: list[str] = Field(description="The commands that move it on, if it waits for a person.")
    issue: int | None
    pr_url: str | None
    host_error: str | None
    goal: str | None = Field(description="The goal or the discovery that it serves.")
    parent: str | None
    caused_by: str
    waits_for: tuple[str, ...]
    version: int = Field(description="Grows with every event. A decision names the one it saw.")
    created: float = Field(description="Seconds since 1970, like every time here.")
    updated: float


def summarise(store: SharedStore, tickets: Sequence[Ticket]) -> list[TicketSummary]:
    troubles: dict[str, str] = {}
    for tenant in {ticket.tenant for ticket in tickets}:
        troubles |= store.host_sync(tenant).errors_for(
            [t.id for t in tickets if t.tenant == tenant]
        )
    return [
        TicketSummary(
            **ticket.model_dump(include=set(TicketSummary.model_fields) - {"issue"}),
            cost_usd=round(cost, 6),
            next=next_commands(ticket),
            issue=ticket.issue or None,
            pr_url=(pr.url or None) if (pr := change_of(ticket).pr) else None,
            host_error=troubles[ticket.id] or None,
            goal=ticket.root if ticket.lineage else None,
            parent=ticket.parent or None,
        )
        for ticket, cost in zip(tickets, store.ledger.costs(tickets), strict=True)
    ]


def tenant_names(store: SharedStore, only: str = "") -> list[str]:
    return [tenant.name for tenant in ([store.tenants.get(only)] if only else store.tenants.all())]


def open_tickets(
    store: SharedStore, tenants: Sequence[str], skipped: Skipped = None
) -> list[Ticket]:
    found = (ticket for tenant in tenants for ticket in store.tickets.open(tenant, skipped))
    return sorted(found, key=lambda ticket: ticket.number)


def latest_finished(
    store: SharedStore, tenants: Sequence[str], skipped: Skipped = None
) -> list[Ticket]:
    """The latest first."""
    ended = (
        t for tenant in tenants for t in store.tickets.finished(tenant, FINISHED_SHOWN, skipped)
    )
    own = (ticket for ticket in ended if not ticket.trial)  # a run speaks for its cases
    return sorted(own, key=lambda ticket: -ticket.updated)[:FINISHED_SHOWN]


def current_tickets(store: SharedStore, tenant: str = "") -> list[Ticket]:
    names = tenant_names(store, tenant)
    both = {t.id: t for t in (*open_tickets(store, names), *latest_finished(store, names))}
    return sorted(both.values(), key=lambda ticket: ticket.number)


def change_of(ticket: Ticket) -> ChangeState:
    """Empty for a flow that is about no change."""
    return ChangeState.of(ticket) if ticket.flow in ("change", "pull") else ChangeState()


def has_rounds(ticket: Ticket) -> bool:
    """And a branch of its own."""
    return ticket.flow not in ("discovery", "release", "retrospective", "lesson", "bench")


def available_actions(ticket: Ticket) -> list[TicketAction]:
    """What moves a stopped ticket on."""
    if not ticket.waits_for_a_person:
        return []
    if ticket.asks_a_question:
        return ["answer"]
    if ticket.needs_a_decision:
        return ["approve", "reject"]
    if _is_over_budget(ticket):
        return ["cancel"]
    flow = get_catalog().flows.get(ticket.flow)
    applies: dict[TicketAction, bool] = {
        "retry": True,
        "answer": flow is not None and flow.takes_an_answer(ticket),
        "approve": ticket.gate is not None,
        "cancel": True,
    }
    return [action for action in applies if applies[action]]


def next_commands(ticket: Ticket) -> list[str]:
    arguments = {} if ticket.flow == "lesson" else _ARGUMENTS
    ways = [
        f"openflows {word} {ticket.id}{arguments.get(word, '')}"
        for word in available_actions(ticket)
    ]
    return [RAISE_BUDGET_COMMAND, *ways] if _is_over_budget(ticket) else ways


def _is_over_budget(ticket: Ticket) -> bool:
    """Of a discovery. A retry would only stop it again."""
    is_stopped = ticket.flow == DISCOVERY and ticket.state == BLOCKED
    return is_stopped and ticket.reason.endswith(RAISE_BUDGET_COMMAND)
