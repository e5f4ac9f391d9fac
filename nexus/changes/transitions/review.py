"""Transitions from FORGE's handoff, through its reviews, to the merge queue."""

from forge_agent.steps import REVISE
from harness.base.errors import NotAllowedError
from harness.base.text import format_list
from harness.config.registry import Registry
from harness.tickets import change_events
from harness.tickets.change import ChangeState, CiStop, RoundProgress, review_subject
from harness.tickets.events import Cancelled, Decided, Retried
from harness.tickets.evidence import Verdict, pick_worst_verdict
from harness.tickets.flow import advance, block, wait_at_gate
from harness.tickets.ticket import Gate, Ticket, public_reason
from harness.tickets.transition import cancel, retry
from nexus.changes.merge_queue.steps import PUBLISH
from nexus.changes.transitions import build, common, explanations
from nexus.changes.transitions.common import require, update_change
from nexus.feature import installed
from sentinel.critic_records import CRITIC_FINDING
from sentinel.steps import REVIEW, VERIFY

POLICY_APPROVER = "merge.approval"


def on_verified(ticket: Ticket, event: change_events.EvidenceJudged, registry: Registry) -> Ticket:
    judgement = event.judgement
    require(judgement.subject == review_subject(ticket), "That evidence is about other work.")
    ticket = update_change(
        ticket,
        evidence=judgement,
        review=None,
        approval="",
        doubted_ci=(),
        ci_stop=None,
        lines=event.lines,
    )
    if judgement.verdict == "reject":
        ticket = _record_verdict(ticket, "reject")
        progress = RoundProgress(level=1, defects=judgement.defects)
        return common.request_revision(ticket, judgement.feedback, registry, progress)
    if asked := explanations.ask_forge(ticket, event, registry):
        return asked
    if event.outgrew_contract:
        return build.request_late_plan_review(ticket)
    return advance(ticket, "review_ready", REVIEW.work)


def on_reviewed(ticket: Ticket, event: change_events.Reviewed, registry: Registry) -> Ticket:
    evidence, review = ChangeState.of(ticket).evidence, event.judgement
    require(review.subject == review_subject(ticket), "That review is about other work.")
    require(common.is_current(evidence, review.subject), "No evidence stands for this commit.")
    assert evidence is not None
    review = review.replace(verdict=pick_worst_verdict([review.verdict, evidence.verdict]))
    ticket = update_change(ticket, review=review, observed=review.review, last_read=review.review)
    ticket = _record_verdict(ticket, review.verdict)
    if review.verdict == "reject":
        progress = RoundProgress(level=2, defects=review.defects)
        return common.request_revision(ticket, review.feedback, registry, progress)
    return advance_to_merge(update_change(ticket, findings=()), registry)


def _record_verdict(ticket: Ticket, verdict: Verdict) -> Ticket:
    change = ChangeState.of(ticket)
    first, approved = change.first_verdict or verdict, change.was_approved or verdict == "approve"
    return update_change(ticket, first_verdict=first, was_approved=approved)


def on_published(ticket: Ticket, _: change_events.PullRequestUpdated, registry: Registry) -> Ticket:
    return advance_to_merge(ticket, registry)


def advance_to_merge(ticket: Ticket, registry: Registry) -> Ticket:
    """Start the next thing that a reviewed change still needs, or else queue it for merging."""
    change, subject = ChangeState.of(ticket), review_subject(ticket)
    require(common.is_current(change.review, subject), "No review stands for this commit.")
    assert change.review is not None
    earlier_approver = CiStop.find_approver(ticket)
    ticket = update_change(ticket, ci_stop=None)
    if change.story and (due := change.story.pending_sign_offs(subject)):
        return _start_requirement(ticket, due[0])
    if change.offered:
        return advance(ticket, "review_ready", PUBLISH.work)
    if ticket.in_library and change.benchmarked != subject:
        return _start_requirement(ticket, "benchmark")
    if earlier_approver:
        return common.approve_merge(ticket, earlier_approver)
    measured = f" The benchmark: {change.benchmark}" if ticket.in_library else ""
    if change.review.verdict == "needs_human":
        explained = explanations.describe_explanation(change)
        return common.request_human_review(ticket, change.review.reason + explained + measured)
    by_policy = POLICY_APPROVER if registry.merge.approval == "auto" else ""
    approver = change.standing_approver or by_policy
    # A person reads every change to the library, or hostile text could instruct later agents.
    if approver and not (change.wants_a_person or ticket.in_library):
        return common.approve_merge(ticket, approver)
    why = public_reason(f"SENTINEL approves.{measured}")
    return wait_at_gate(ticket, "approved", Gate(name="merge", subject=subject), why)


def _start_requirement(ticket: Ticket, name: str) -> Ticket:
    for feature in installed():
        if name in feature.merge_requirements:
            return feature.merge_requirements[name](ticket)
    raise NotAllowedError(f"{ticket.id} must pass `{name}`, which this OpenFlows does not have.")


def on_push_held(ticket: Ticket, event: change_events.PushNeedsApproval, _: Registry) -> Ticket:
    subject, places = review_subject(ticket), format_list(event.paths)
    if event.secrets:
        subject += f":{event.patch}"  # so that this approval answers no later question
        why = f"There may be a secret in {places}. A push would publish it"
    elif event.fork:
        subject += f":{event.patch}"
        why = (
            f"OpenFlows may not push to {event.fork}, so its fix needs a branch here, with that "
            "fork's commits on it. Such a branch runs its own CI with the repository's secrets"
        )
    else:
        why = f"It changes {places}. A pushed branch runs its own CI with the repository's secrets"
    why += ", so it is not pushed until you approve. Merging is decided later."
    ticket = common.leave_merge_queue(ticket, withheld=event.patch, withheld_secrets=event.secrets)
    if (adopted := ChangeState.of(ticket).adopted) and adopted.copying != "allowed":
        adopted = adopted.replace(copying="asked" if event.fork else "")
        ticket = update_change(ticket, adopted=adopted)
    gate = Gate(name="push", subject=subject)
    return block(ticket, public_reason(why), "review_ready", None, gate)


def _allow_push(ticket: Ticket) -> Ticket:
    """Allow only what the person was shown: the secrets, the workflows, or a fork's commits."""
    change = ChangeState.of(ticket)
    if change.withheld_secrets:
        allowed = (*change.allowed_secrets, *change.withheld_secrets)
        return update_change(ticket, allowed_secrets=allowed)
    if change.adopted and change.adopted.copying == "asked":
        ticket = update_change(ticket, adopted=change.adopted.replace(copying="allowed"))
    return update_change(ticket, may_push=ticket.commits.head)


def _overrule_findings(ticket: Ticket) -> Ticket:
    """A finding that a person has accepted is not raised again, for example after a conflict."""
    review = ChangeState.of(ticket).review
    was_shown = review and CRITIC_FINDING in review.codes.get("needs_human", {})
    return update_change(ticket, last_read="") if was_shown else ticket


def _accept_ci(ticket: Ticket) -> Ticket:
    """An approval overrides only the checks that its question named."""
    stop = CiStop.of(ticket)
    asked = stop.checks if stop and stop.question else ()
    accepted = (*ChangeState.of(ticket).doubted_ci, *asked)
    return update_change(ticket, doubted_ci=accepted, ci_stop=None)


def on_human_decision(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    decision = event.decision
    require(decision.person, f"Only a person decides the {decision.gate} gate.")
    if decision.outcome == "approve" and decision.gate == "push":
        return advance(_allow_push(ticket), "review_ready", PUBLISH.work)
    if decision.outcome == "approve":
        return common.approve_merge(_accept_ci(_overrule_findings(ticket)), decision.actor)
    findings = (decision.notes or f"{decision.actor} rejected this change.",)
    ticket = common.record_guidance(common.record_human_rejection(ticket), event)
    ticket = common.start_next_round(ticket, findings)
    if not decision.notes:
        # FORGE would only be guessing, at the maintainer's expense.
        why = f"{decision.actor} rejected it without notes. What should change?"
        return block(ticket, public_reason(why), "revising", REVISE.work)
    return common.schedule_revision(ticket)


def on_cancelled(ticket: Ticket, event: Cancelled, _: Registry) -> Ticket:
    by_a_person = event.cause == "request"
    return cancel(common.record_human_rejection(ticket) if by_a_person else ticket, event)


def on_approved_in_advance(
    ticket: Ticket, event: change_events.ApprovedInAdvance, _: Registry
) -> Ticket:
    if ticket.in_library or ChangeState.of(ticket).adopted:
        return ticket
    ticket = update_change(ticket, standing_approver=event.actor, wants_a_person=False)
    return common.approve_merge(ticket, event.actor) if ticket.state == "approved" else ticket


def on_retried(ticket: Ticket, event: Retried, _: Registry) -> Ticket:
    """Retry. With `--fresh`, work that the checks rejected is verified again, unchanged."""
    ticket = ticket.replace(budget_usd=event.budget_usd or ticket.budget_usd)
    evidence, subject = ChangeState.of(ticket).evidence, review_subject(ticket)
    could_not_run = evidence and "no-report" in evidence.codes.get("needs_human", {})
    if could_not_run and ticket.gate and ticket.gate.name == "review":
        ticket = ticket.replace(epoch=ticket.epoch + event.fresh)
        return advance(ticket, "review_ready", VERIFY.work)
    ticket = retry(ticket, event)
    was_rejected = evidence and evidence.verdict == "reject" and evidence.subject == subject
    if event.fresh and was_rejected and ticket.work and ticket.work.step == REVISE.name:
        ticket = advance(ticket, "review_ready", VERIFY.work)
    return update_change(ticket, observed="") if event.fresh else ticket
