"""What the metrics say of a ticket: whether it counts, what it waits for, and why for a person."""

from harness.base.metrics import MODEL_FAILURES, RequestReason, Wait
from harness.tickets import change_events, events
from harness.tickets.ticket import QUESTION, Ticket

_GATE_REASONS: dict[str, RequestReason] = {
    "planning": "plan",
    "push": "push",
    "review": "review",
    "merge": "merge",
    QUESTION: "question",
}
_EVENT_REASONS: dict[type[events.Event], RequestReason] = {
    events.AttemptFailed: "attempts",
    events.PlatformFaulted: "faults",
    events.Postponed: "outage",
    change_events.CiNeedsDecision: "ci",
    change_events.MergeBlocked: "code_host",
    change_events.BaseMergedIn: "code_host",
    # Each of these sends the work back, and stops the ticket only at a limit.
    change_events.ContractProposed: "rounds",
    change_events.HandedOff: "rounds",
    change_events.EvidenceJudged: "rounds",
    change_events.Reviewed: "rounds",
    change_events.CiFailed: "rounds",
    change_events.MergeRejected: "rounds",
}


def is_counted_change(ticket: Ticket) -> bool:
    """Benchmark cases and paperwork do not count. A goal's tickets do, and its PR does not."""
    is_work = not (ticket.trial or is_delivery(ticket) or ticket.facts.get("is_paperwork"))
    return ticket.flow == "change" and is_work


def is_delivery(ticket: Ticket) -> bool:
    return ticket.purpose.kind == "delivery" and not ticket.trial


def split_wait(ticket: Ticket, seconds: float) -> dict[Wait, float]:
    """What a change with no running step waited for, in the `seconds` since its last event."""
    if (work := ticket.work) is None:
        return {"person" if ticket.waits_for_a_person else "tickets": seconds}
    if ticket.facts.get("held") and not ticket.facts.get("enqueued"):
        return {"ci": seconds}
    if work.lock == ticket.merge_lock:
        return {"merge_queue": seconds}
    # The record does not say when the delay began, so an event in the middle of one stretches it.
    delayed = min(seconds, work.delay)
    return {"retry": delayed, "worker": seconds - delayed}


def find_request(before: Ticket, event: events.Event, after: Ticket) -> RequestReason | None:
    """Why this event makes the ticket need a person, if it did not already need one for that."""
    was_asking = before.version > 0 and _is_asking(before)
    is_the_same = was_asking and (before.state, before.gate) == (after.state, after.gate)
    if after.trial or not _is_asking(after) or is_the_same:
        return None
    if (
        after.gate
        and after.needs_a_decision
        and not isinstance(event, change_events.CiNeedsDecision)
    ):
        return _GATE_REASONS.get(after.gate.name, "decision")
    match event:
        case events.Blocked(asked=True):
            return "question"
        case events.Blocked(cause="budget"):
            return "budget"
        case events.Blocked() if event.cause in MODEL_FAILURES:
            return "provider"
        case events.Decided():  # a person who rejects without notes is asked for some
            return "question" if event.decision.person else "rounds"
    return _EVENT_REASONS.get(type(event), "other")


def _is_asking(ticket: Ticket) -> bool:
    """A pause is a person's own choice, so it does not count as needing one."""
    return ticket.waits_for_a_person and not ticket.is_stopped_by_a_pause
