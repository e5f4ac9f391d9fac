"""Transitions for the repository's own CI: reruns, rounds, questions, and going on afterwards."""

from harness.base.text import format_list
from harness.config.registry import Registry
from harness.tickets import change_events
from harness.tickets.change import ChangeState, CiStop, RoundProgress, review_subject
from harness.tickets.flow import advance, block
from harness.tickets.ticket import BLOCKED, Ticket, public_reason
from nexus.changes.merge_queue.steps import PUBLISH
from nexus.changes.transitions import build, common, review
from nexus.changes.transitions.common import require, update_change
from sentinel.steps import VERIFY


def on_rerun_asked(ticket: Ticket, event: change_events.CiRerunAsked, _: Registry) -> Ticket:
    reruns = (*ChangeState.of(ticket).ci_reruns, *event.reruns)
    return update_change(
        ticket, ci_reruns=tuple(rerun for rerun in reruns if rerun.head == ticket.commits.head)
    )


def on_failed(ticket: Ticket, event: change_events.CiFailed, registry: Registry) -> Ticket:
    change = ChangeState.of(ticket)
    common.require_unmerged(ticket)
    require(event.head == ticket.commits.head, "That is about another commit.")
    is_waiting = ticket.needs_a_decision or bool(change.held) or CiStop.is_asking(ticket)
    require(ticket.state != BLOCKED or is_waiting, "It is blocked.")
    stop = _build_stop(ticket, event.checks)
    ticket = update_change(
        ticket,
        failed_ci=tuple(sorted({*change.failed_ci, *event.checks})),
        ci_seen=change.ci_seen | dict.fromkeys(event.checks, ticket.commits.patch),
    )
    ticket = ticket.replace(commits=ticket.commits.replace(merge_in=event.tip))
    progress = RoundProgress(level=3, defects=len(event.feedback))
    ticket = common.request_revision(ticket, event.feedback, registry, progress)
    return update_change(ticket, ci_stop=stop)


def on_handed_off(ticket: Ticket, event: change_events.HandedOff, registry: Registry) -> Ticket:
    """FORGE may answer a red check by changing nothing. The next look at CI then asks a person."""
    has_unread = event.guidance_read is not None and ticket.guidance[event.guidance_read :]
    if has_unread or not ChangeState.of(ticket).ci_stop or not build.is_same_work(ticket, event):
        return build.on_handed_off(ticket, event, registry)
    build.require_offered(ticket, event)
    return _resume(update_change(ticket, notes=event.notes), registry)


def on_needs_decision(ticket: Ticket, event: change_events.CiNeedsDecision, _: Registry) -> Ticket:
    require(ticket.state != BLOCKED or CiStop.is_asking(ticket), "It is blocked.")
    stop = _build_stop(ticket, event.checks)
    advice = "Approve to merge it all the same, or rerun it: a pass frees the ticket by itself."
    if event.required:
        advice = (
            f"{ticket.base} requires {format_list(event.required)}, so no approval gets past it. "
            "Rerun it, and a pass frees the ticket by itself. Or tell FORGE what to change."
        )
    why = "\n".join([f"{event.reason} {advice}", *event.causes])
    ticket = common.leave_merge_queue(ticket)
    if event.required:
        ticket = block(ticket, public_reason(why), "review_ready", PUBLISH.work)
    else:
        ticket = common.block_at_review_gate(ticket, why)
    return update_change(
        ticket, ci_stop=stop.replace(question=event.reason, required=event.required)
    )


def on_recovered(ticket: Ticket, event: change_events.CiRecovered, registry: Registry) -> Ticket:
    stop = CiStop.of(ticket)
    require(stop is not None and stop.checks == event.checks, "CI did not stop it.")
    require(CiStop.awaits_a_pass(ticket), "It waits for something else.")
    return _resume(ticket, registry)


def _build_stop(ticket: Ticket, checks: tuple[str, ...]) -> CiStop:
    change, subject = ChangeState.of(ticket), review_subject(ticket)
    approver = change.approver if change.approval == subject else CiStop.find_approver(ticket)
    return CiStop(subject=subject, checks=checks, approver=approver, guidance=len(ticket.guidance))


def _resume(ticket: Ticket, registry: Registry) -> Ticket:
    """Go on from where CI stopped the ticket, with the review and the approval that it had."""
    ticket = update_change(ticket, findings=(), rethink=False)
    ticket = ticket.replace(feedback=(), commits=ticket.commits.replace(merge_in=""))
    if common.is_current(ChangeState.of(ticket).review, review_subject(ticket)):
        return review.advance_to_merge(ticket, registry)
    return advance(update_change(ticket, ci_stop=None), "review_ready", VERIFY.work)
