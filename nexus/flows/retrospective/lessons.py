"""The life of a lesson: proposed -> accepted -> retired, or else declined."""

from harness.errors import Refusal
from harness.lifecycle.flow import Flow, Row, finish, wait
from harness.records.base import digest
from harness.records.events import Decided, Event, Submitted
from harness.records.lessons import ACCEPTED, LESSON, Lesson
from harness.records.reason import public
from harness.records.registry import Registry
from harness.records.ticket import QUEUED, Gate, Ticket
from harness.store.shared import SharedStore

DECLINED, RETIRED = "declined", "retired"


class Retired(Event, kind="retired"):
    actor: str


def lessons_of(store: SharedStore, tenant: str) -> list[Ticket]:
    """In any state but `cancelled`, by number."""
    found = [ticket for ticket in store.tickets.open(tenant) if ticket.flow == LESSON]
    for state in ACCEPTED, DECLINED, RETIRED:
        found += store.tickets.ended_since(tenant, state, 0)
    return sorted(found, key=lambda ticket: ticket.number)


def _proposed(ticket: Ticket, _: Submitted, __: Registry) -> Ticket:
    lesson = Lesson.of(ticket)
    gate = Gate(name=LESSON, subject=digest(f"{lesson.role}:{lesson.text}"))
    why = f"Approve, and {lesson.role.upper()} is told this on every ticket of {ticket.tenant}."
    return wait(ticket, "proposed", gate, public(why))


def _decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    decision = event.decision
    if not decision.person:
        raise Refusal("Only a person accepts a lesson.")
    if decision.outcome == "approve":
        return finish(ticket, ACCEPTED, f"{decision.actor} accepted it.")
    return finish(ticket, DECLINED, f"{decision.actor} declined it. {decision.notes}".strip())


def _retired(ticket: Ticket, event: Retired, _: Registry) -> Ticket:
    return finish(ticket, RETIRED, f"{event.actor} retired it.")


FLOW = Flow(
    name=LESSON,
    first_state="proposed",
    first_work=None,
    gates=(LESSON,),
    ends=(ACCEPTED, DECLINED, RETIRED),
    table=(
        Row([QUEUED], Submitted, _proposed),
        Row(["proposed"], Decided, _decided),
        Row([ACCEPTED], Retired, _retired),
    ),
)
