"""The life of a lesson: proposed -> accepted -> retired, or else declined."""

from harness.base.errors import NotAllowedError
from harness.base.record import digest
from harness.config.registry import Registry
from harness.runner.prompt_variables import Lesson
from harness.store.shared import SharedStore
from harness.tickets.events import Decided, Event, Submitted
from harness.tickets.flow import Flow, Transition, finish, wait_at_gate
from harness.tickets.ticket import QUEUED, Gate, Ticket, public_reason
from nexus.features.learning.lessons.lesson import ACCEPTED, LESSON

DECLINED, RETIRED = "declined", "retired"


class LessonRetired(Event, kind="retired"):
    actor: str


def load_lessons(store: SharedStore, tenant: str) -> list[Ticket]:
    """A tenant's lessons in every state but `cancelled`, ordered by ticket number."""
    found = [ticket for ticket in store.tickets.open(tenant) if ticket.flow == LESSON]
    for state in ACCEPTED, DECLINED, RETIRED:
        found += store.tickets.ended_since(tenant, state, 0)
    return sorted(found, key=lambda ticket: ticket.number)


def _on_proposed(ticket: Ticket, _: Submitted, __: Registry) -> Ticket:
    lesson = Lesson.of(ticket)
    gate = Gate(name=LESSON, subject=digest(f"{lesson.role}:{lesson.text}"))
    why = f"Approve, and {lesson.role.upper()} is told this on every ticket of {ticket.tenant}."
    return wait_at_gate(ticket, "proposed", gate, public_reason(why))


def _on_decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    decision = event.decision
    if not decision.person:
        raise NotAllowedError("Only a person accepts a lesson.")
    if decision.outcome == "approve":
        return finish(ticket, ACCEPTED, f"{decision.actor} accepted it.")
    return finish(ticket, DECLINED, f"{decision.actor} declined it. {decision.notes}".strip())


def _on_retired(ticket: Ticket, event: LessonRetired, _: Registry) -> Ticket:
    return finish(ticket, RETIRED, f"{event.actor} retired it.")


FLOW = Flow(
    name=LESSON,
    first_state="proposed",
    first_work=None,
    gates=(LESSON,),
    ends=(ACCEPTED, DECLINED, RETIRED),
    table=(
        Transition([QUEUED], Submitted, _on_proposed),
        Transition(["proposed"], Decided, _on_decided),
        Transition([ACCEPTED], LessonRetired, _on_retired),
    ),
)
