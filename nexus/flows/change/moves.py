"""What the rules of a change have in common."""

from typing import Any

from forge_agent.steps import REVISE
from harness.errors import Refusal
from harness.lifecycle.flow import block, proceed
from harness.records.change import Change, Judgement, Standing, subject_of
from harness.records.events import Decided
from harness.records.reason import public
from harness.records.registry import Registry
from harness.records.ticket import Gate, Ticket
from harness.text import count, one_line
from nexus.merging.steps import MERGE

_MOST_STALLS = 2  # rounds in a row that are no better than the one before


def is_cleared(ticket: Ticket) -> bool:
    """Does every level vouch for this very commit under this very contract?"""
    change, subject = Change.of(ticket), subject_of(ticket)
    return (
        change.approved_contract == change.contract != ""
        and stands(change.evidence, subject)
        and stands(change.review, subject)
        and change.approval == subject
        and not (change.story and change.story.still_due(subject))
        and (change.benchmarked == subject or not ticket.in_library)
    )


def stands(judgement: Judgement | None, subject: str) -> bool:
    return judgement is not None and judgement.subject == subject and judgement.verdict != "reject"


def noting(ticket: Ticket, **facts: Any) -> Ticket:
    return ticket.knowing(Change.of(ticket).but(**facts))


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Refusal(otherwise)


def hearing(ticket: Ticket, event: Decided) -> Ticket:
    decision = event.decision
    if not (decision.person and decision.notes):
        return ticket
    said = f"{decision.actor}, at the {decision.gate} gate ({decision.outcome}): {decision.notes}"
    return ticket.but(guidance=(*ticket.guidance, said))


def refused(ticket: Ticket) -> Ticket:
    """A person says no. That counts against SENTINEL only if it had approved this very work."""
    review = Change.of(ticket).review
    was_approved = review and (review.verdict, review.subject) == ("approve", subject_of(ticket))
    return noting(ticket, was_refused=True) if was_approved else ticket


def ask_for_judgement(ticket: Ticket, review: Judgement) -> Ticket:
    why = public(f"SENTINEL needs your judgement: {review.reason}")
    return block(ticket, why, "review_ready", None, Gate(name="review", subject=subject_of(ticket)))


def to_the_queue(ticket: Ticket, approver: str) -> Ticket:
    ticket = noting(ticket, approval=subject_of(ticket), approver=approver)
    require(is_cleared(ticket), f"{ticket.id} has no current evidence to approve.")
    return queued(ticket)


def queued(ticket: Ticket) -> Ticket:
    return proceed(ticket, "merging", MERGE.work.but(lock=ticket.merge_lock))


def out_of_the_queue(ticket: Ticket) -> Ticket:
    return noting(ticket, approval="", landing="", held="", enqueued="", excused=())


def send_back(
    ticket: Ticket, findings: tuple[str, ...], registry: Registry, standing: Standing | None = None
) -> Ticket:
    """Running out of rounds blocks, and so does getting nowhere. Neither ever approves."""
    change = Change.of(ticket)
    is_stuck = bool(standing and change.standing and not standing.is_better_than(change.standing))
    ticket = reopened(ticket, findings).struck("review_rounds")
    stalls = ticket.strikes.get("stalls", 0) + 1 if is_stuck else 0
    ticket = noting(ticket, standing=standing)
    ticket = ticket.but(strikes=ticket.strikes | {"stalls": stalls})
    rounds = ticket.strikes["review_rounds"]
    left = registry.limits.review_rounds - rounds

    def stop(why: str) -> Ticket:
        reason = public(f"{why} Still open: {still_open(findings)}")
        return block(ticket, reason, "revising", REVISE.work)

    if left <= 0:
        return stop(f"Not approved in {count(rounds, 'round')}.")
    if ticket.strikes.get("rethinks"):
        if stalls >= _MOST_STALLS or (is_stuck and change.rethink):
            return stop("It is not improving, although a different approach was asked for.")
    elif stalls >= _MOST_STALLS or (is_stuck and left == 1):  # its last chance to ask
        ticket = proceed(noting(ticket, rethink=True).struck("rethinks"), "revising", REVISE.work)
        why = public("It is not improving, so FORGE is asked for a different approach.")
        return ticket.with_reason(why)
    return proceed(ticket, "revising", REVISE.work)


def reopened(ticket: Ticket, findings: tuple[str, ...]) -> Ticket:
    ticket = noting(out_of_the_queue(ticket), findings=findings, standing=None, rethink=False)
    return ticket.struck("returns").but(round=ticket.round + 1, feedback=findings)


def still_open(findings: tuple[str, ...]) -> str:
    """A finding's first line says what is wrong. The rest may be raw output."""
    return " ".join(one_line(finding.partition("\n")[0], 300) for finding in findings[:3])
