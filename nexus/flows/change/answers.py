"""Who reads the answer to a blocked change."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.lifecycle.flow import advance
from harness.records.change import ChangeState
from harness.records.registry import Registry
from harness.records.ticket import Ticket
from nexus.flows.change.moves import start_next_round
from nexus.flows.story.consulting import CONSULT
from sentinel.steps import REVIEW, REVIEW_PLAN

# FORGE runs in each of these, or next.
_LEADING_TO_FORGE = (PLAN.name, REVIEW_PLAN.name, BUILD.name, REVISE.name, CONSULT.name)


def accepts_answer(ticket: Ticket) -> bool:
    """Not once it may be merged already, nor for a discovery's files, which no agent works on."""
    change = ChangeState.of(ticket)
    return not (change.landing or change.merged_by or change.is_paperwork)


def route_answer(ticket: Ticket, answer: str, registry: Registry) -> Ticket:
    """Where the change would go on to its merge unread, the answer is FORGE's next round."""
    assert ticket.work is not None
    has_a_critic = registry.agents[REVIEW.role].runtime != "none"
    if ticket.work.step in _LEADING_TO_FORGE or (ticket.work.step == REVIEW.name and has_a_critic):
        return ticket
    return advance(start_next_round(ticket, (answer,)).replace(wanted=()), "revising", REVISE.work)
