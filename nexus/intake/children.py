"""Create child tickets from a step of their parent."""

from collections.abc import Sequence
from contextlib import suppress

from harness.base.errors import NotAllowedError
from harness.runner.attempt import Attempt
from harness.tickets.events import ChildIdsReserved, Submitted
from harness.tickets.ticket import Ticket
from nexus.intake.submission import draft_ticket
from nexus.protocol.tasks import TaskText


def reserve_child_ids(attempt: Attempt, count: int) -> Sequence[str]:
    if not attempt.ticket.wanted:
        ids = tuple(attempt.store.tickets.next_id() for _ in range(count))
        attempt.record(ChildIdsReserved(children=ids))
    return attempt.ticket.wanted


def draft_child(
    attempt: Attempt, ticket_id: str, task: TaskText, flow: str, base: str, cause: str
) -> Ticket:
    parent = attempt.ticket
    return draft_ticket(attempt.tenant, attempt.host, task, ticket_id, base, flow).replace(
        lineage=(*parent.lineage, parent.id),
        caused_by=cause,
        goal_usd=parent.goal_usd,
        skills=parent.skills,
        library=parent.library,
        trial=parent.trial,
    )


def submit_child(attempt: Attempt, ticket: Ticket) -> None:
    with suppress(NotAllowedError):  # an earlier attempt at this step submitted it
        attempt.engine.apply(ticket, Submitted(), attempt.ticket.id, attempt.lease)
