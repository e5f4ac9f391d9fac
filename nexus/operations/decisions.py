"""Decide what a ticket waits on: approve, reject, answer, retry or cancel."""

from typing import Literal

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import one_line
from harness.runner.engine import Engine, FlowCatalog
from harness.tickets.change_events import ApprovedInAdvance
from harness.tickets.events import Cancelled, Decided, Retried
from harness.tickets.ticket import Decision, Gate, Ticket
from nexus.operations.line_notes import join_notes
from nexus.operations.requests import Actor, apply_request, load_ticket
from nexus.protocol.requests import TicketRequest
from nexus.protocol.tasks import check_budget
from nexus.views.summaries import next_commands


def approve(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    return _decide(engine, actor, request, "approve")


def reject(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    return _decide(engine, actor, request, "reject")


def answer(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    ticket = load_ticket(engine, request)
    if not (text := join_notes(request, "The answer")):
        command = f"`openflows retry {ticket.id}`"
        raise InputError(f"The answer is empty. To go on without one: {command}.")
    decision = Decision.for_question(ticket.reason, actor.name, text)
    return apply_request(engine, actor, request, ticket, Decided(decision=decision))


def retry(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    check_budget(request.budget_usd)
    ticket = load_ticket(engine, request)
    if request.budget_usd and ticket.flow != "change":
        raise InputError(f"--budget is for a change, and {ticket.id} is not one.")
    event = Retried(fresh=request.fresh, budget_usd=request.budget_usd)
    return apply_request(engine, actor, request, ticket, event)


def cancel(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    ticket = load_ticket(engine, request)
    return apply_request(engine, actor, request, ticket, Cancelled(actor=actor.name))


def merge(engine: Engine, actor: Actor, request: TicketRequest) -> Ticket:
    """Approve in advance whatever SENTINEL approves. Only a change has anything to merge."""
    ticket, event = load_ticket(engine, request), ApprovedInAdvance(actor=actor.name)
    return (
        apply_request(engine, actor, request, ticket, event) if ticket.flow == "change" else ticket
    )


def require_gate(catalog: FlowCatalog, ticket: Ticket, gate: str) -> None:
    gates = flow.gates if (flow := catalog.flows.get(ticket.flow)) else ()
    if gate and gate not in gates:
        raise InputError(
            f"{ticket.id} has no gate `{one_line(gate, 40)}`. It has: {', '.join(gates)}."
        )


def _decide(
    engine: Engine, actor: Actor, request: TicketRequest, outcome: Literal["approve", "reject"]
) -> Ticket:
    notes, ticket = join_notes(request, "--notes"), load_ticket(engine, request)
    require_gate(engine.catalog, ticket, request.gate)
    # Someone who approves a ticket that is still being planned has not seen a plan.
    is_waiting = ticket.waits_for_a_person and not ticket.is_stopped_by_a_pause
    if ticket.gate is None or ticket.asks_a_question or not (request.gate or is_waiting):
        ways = " or ".join(f"`{command}`" for command in next_commands(ticket))
        hint = f" Try {ways}." if ways else ""
        raise NotAllowedError(f"{ticket.id} is {ticket.state}, with nothing to {outcome}.{hint}")
    gate = Gate(
        name=request.gate or ticket.gate.name, subject=request.subject or ticket.gate.subject
    )
    decision = Decision.at_gate(gate, actor.name, outcome, notes)
    return apply_request(engine, actor, request, ticket, Decided(decision=decision))
