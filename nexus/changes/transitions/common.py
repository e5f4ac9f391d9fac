"""What the rules of a change have in common."""

from typing import Any

from forge_agent.steps import REVISE
from harness.base.errors import NotAllowedError
from harness.base.text import one_line, pluralise
from harness.config.registry import Registry
from harness.tickets.change import ChangeState, ReviewOutcome, RoundProgress, review_subject
from harness.tickets.events import Decided
from harness.tickets.flow import advance, block
from harness.tickets.ticket import Gate, Ticket, public_reason
from nexus.changes.merge_queue.steps import MERGE

_MAX_STALLS = 2  # rounds in a row that are no better than the one before


def is_cleared(ticket: Ticket) -> bool:
    """Does every level vouch for this very commit under this very contract?"""
    change, subject = ChangeState.of(ticket), review_subject(ticket)
    return (
        change.approved_contract == change.contract != ""
        and is_current(change.evidence, subject)
        and is_current(change.review, subject)
        and change.approval == subject
        and not (change.story and change.story.pending_sign_offs(subject))
        and (change.benchmarked == subject or not ticket.in_library)
    )


def is_current(judgement: ReviewOutcome | None, subject: str) -> bool:
    return judgement is not None and judgement.subject == subject and judgement.verdict != "reject"


def update_change(ticket: Ticket, **facts: Any) -> Ticket:
    return ticket.with_flow_data(ChangeState.of(ticket).replace(**facts))


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise NotAllowedError(otherwise)


def record_guidance(ticket: Ticket, event: Decided) -> Ticket:
    decision = event.decision
    if not (decision.person and decision.notes):
        return ticket
    said = f"{decision.actor}, at the {decision.gate} gate ({decision.outcome}): {decision.notes}"
    return ticket.replace(guidance=(*ticket.guidance, said))


def record_human_rejection(ticket: Ticket) -> Ticket:
    """A person says no. That counts against SENTINEL only if it had approved this very work."""
    review = ChangeState.of(ticket).review
    was_approved = review and (review.verdict, review.subject) == (
        "approve",
        review_subject(ticket),
    )
    return update_change(ticket, was_refused=True) if was_approved else ticket


def request_human_review(ticket: Ticket, review: ReviewOutcome) -> Ticket:
    why = public_reason(f"SENTINEL needs your judgement: {review.reason}")
    return block(
        ticket, why, "review_ready", None, Gate(name="review", subject=review_subject(ticket))
    )


def approve_merge(ticket: Ticket, approver: str) -> Ticket:
    ticket = update_change(ticket, approval=review_subject(ticket), approver=approver)
    require(is_cleared(ticket), f"{ticket.id} has no current evidence to approve.")
    return schedule_merge(ticket)


def schedule_merge(ticket: Ticket) -> Ticket:
    return advance(ticket, "merging", MERGE.work.replace(lock=ticket.merge_lock))


def leave_merge_queue(ticket: Ticket) -> Ticket:
    return update_change(ticket, approval="", landing="", held="", enqueued="", excused=())


def request_revision(
    ticket: Ticket,
    findings: tuple[str, ...],
    registry: Registry,
    standing: RoundProgress | None = None,
) -> Ticket:
    """Running out of rounds blocks, and so does getting nowhere. Neither ever approves."""
    change = ChangeState.of(ticket)
    is_stuck = bool(standing and change.standing and not standing.is_better_than(change.standing))
    ticket = start_next_round(ticket, findings).increment("review_rounds")
    stalls = ticket.strikes.get("stalls", 0) + 1 if is_stuck else 0
    ticket = update_change(ticket, standing=standing)
    ticket = ticket.replace(strikes=ticket.strikes | {"stalls": stalls})
    rounds = ticket.strikes["review_rounds"]
    left = registry.limits.review_rounds - rounds

    def stop(why: str) -> Ticket:
        reason = public_reason(f"{why} Still open: {summarise_findings(findings)}")
        return block(ticket, reason, "revising", REVISE.work)

    if left <= 0:
        return stop(f"Not approved in {pluralise(rounds, 'round')}.")
    if ticket.strikes.get("rethinks"):
        if stalls >= _MAX_STALLS or (is_stuck and change.rethink):
            return stop("It is not improving, although a different approach was asked for.")
    elif stalls >= _MAX_STALLS or (is_stuck and left == 1):  # its last chance to ask
        ticket = advance(
            update_change(ticket, rethink=True).increment("rethinks"), "revising", REVISE.work
        )
        why = public_reason("It is not improving, so FORGE is asked for a different approach.")
        return ticket.with_reason(why)
    return advance(ticket, "revising", REVISE.work)


def start_next_round(ticket: Ticket, findings: tuple[str, ...]) -> Ticket:
    ticket = update_change(
        leave_merge_queue(ticket), findings=findings, standing=None, rethink=False
    )
    return ticket.increment("returns").replace(round=ticket.round + 1, feedback=findings)


def summarise_findings(findings: tuple[str, ...]) -> str:
    """A finding's first line says what is wrong. The rest may be raw output."""
    return " ".join(one_line(finding.partition("\n")[0], 300) for finding in findings[:3])
