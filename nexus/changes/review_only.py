"""Flows that only review somebody else's change. Nothing is built or merged."""

from harness.base.errors import NotAllowedError
from harness.config.registry import Registry
from harness.tickets.change import ChangeState
from harness.tickets.change_events import EvidenceJudged, Reviewed
from harness.tickets.events import Decided
from harness.tickets.flow import Flow, Transition, advance, finish
from harness.tickets.ticket import Ticket, public_reason
from nexus.changes.transitions.common import request_human_review, update_change
from nexus.host_sync.pulls import PULL_FLOW
from sentinel.steps import REVIEW, VERIFY


def _finish_review(ticket: Ticket, event: Reviewed, _: Registry) -> Ticket:
    review = event.judgement
    return finish(update_change(ticket, review=review), "reviewed", public_reason(review.reason))


def _on_verified(ticket: Ticket, event: EvidenceJudged, _: Registry) -> Ticket:
    ticket = update_change(ticket, evidence=event.judgement)
    if event.judgement.verdict == "reject":
        return finish(ticket, "reviewed", public_reason(event.judgement.reason))
    return advance(ticket, "review_ready", REVIEW.work)


def _on_reviewed(ticket: Ticket, event: Reviewed, registry: Registry) -> Ticket:
    if event.judgement.verdict != "needs_human":
        return _finish_review(ticket, event, registry)
    ticket = update_change(ticket, review=event.judgement)
    return request_human_review(ticket, event.judgement.reason)


def _on_decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    """Record a person's decision. It sets the commit status, which a branch may require."""
    change, decision = ChangeState.of(ticket), event.decision
    if not decision.person or (review := change.review) is None:
        raise NotAllowedError("Only a person decides the review gate.")
    if decision.outcome == "approve":
        why = f"{decision.actor} accepted it."
        change = change.replace(approval=decision.subject, approver=decision.actor)
    else:
        why = f"{decision.actor} rejected it."
        change = change.replace(review=review.replace(verdict="reject", reason=why))
    return finish(ticket.with_flow_data(change), "reviewed", public_reason(why))


# For `openflows review`, which has gathered the evidence already.
LOCAL_REVIEW = Flow(
    name="opinion",
    first_state="review_ready",
    first_work=REVIEW.work,
    ends=("reviewed",),
    table=(Transition(["review_ready"], Reviewed, _finish_review, [REVIEW.name]),),
)
# For a tenant that has every pull request reviewed.
PULL_REQUEST_REVIEW = Flow(
    name=PULL_FLOW,
    first_state="review_ready",
    first_work=VERIFY.work,
    gates=("review",),
    takes_an_answer=lambda ticket: ticket.stopped_step == REVIEW.name,
    ends=("reviewed",),
    table=(
        Transition(["review_ready"], EvidenceJudged, _on_verified, [VERIFY.name]),
        Transition(["review_ready"], Reviewed, _on_reviewed, [REVIEW.name]),
        Transition(["review_ready"], Decided, _on_decided),
    ),
)
