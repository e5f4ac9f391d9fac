"""From the hand-over to the merge queue."""

from forge_agent.steps import REVISE
from harness.lifecycle.flow import block, proceed, wait
from harness.lifecycle.transition import cancelled, retried
from harness.records import change as happened
from harness.records.change import Change, Standing, subject_of
from harness.records.events import Cancelled, Decided, Retried
from harness.records.evidence import Verdict, worst
from harness.records.reason import public
from harness.records.registry import Registry
from harness.records.ticket import Gate, Ticket
from harness.text import listing
from nexus.bench.proposals import COMMISSION
from nexus.flows.change.moves import (
    ask_for_judgement,
    hearing,
    noting,
    out_of_the_queue,
    refused,
    reopened,
    require,
    send_back,
    stands,
    to_the_queue,
)
from nexus.flows.story.signoffs import SIGN_OFFS
from nexus.merging.steps import PUBLISH
from sentinel.steps import REVIEW, VERIFY

BY_POLICY = "merge.approval"


def verified(ticket: Ticket, event: happened.Verified, registry: Registry) -> Ticket:
    judgement = event.judgement
    require(judgement.subject == subject_of(ticket), "That evidence is about other work.")
    ticket = noting(
        ticket, evidence=judgement, review=None, approval="", doubted_ci=(), lines=event.lines
    )
    if judgement.verdict == "reject":
        ticket = _judged(ticket, "reject")
        standing = Standing(level=1, defects=judgement.defects)
        return send_back(ticket, judgement.feedback, registry, standing)
    return proceed(ticket, "review_ready", REVIEW.work)


def reviewed(ticket: Ticket, event: happened.Reviewed, registry: Registry) -> Ticket:
    change, subject = Change.of(ticket), subject_of(ticket)
    require(event.judgement.subject == subject, "That review is about other work.")
    require(stands(change.evidence, subject), "No evidence stands for this commit.")
    assert change.evidence is not None
    judgement = event.judgement.but(
        verdict=worst([event.judgement.verdict, change.evidence.verdict])
    )
    ticket = _judged(noting(ticket, review=judgement, observed=judgement.review), judgement.verdict)
    if judgement.verdict == "reject":
        standing = Standing(level=2, defects=judgement.defects)
        return send_back(ticket, judgement.feedback, registry, standing)
    return onwards(noting(ticket, findings=()), registry)


def _judged(ticket: Ticket, verdict: Verdict) -> Ticket:
    change = Change.of(ticket)
    was_approved = change.was_approved or verdict == "approve"
    return noting(ticket, first_verdict=change.first_verdict or verdict, was_approved=was_approved)


def published(ticket: Ticket, _: happened.Published, registry: Registry) -> Ticket:
    return onwards(ticket, registry)


def onwards(ticket: Ticket, registry: Registry) -> Ticket:
    change, subject = Change.of(ticket), subject_of(ticket)
    require(stands(change.review, subject), "No review stands for this commit.")
    assert change.review is not None
    for due in change.story.still_due(subject) if change.story else ():
        return proceed(ticket, "review_ready", SIGN_OFFS[due].work)
    if change.offered:
        return proceed(ticket, "review_ready", PUBLISH.work)
    if ticket.in_library and change.benchmarked != subject:
        return proceed(ticket.but(wanted=()), "benchmarking", COMMISSION.work)
    measured = f" The benchmark: {change.benchmark}" * ticket.in_library
    if change.review.verdict == "needs_human":
        return ask_for_judgement(ticket, change.review.but(reason=change.review.reason + measured))
    approver = change.standing_approver or BY_POLICY * (registry.merge.approval == "auto")
    # Hostile ticket text must not become a standing instruction unread.
    if approver and not (change.wants_a_person or ticket.in_library):
        return to_the_queue(ticket, approver)
    why = public(f"SENTINEL approves.{measured}")
    return wait(ticket, "approved", Gate(name="merge", subject=subject), why)


def withheld(ticket: Ticket, event: happened.Withheld, _: Registry) -> Ticket:
    subject, places = subject_of(ticket), listing(event.paths)
    if event.secrets:
        subject += f":{event.patch}"  # so that this approval answers no later question
        why = f"There may be a secret in {places}. A push would publish it"
    else:
        why = f"It changes {places}. A pushed branch runs its own CI with the repository's secrets"
    why += ", so it is not pushed until you approve. Merging is decided later."
    ticket = noting(out_of_the_queue(ticket), withheld=event.patch, withheld_secrets=event.secrets)
    return block(ticket, public(why), "review_ready", None, Gate(name="push", subject=subject))


def _allow_the_push(ticket: Ticket) -> Ticket:
    """Of only what the person was shown: the secrets, or else the workflows."""
    change = Change.of(ticket)
    if change.withheld_secrets:
        return noting(ticket, allowed_secrets=(*change.allowed_secrets, *change.withheld_secrets))
    return noting(ticket, may_push=ticket.commits.head)


def person_decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    decision = event.decision
    require(decision.person, f"Only a person decides the {decision.gate} gate.")
    if decision.outcome == "approve" and decision.gate == "push":
        return proceed(_allow_the_push(ticket), "review_ready", PUBLISH.work)
    if decision.outcome == "approve":
        return to_the_queue(ticket, decision.actor)
    findings = (decision.notes or f"{decision.actor} rejected this change.",)
    ticket = reopened(hearing(refused(ticket), event), findings)
    if not decision.notes:
        # FORGE would only be guessing, at the maintainer's expense.
        why = f"{decision.actor} rejected it without notes. What should change?"
        return block(ticket, public(why), "revising", REVISE.work)
    return proceed(ticket, "revising", REVISE.work)


def dropped(ticket: Ticket, event: Cancelled, _: Registry) -> Ticket:
    return cancelled(refused(ticket) if event.cause == "request" else ticket, event)


def approved_in_advance(ticket: Ticket, event: happened.ApprovedInAdvance, _: Registry) -> Ticket:
    if ticket.in_library:
        return ticket
    ticket = noting(ticket, standing_approver=event.actor, wants_a_person=False)
    return to_the_queue(ticket, event.actor) if ticket.state == "approved" else ticket


def tried_again(ticket: Ticket, event: Retried, _: Registry) -> Ticket:
    """`--fresh` doubts the results, so work that they rejected is checked again as it stands."""
    evidence = Change.of(ticket).evidence
    could_not_run = evidence and "no-report" in evidence.codes.get("needs_human", {})
    if could_not_run and ticket.gate and ticket.gate.name == "review":
        return proceed(ticket.but(epoch=ticket.epoch + event.fresh), "review_ready", VERIFY.work)
    ticket = retried(ticket, event)
    doubted = evidence and evidence.verdict == "reject" and evidence.subject == subject_of(ticket)
    if event.fresh and doubted and ticket.work and ticket.work.step == REVISE.name:
        ticket = proceed(ticket, "review_ready", VERIFY.work)
    return noting(ticket, observed="") if event.fresh else ticket
