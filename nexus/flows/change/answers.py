"""Who reads the answer to a blocked change."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.lifecycle.flow import proceed
from harness.records.change import Change
from harness.records.registry import Registry
from harness.records.ticket import Ticket
from nexus.flows.change.moves import reopened
from nexus.flows.story.consulting import CONSULT
from sentinel.steps import REVIEW, REVIEW_PLAN

# FORGE runs in each of these, or next.
_LEADING_TO_FORGE = (PLAN.name, REVIEW_PLAN.name, BUILD.name, REVISE.name, CONSULT.name)


def takes_an_answer(ticket: Ticket) -> bool:
    """Not once it may be merged already, nor for a discovery's files, which no agent works on."""
    change = Change.of(ticket)
    return not (change.landing or change.merged_by or change.is_paperwork)


def route_answer(ticket: Ticket, answer: str, registry: Registry) -> Ticket:
    """Where the change would go on to its merge unread, the answer is FORGE's next round."""
    assert ticket.work is not None
    has_a_critic = registry.agents[REVIEW.role].runtime != "none"
    if ticket.work.step in _LEADING_TO_FORGE or (ticket.work.step == REVIEW.name and has_a_critic):
        return ticket
    return proceed(reopened(ticket, (answer,)).but(wanted=()), "revising", REVISE.work)
