"""The actions on one ticket, by their name in every interface, and who may take them."""

from collections.abc import Callable, Mapping

from harness.base.errors import InputError
from harness.config.registry import Registry
from harness.runner.engine import Engine
from harness.tickets.ticket import BLOCKED, NEXUS_ROLE, Ticket
from nexus.operations import conversation, decisions, pausing
from nexus.operations.account_holds import lift_ended_holds
from nexus.operations.line_notes import TAKE_LINE_NOTES
from nexus.operations.requests import Actor
from nexus.operations.submit import may_cost_more
from nexus.protocol.operations import name_agent_of
from nexus.protocol.requests import DECISIONS, ActionRequest, TicketAction, TicketRequest
from nexus.protocol.responses import ActionResponse
from nexus.views.presenters import present
from nexus.views.summaries import change_of, summarise

TicketOperation = Callable[[Engine, Actor, TicketRequest], Ticket]

TICKET_OPERATIONS: Mapping[TicketAction, TicketOperation] = {
    "approve": decisions.approve,
    "reject": decisions.reject,
    "answer": decisions.answer,
    "retry": decisions.retry,
    "cancel": decisions.cancel,
    "merge": decisions.merge,
    "say": conversation.say,
    "ask": conversation.ask,
    "pause": pausing.pause,
    "resume": pausing.resume,
}


def act(engine: Engine, actor: Actor, request: ActionRequest) -> ActionResponse:
    """It is recorded under the token's name. The workers do what follows, such as a merge.

    `ask` gives a new ticket, which ends with the answer as its `reason`. `merge` approves in
    advance whatever SENTINEL approves.
    """
    store, action = engine.store, request.action
    ticket = store.tickets.get(request.id)
    if not may_take(engine, actor, ticket, action):
        if _may_unblock(ticket, action):
            actor.require("decide", "`say` to a blocked ticket")
        whose = "" if action in (*DECISIONS, "merge") else " on work that is not yours alone"
        actor.require("decide", f"`{action}`{whose}")
    if request.version is None and action in DECISIONS:
        raise InputError(f"Send the `version` of {ticket.id} that this is about.")
    if request.line_notes and action not in TAKE_LINE_NOTES:
        raise InputError(f"No agent would read notes on lines that come with `{action}`.")
    ticket = TICKET_OPERATIONS[action](engine, actor, request)
    lift_ended_holds(engine, store.scheduler.snapshot())
    return describe_action(engine, ticket)


def describe_action(engine: Engine, ticket: Ticket) -> ActionResponse:
    [summary] = summarise(engine.store, [ticket])
    needs_no_agent = ticket.work is not None and ticket.work.role == NEXUS_ROLE
    return ActionResponse(
        **dict(summary), needs_no_agent=needs_no_agent and present(ticket).runs_after_decision
    )


def _may_unblock(ticket: Ticket, action: TicketAction) -> bool:
    """Guidance can start a new round, and would then do what `answer` and `retry` do."""
    return action == "say" and ticket.state == BLOCKED and not ticket.is_stopped_by_a_pause


def may_take(engine: Engine, actor: Actor, ticket: Ticket, action: TicketAction) -> bool:
    """With `submit`, one steers only one's own ticket, until someone else has vouched for it.

    The tickets of a person's agent are that person's too, but not the other way round.
    """
    if actor.has("decide") or not actor.has("submit"):
        return actor.has("decide")
    if action in (*DECISIONS, "merge") or _may_unblock(ticket, action):
        return False
    if action == "ask":
        return True
    people = {
        decision.actor for decision in engine.store.tickets.decisions(ticket) if decision.person
    }
    people |= {engine.store.journal.read(ticket)[0].actor, ticket.paused_by}
    is_own = any(people) and people <= {"", actor.name, name_agent_of(actor.name)}
    return is_own and not _needed_the_decide_scope(engine.registry, ticket)


def _needed_the_decide_scope(registry: Registry, ticket: Ticket) -> bool:
    """Tokens of different scopes can share a name, so the filer's name does not show this."""
    change, limits = change_of(ticket), registry.limits
    return (
        bool(change.standing_approver or change.adopted)
        or present(ticket).is_preapproved
        or (ticket.budget_usd or 0) > limits.ticket_usd
        or (ticket.goal_usd or 0) > limits.goal_usd
        or (bool(ticket.model) and may_cost_more(registry, ticket.model))
    )
