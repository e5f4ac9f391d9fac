"""The flow of a question about a change. It is a ticket of its own, so the change is untouched."""

from forge_agent.questions import ANSWER_QUESTION
from harness.config.registry import Registry
from harness.tickets.conclusion import Answered
from harness.tickets.flow import Flow, Transition, finish
from harness.tickets.ticket import ANSWERED, QUESTION_FLOW, Ticket, public_reason
from nexus.changes.transitions.common import update_change


def _on_answered(ticket: Ticket, event: Answered, _: Registry) -> Ticket:
    why = public_reason(f"FORGE answers (its own claim): {event.conclusion.notes}")
    return finish(update_change(ticket, conclusion=event.conclusion), ANSWERED, why)


QUESTION = Flow(
    name=QUESTION_FLOW,
    first_state="consulting",
    first_work=ANSWER_QUESTION.work,
    ends=(ANSWERED,),
    table=(Transition(["consulting"], Answered, _on_answered, [ANSWER_QUESTION.name]),),
)
