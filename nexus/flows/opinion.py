"""The critic's opinion on somebody else's change, whose evidence has been gathered already."""

from harness.lifecycle.flow import Flow, Row, finish
from harness.records.change import Change, Reviewed
from harness.records.registry import Registry
from harness.records.ticket import Ticket
from sentinel.steps import REVIEW


def _reviewed(ticket: Ticket, event: Reviewed, _: Registry) -> Ticket:
    known = ticket.knowing(Change.of(ticket).but(review=event.judgement))
    return finish(known, "reviewed", event.judgement.reason)


OPINION = Flow(
    name="opinion",
    first_state="review_ready",
    first_work=REVIEW.work,
    table=(Row(["review_ready"], Reviewed, _reviewed, [REVIEW.name]),),
)
