"""Ticket summaries and lists, and the actions that a person can take on a ticket."""

from collections.abc import Sequence

from harness.store.shared import SharedStore
from harness.store.tickets import Skipped
from harness.tickets.change import ChangeState
from harness.tickets.ticket import QUESTION_FLOW, Ticket
from nexus.feature import get_catalog
from nexus.protocol.requests import TicketAction
from nexus.protocol.responses import TicketSummary
from nexus.views.presenters import present

FINISHED_SHOWN = 50


def summarise(store: SharedStore, tickets: Sequence[Ticket]) -> list[TicketSummary]:
    errors: dict[str, str] = {}
    for tenant in {ticket.tenant for ticket in tickets}:
        ids = [ticket.id for ticket in tickets if ticket.tenant == tenant]
        errors |= store.host_sync(tenant).get_errors_of(ids)
    activities = store.leases.find_activities(tickets)
    return [
        TicketSummary(
            **ticket.model_dump(include=set(TicketSummary.model_fields) - {"issue"}),
            cost_usd=round(cost, 6),
            next=next_commands(ticket),
            issue=ticket.issue or None,
            pr_url=(pr.url or None) if (pr := change_of(ticket).pr) else None,
            host_error=errors[ticket.id] or None,
            goal=ticket.root if ticket.lineage else None,
            parent=ticket.parent or None,
            activity=activities.get(ticket.id),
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


def list_waiting(store: SharedStore) -> list[Ticket]:
    return [t for t in open_tickets(store, tenant_names(store)) if t.waits_for_a_person]


def latest_finished(
    store: SharedStore, tenants: Sequence[str], skipped: Skipped = None
) -> list[Ticket]:
    """The latest first."""
    ended = (
        t for tenant in tenants for t in store.tickets.finished(tenant, FINISHED_SHOWN, skipped)
    )
    own = (ticket for ticket in ended if not ticket.trial)  # a benchmark run reports its cases
    return sorted(own, key=lambda ticket: -ticket.updated)[:FINISHED_SHOWN]


def current_tickets(store: SharedStore, tenant: str = "") -> list[Ticket]:
    names = tenant_names(store, tenant)
    both = {t.id: t for t in (*open_tickets(store, names), *latest_finished(store, names))}
    return sorted(both.values(), key=lambda ticket: ticket.number)


def change_of(ticket: Ticket) -> ChangeState:
    """Return the ticket's change, which is empty if its flow has none."""
    return (
        ChangeState.of(ticket)
        if ticket.flow in ("change", "pull", QUESTION_FLOW)
        else ChangeState()
    )


def list_available_actions(ticket: Ticket) -> list[TicketAction]:
    """Return the actions that move a stopped ticket on."""
    if not ticket.waits_for_a_person:
        return []
    if ticket.paused_by:
        return ["resume", "cancel"]
    if ticket.asks_a_question:
        return ["answer"]
    if ticket.needs_a_decision:
        return ["approve", "reject"]
    if present(ticket).unblock_command:
        return ["cancel"]
    flow = get_catalog().flows.get(ticket.flow)
    applies: dict[TicketAction, bool] = {
        "retry": True,
        "answer": flow is not None and flow.takes_an_answer(ticket),
        "approve": ticket.gate is not None,
        "cancel": True,
    }
    return [action for action in applies if applies[action]]


def advise_on_answer(ticket: Ticket) -> str:
    """Say how a person who disagrees with FORGE's answer goes on."""
    if not ticket.issue:
        return "If you disagree, submit the task again, with what the answer missed."
    again = "put the label on afresh" if ticket.label else f"use `run --issue {ticket.issue}` again"
    return f"If you disagree, add what the answer missed to the issue's own text, and {again}."


def next_commands(ticket: Ticket) -> list[str]:
    view, actions = present(ticket), list_available_actions(ticket)
    commands = [f"openflows {a} {ticket.id}{view.action_arguments.get(a, '')}" for a in actions]
    if ticket.paused_by and change_of(ticket).checked_out:
        return [f"openflows handback {ticket.id}", *commands]
    return [view.unblock_command, *commands] if view.unblock_command else commands
