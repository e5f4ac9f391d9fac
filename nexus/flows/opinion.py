"""Somebody else's change is judged, and nothing is built or merged."""

from harness.errors import Refusal
from harness.lifecycle.flow import Flow, Row, finish, proceed
from harness.records.change import Change, Reviewed, Verified
from harness.records.events import Decided
from harness.records.reason import public
from harness.records.registry import Registry
from harness.records.ticket import Ticket
from nexus.flows.change.moves import ask_for_judgement, noting
from nexus.liaison.pulls import FLOW
from sentinel.steps import REVIEW, VERIFY


def _opined(ticket: Ticket, event: Reviewed, _: Registry) -> Ticket:
    return finish(
        noting(ticket, review=event.judgement), "reviewed", public(event.judgement.reason)
    )


def _verified(ticket: Ticket, event: Verified, _: Registry) -> Ticket:
    known = noting(ticket, evidence=event.judgement)
    if event.judgement.verdict == "reject":
        return finish(known, "reviewed", public(event.judgement.reason))
    return proceed(known, "review_ready", REVIEW.work)


def _reviewed(ticket: Ticket, event: Reviewed, registry: Registry) -> Ticket:
    if event.judgement.verdict != "needs_human":
        return _opined(ticket, event, registry)
    return ask_for_judgement(noting(ticket, review=event.judgement), event.judgement)


def _decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    """It settles the commit status, which branch protection may require."""
    change, decision = Change.of(ticket), event.decision
    if not decision.person or (review := change.review) is None:
        raise Refusal("Only a person decides the review gate.")
    if decision.outcome == "approve":
        why = f"{decision.actor} accepted it."
        change = change.but(approval=decision.subject, approver=decision.actor)
    else:
        why = f"{decision.actor} rejected it."
        change = change.but(review=review.but(verdict="reject", reason=why))
    return finish(ticket.knowing(change), "reviewed", public(why))


# For `openflows review`, which has gathered the evidence already.
OPINION = Flow(
    name="opinion",
    first_state="review_ready",
    first_work=REVIEW.work,
    ends=("reviewed",),
    table=(Row(["review_ready"], Reviewed, _opined, [REVIEW.name]),),
)
# For a tenant that has every pull request reviewed.
PULL = Flow(
    name=FLOW,
    first_state="review_ready",
    first_work=VERIFY.work,
    gates=("review",),
    takes_an_answer=lambda ticket: ticket.stopped_step == REVIEW.name,
    ends=("reviewed",),
    table=(
        Row(["review_ready"], Verified, _verified, [VERIFY.name]),
        Row(["review_ready"], Reviewed, _reviewed, [REVIEW.name]),
        Row(["review_ready"], Decided, _decided),
    ),
)
