"""Helpers that the transitions of a change share, and `is_cleared`, which guards every merge."""

from typing import Any

from forge_agent.steps import REVISE
from harness.base.errors import NotAllowedError
from harness.base.text import one_line, pluralise
from harness.config.registry import Registry
from harness.tickets.change import ChangeState, ReviewOutcome, RoundProgress, review_subject
from harness.tickets.events import Decided
from harness.tickets.flow import advance, block
from harness.tickets.ticket import QUEUED, Gate, SavedCommits, Ticket, public_reason
from nexus.changes.merge_queue.steps import MERGE

FORGE_STATES = ("building", "testing", "revising")
_MAX_STALLS = 2  # rounds in a row that are no better than the one before

_Findings = tuple[str, ...]


def is_cleared(ticket: Ticket) -> bool:
    """Whether every required review has approved this exact commit under this exact contract."""
    change, subject = ChangeState.of(ticket), review_subject(ticket)
    return (
        change.approved_contract == change.contract != ""
        and is_current(change.evidence, subject)
        and is_current(change.review, subject)
        and change.approval == subject
        and not (change.story and change.story.pending_sign_offs(subject))
        and (change.benchmarked == subject or not ticket.in_library)
    )


def is_current(outcome: ReviewOutcome | None, subject: str) -> bool:
    return outcome is not None and outcome.subject == subject and outcome.verdict != "reject"


def update_change(ticket: Ticket, **fields: Any) -> Ticket:
    return ticket.with_flow_data(ChangeState.of(ticket).replace(**fields))


def get_phase(ticket: Ticket) -> str:
    """Return the ticket's state, or if it is blocked, the state in which it goes on."""
    return (ticket.suspended or ticket).state


def awaits_its_plan(ticket: Ticket) -> bool:
    """Whether no contract is approved yet, or an amendment is not. Nothing is built until then."""
    return get_phase(ticket) in (QUEUED, "planning")


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise NotAllowedError(otherwise)


def require_unmerged(ticket: Ticket) -> None:
    change = ChangeState.of(ticket)
    require(not (change.landing or change.merged_by), "It may be merged already.")


def record_guidance(ticket: Ticket, event: Decided) -> Ticket:
    decision = event.decision
    if not (decision.person and decision.notes):
        return ticket
    text = f"{decision.actor}, at the {decision.gate} gate ({decision.outcome}): {decision.notes}"
    return ticket.replace(guidance=(*ticket.guidance, text))


def record_human_rejection(ticket: Ticket) -> Ticket:
    """Count a person's rejection against SENTINEL, if it had approved this exact work."""
    review, subject = ChangeState.of(ticket).review, review_subject(ticket)
    was_approved = review and review.verdict == "approve" and review.subject == subject
    return update_change(ticket, was_refused=True) if was_approved else ticket


def request_human_review(ticket: Ticket, reason: str) -> Ticket:
    return block_at_review_gate(ticket, f"SENTINEL needs your judgement: {reason}")


def block_at_review_gate(ticket: Ticket, why: str) -> Ticket:
    gate = Gate(name="review", subject=review_subject(ticket))
    return block(ticket, public_reason(why), "review_ready", None, gate)


def schedule_revision(ticket: Ticket) -> Ticket:
    return advance(ticket, "revising", REVISE.work)


def approve_merge(ticket: Ticket, approver: str) -> Ticket:
    ticket = update_change(ticket, approval=review_subject(ticket), approver=approver)
    require(is_cleared(ticket), f"{ticket.id} has no current evidence to approve.")
    return schedule_merge(ticket)


def schedule_merge(ticket: Ticket) -> Ticket:
    return advance(ticket, "merging", MERGE.work.replace(lock=ticket.merge_lock))


def leave_merge_queue(ticket: Ticket, **fields: Any) -> Ticket:
    """Drop the approval and the ticket's place in the queue, and update any other `fields`."""
    fields |= {"approval": "", "landing": "", "held": "", "enqueued": "", "excused": ()}
    return update_change(ticket, ci_stop=None, ci_notes=(), **fields)


def request_revision(
    ticket: Ticket, findings: _Findings, registry: Registry, progress: RoundProgress | None = None
) -> Ticket:
    """Start FORGE's next round, or block if it is out of rounds or has stopped improving."""
    change = ChangeState.of(ticket)
    is_stuck = bool(progress and change.standing and not progress.is_better_than(change.standing))
    ticket = start_next_round(ticket, findings).increment("review_rounds")
    stalls = ticket.strikes.get("stalls", 0) + 1 if is_stuck else 0
    ticket = update_change(ticket, standing=progress)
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
    elif stalls >= _MAX_STALLS or (is_stuck and left == 1):  # before the last round, one is enough
        ticket = schedule_revision(update_change(ticket, rethink=True).increment("rethinks"))
        why = public_reason("It is not improving, so FORGE is asked for a different approach.")
        return ticket.with_reason(why)
    return schedule_revision(ticket)


def start_next_round(ticket: Ticket, findings: _Findings) -> Ticket:
    ticket = leave_merge_queue(ticket, findings=findings, standing=None, rethink=False)
    ticket = update_change(ticket, owes_explanation=False)
    return ticket.increment("returns").replace(round=ticket.round + 1, feedback=findings)


def revise_on_request(ticket: Ticket, requests: _Findings) -> Ticket:
    """Start a round that a person asked for. It does not count towards `limits.review_rounds`."""
    return schedule_revision(start_next_round(ticket, requests).replace(wanted=()))


def take_persons_commits(ticket: Ticket, commits: SavedCommits, theirs: str, thawed: str) -> Ticket:
    """`thawed` is a blob with the frozen tests that they changed, which no longer bind FORGE."""
    if thawed:
        change = ChangeState.of(ticket)
        red = change.red and change.red.unfreeze(thawed, theirs)
        earlier = tuple(proof.unfreeze(thawed, theirs) for proof in change.earlier_red)
        ticket = update_change(ticket, red=red, earlier_red=earlier)
    return leave_merge_queue(ticket.replace(commits=commits), theirs=theirs, withheld="")


def close_threads(ticket: Ticket, head: str) -> Ticket:
    """End the round of the open threads. Their replies are posted once `head` is published."""
    threads = ChangeState.of(ticket).threads
    closed = (thread.replace(replied_at=thread.replied_at or head) for thread in threads)
    return update_change(ticket, threads=tuple(closed))


def summarise_findings(findings: _Findings) -> str:
    """Join the first findings' first lines. Their other lines may be raw output."""
    return " ".join(one_line(finding.partition("\n")[0], 300) for finding in findings[:3])
