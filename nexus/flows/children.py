"""File a ticket under the one that a step is about."""

from collections.abc import Sequence
from contextlib import suppress

from harness.errors import Refusal
from harness.records.events import Numbered, Submitted
from harness.records.ticket import Ticket
from harness.steps.attempt import Attempt
from nexus.engine.intake import Task, draft


def numbers(attempt: Attempt, many: int) -> Sequence[str]:
    if not attempt.ticket.wanted:
        names = tuple(attempt.store.tickets.next_id() for _ in range(many))
        attempt.record(Numbered(children=names))
    return attempt.ticket.wanted


def child(attempt: Attempt, name: str, task: Task, flow: str, base: str, cause: str) -> Ticket:
    parent = attempt.ticket
    return draft(attempt.tenant, attempt.host, task, name, base, flow).but(
        lineage=(*parent.lineage, parent.id),
        caused_by=cause,
        goal_usd=parent.goal_usd,
        skills=parent.skills,
        library=parent.library,
        trial=parent.trial,
    )


def submit(attempt: Attempt, ticket: Ticket) -> None:
    with suppress(Refusal):  # an earlier delivery did
        attempt.platform.apply(ticket, Submitted(), attempt.ticket.id, attempt.lease)
