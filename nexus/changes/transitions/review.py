"""From the hand-over to the merge queue."""

from forge_agent.steps import REVISE
from harness.base.errors import NotAllowedError
from harness.base.text import format_list
from harness.config.registry import Registry
from harness.tickets import change as happened
from harness.tickets.change import ChangeState, RoundProgress, review_subject
from harness.tickets.events import Cancelled, Decided, Retried
from harness.tickets.evidence import Verdict, worst_verdict
from harness.tickets.flow import advance, block, wait_at_gate
from harness.tickets.ticket import Gate, Ticket, public_reason
from harness.tickets.transition import cancel, retry
from nexus.changes.merge_queue.steps import PUBLISH
from nexus.changes.transitions.common import (
    approve_merge,
    is_current,
    leave_merge_queue,
    record_guidance,
    record_human_rejection,
    request_human_review,
    request_revision,
    require,
    start_next_round,
    update_change,
)
from nexus.feature import installed
from sentinel.steps import REVIEW, VERIFY

POLICY_APPROVER = "merge.approval"


def on_verified(ticket: Ticket, event: happened.EvidenceVerified, registry: Registry) -> Ticket:
    judgement = event.judgement
    require(judgement.subject == review_subject(ticket), "That evidence is about other work.")
    ticket = update_change(
        ticket, evidence=judgement, review=None, approval="", doubted_ci=(), lines=event.lines
    )
    if judgement.verdict == "reject":
        ticket = _record_verdict(ticket, "reject")
        standing = RoundProgress(level=1, defects=judgement.defects)
        return request_revision(ticket, judgement.feedback, registry, standing)
    return advance(ticket, "review_ready", REVIEW.work)


def on_reviewed(ticket: Ticket, event: happened.Reviewed, registry: Registry) -> Ticket:
    change, subject = ChangeState.of(ticket), review_subject(ticket)
    require(event.judgement.subject == subject, "That review is about other work.")
    require(is_current(change.evidence, subject), "No evidence stands for this commit.")
    assert change.evidence is not None
    judgement = event.judgement.replace(
        verdict=worst_verdict([event.judgement.verdict, change.evidence.verdict])
    )
    ticket = _record_verdict(
        update_change(ticket, review=judgement, observed=judgement.review), judgement.verdict
    )
    if judgement.verdict == "reject":
        standing = RoundProgress(level=2, defects=judgement.defects)
        return request_revision(ticket, judgement.feedback, registry, standing)
    return advance_to_merge(update_change(ticket, findings=()), registry)


def _record_verdict(ticket: Ticket, verdict: Verdict) -> Ticket:
    change = ChangeState.of(ticket)
    was_approved = change.was_approved or verdict == "approve"
    return update_change(
        ticket, first_verdict=change.first_verdict or verdict, was_approved=was_approved
    )


def on_published(ticket: Ticket, _: happened.PullRequestUpdated, registry: Registry) -> Ticket:
    return advance_to_merge(ticket, registry)


def advance_to_merge(ticket: Ticket, registry: Registry) -> Ticket:
    change, subject = ChangeState.of(ticket), review_subject(ticket)
    require(is_current(change.review, subject), "No review stands for this commit.")
    assert change.review is not None
    if change.story and (due := change.story.pending_sign_offs(subject)):
        return _start_requirement(ticket, due[0])
    if change.offered:
        return advance(ticket, "review_ready", PUBLISH.work)
    if ticket.in_library and change.benchmarked != subject:
        return _start_requirement(ticket, "benchmark")
    measured = f" The benchmark: {change.benchmark}" * ticket.in_library
    if change.review.verdict == "needs_human":
        return request_human_review(
            ticket, change.review.replace(reason=change.review.reason + measured)
        )
    approver = change.standing_approver or POLICY_APPROVER * (registry.merge.approval == "auto")
    # Hostile ticket text must not become a standing instruction unread.
    if approver and not (change.wants_a_person or ticket.in_library):
        return approve_merge(ticket, approver)
    why = public_reason(f"SENTINEL approves.{measured}")
    return wait_at_gate(ticket, "approved", Gate(name="merge", subject=subject), why)


def _start_requirement(ticket: Ticket, name: str) -> Ticket:
    for feature in installed():
        if name in feature.merge_requirements:
            return feature.merge_requirements[name](ticket)
    raise NotAllowedError(f"{ticket.id} must pass `{name}`, which this OpenFlows does not have.")


def on_push_needs_approval(
    ticket: Ticket, event: happened.PushNeedsApproval, _: Registry
) -> Ticket:
    subject, places = review_subject(ticket), format_list(event.paths)
    if event.secrets:
        subject += f":{event.patch}"  # so that this approval answers no later question
        why = f"There may be a secret in {places}. A push would publish it"
    else:
        why = f"It changes {places}. A pushed branch runs its own CI with the repository's secrets"
    why += ", so it is not pushed until you approve. Merging is decided later."
    ticket = update_change(
        leave_merge_queue(ticket), withheld=event.patch, withheld_secrets=event.secrets
    )
    return block(
        ticket, public_reason(why), "review_ready", None, Gate(name="push", subject=subject)
    )


def _allow_push(ticket: Ticket) -> Ticket:
    """Of only what the person was shown: the secrets, or else the workflows."""
    change = ChangeState.of(ticket)
    if change.withheld_secrets:
        return update_change(
            ticket, allowed_secrets=(*change.allowed_secrets, *change.withheld_secrets)
        )
    return update_change(ticket, may_push=ticket.commits.head)


def on_human_decision(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    decision = event.decision
    require(decision.person, f"Only a person decides the {decision.gate} gate.")
    if decision.outcome == "approve" and decision.gate == "push":
        return advance(_allow_push(ticket), "review_ready", PUBLISH.work)
    if decision.outcome == "approve":
        return approve_merge(ticket, decision.actor)
    findings = (decision.notes or f"{decision.actor} rejected this change.",)
    ticket = start_next_round(record_guidance(record_human_rejection(ticket), event), findings)
    if not decision.notes:
        # FORGE would only be guessing, at the maintainer's expense.
        why = f"{decision.actor} rejected it without notes. What should change?"
        return block(ticket, public_reason(why), "revising", REVISE.work)
    return advance(ticket, "revising", REVISE.work)


def on_cancelled(ticket: Ticket, event: Cancelled, _: Registry) -> Ticket:
    return cancel(record_human_rejection(ticket) if event.cause == "request" else ticket, event)


def on_approved_in_advance(
    ticket: Ticket, event: happened.ApprovedInAdvance, _: Registry
) -> Ticket:
    if ticket.in_library:
        return ticket
    ticket = update_change(ticket, standing_approver=event.actor, wants_a_person=False)
    return approve_merge(ticket, event.actor) if ticket.state == "approved" else ticket


def on_retried(ticket: Ticket, event: Retried, _: Registry) -> Ticket:
    """`--fresh` doubts the results, so work that they rejected is checked again as it stands."""
    evidence = ChangeState.of(ticket).evidence
    could_not_run = evidence and "no-report" in evidence.codes.get("needs_human", {})
    if could_not_run and ticket.gate and ticket.gate.name == "review":
        return advance(
            ticket.replace(epoch=ticket.epoch + event.fresh), "review_ready", VERIFY.work
        )
    ticket = retry(ticket, event)
    doubted = (
        evidence and evidence.verdict == "reject" and evidence.subject == review_subject(ticket)
    )
    if event.fresh and doubted and ticket.work and ticket.work.step == REVISE.name:
        ticket = advance(ticket, "review_ready", VERIFY.work)
    return update_change(ticket, observed="") if event.fresh else ticket
