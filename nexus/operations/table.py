"""The operations on one ticket, by the name that each has in every interface."""

from collections.abc import Callable, Mapping

from harness.runner.engine import Engine
from harness.tickets.ticket import Ticket
from nexus.operations import conversation, decisions, pausing
from nexus.operations.requests import Actor, TicketRequest
from nexus.views.summaries import TicketAction

TicketOperation = Callable[[Engine, Actor, TicketRequest], Ticket]

TICKET_OPERATIONS: Mapping[TicketAction, TicketOperation] = {
    "approve": decisions.approve,
    "reject": decisions.reject,
    "answer": decisions.answer,
    "retry": decisions.retry,
    "cancel": decisions.cancel,
    "say": conversation.say,
    "ask": conversation.ask,
    "pause": pausing.pause,
    "resume": pausing.resume,
}
# These settle one question, so they count only from someone who could see that question.
DECISIONS = ("approve", "reject", "answer", "retry")
