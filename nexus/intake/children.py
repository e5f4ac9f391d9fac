"""File a ticket under the one that a step is about."""

from collections.abc import Sequence
from contextlib import suppress

from harness.base.errors import NotAllowedError
from harness.runner.attempt import Attempt
from harness.tickets.events import ChildIdsReserved, Submitted
from harness.tickets.ticket import Ticket
from nexus.intake.submission import TaskText, draft_ticket


def reserve_child_ids(attempt: Attempt, many: int) -> Sequence[str]:
    if not attempt.ticket.wanted:
        names = tuple(attempt.store.tickets.next_id() for _ in range(many))
        attempt.record(ChildIdsReserved(children=names))
    return attempt.ticket.wanted


def draft_child(
    attempt: Attempt, name: str, task: TaskText, flow: str, base: str, cause: str
) -> Ticket:
    parent = attempt.ticket
    return draft_ticket(attempt.tenant, attempt.host, task, name, base, flow).replace(
        lineage=(*parent.lineage, parent.id),
        caused_by=cause,
        goal_usd=parent.goal_usd,
        skills=parent.skills,
        library=parent.library,
        trial=parent.trial,
    )


def submit_child(attempt: Attempt, ticket: Ticket) -> None:
    with suppress(NotAllowedError):  # an earlier delivery did
        attempt.engine.apply(ticket, Submitted(), attempt.ticket.id, attempt.lease)
