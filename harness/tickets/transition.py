"""`apply_event`, the only function that changes a ticket, and the rules that all flows share."""

import math

from harness.base.errors import NotAllowedError
from harness.base.text import format_list, one_line, pluralise
from harness.config.registry import Registry
from harness.tickets import events
from harness.tickets.change_events import CiNeedsDecision, MergeBlocked
from harness.tickets.flow import Flow, advance, block, finish, schedule_step, wait_for_tickets
from harness.tickets.ticket import (
    BLOCKED,
    CANCELLED,
    FAILED,
    MODEL_OUTAGES,
    QUEUED,
    Decision,
    PendingStep,
    ResumePoint,
    Ticket,
    TicketReason,
    public_reason,
)

MAX_FAULT_DELAY = 60
MAX_GUIDANCE_CHARACTERS = 100_000
FIRST_OUTAGE_DELAY, MAX_OUTAGE_DELAY = 5, 300
# These stop a ticket for reasons outside its work, so a child waits for help and does not fail.
_RECOVERABLE = (
    events.Blocked,
    events.PlatformFaulted,
    events.Postponed,
    MergeBlocked,
    CiNeedsDecision,
)


def apply_event(flow: Flow, ticket: Ticket, event: events.Event, registry: Registry) -> Ticket:
    """The ticket after `event`. Its `work` and `gate` say what must happen next."""
    new = flow.explain(ticket, _dispatch(flow, ticket, event, registry), event)
    became_blocked = new.state == BLOCKED and ticket.state != BLOCKED
    is_exhausted = became_blocked and not isinstance(event, _RECOVERABLE)
    if new.is_bound and is_exhausted and not new.needs_a_decision:
        return finish(new, FAILED, new.why)  # its parent decides what to do about that
    return _stop_if_paused(new)


def _stop_if_paused(ticket: Ticket) -> Ticket:
    """A paused ticket takes every event as usual, but stops before its next step."""
    if not (ticket.paused_by and ticket.work) or ticket.work.worker:
        return ticket
    why = public_reason(f"Paused by {ticket.paused_by}.")
    stopped = block(ticket, why, ticket.state, ticket.work, ticket.gate)
    return stopped.replace(
        suspended=ResumePoint(state=ticket.state, work=ticket.work, is_a_pause=True)
    )


def _dispatch(flow: Flow, ticket: Ticket, event: events.Event, registry: Registry) -> Ticket:
    if ticket.finished and not any(row.matches(ticket, event) for row in flow.table):
        raise NotAllowedError(f"{ticket.id} is already {ticket.state}.")
    if isinstance(event, events.Decided):
        if event.decision.outcome == "answer" and not ticket.asks_a_question:
            return _on_answer(flow, ticket, event.decision, registry)
        ticket = _validate_decision(ticket, event.decision)
    for row in flow.table:
        if row.matches(ticket, event):
            return row.rule(ticket, event, registry)

    first = ticket.work or flow.first_work
    match event:
        case events.Submitted() if first and ticket.version == 0 and ticket.waits_for:
            return wait_for_tickets(ticket, QUEUED, QUEUED, first).with_reason(
                _explain_wait(ticket)
            )
        case events.Submitted() if first and ticket.version == ticket.fence == 0:
            return schedule_step(ticket, first)
        case events.ChildIdsReserved():
            _require_running(ticket)
            return ticket.replace(children=ticket.children + event.children, wanted=event.children)
        case events.DependenciesFinished() if ticket.resumes and ticket.resumes.work:
            return advance(ticket, ticket.resumes.state, ticket.resumes.work)
        case events.DependencyFailed() if ticket.work is None:
            return finish(ticket, FAILED, event.why)
        case events.Claimed():  # only a step that no worker has yet
            work = _require_pending(ticket, event.fence, worker="").replace(worker=event.worker)
            state = flow.first_state if ticket.state == QUEUED else ticket.state
            return ticket.with_reason("").replace(state=state, work=work)
        case events.PromptStored():
            _require_running(ticket)
            return ticket
        case events.CommitsSaved():
            _require_running(ticket)
            return ticket.replace(commits=event.commits)
        case events.AttemptFailed():
            return fail_attempt(ticket, event.why, registry.limits.attempts)
        case events.PlatformFaulted():
            return _on_fault(ticket, event, registry.limits.faults)
        case events.Postponed():
            ticket = ticket.increment(MODEL_OUTAGES) if event.is_the_models else ticket
            return postpone(ticket, event.why, registry.limits.wait_minutes, event.seconds)
        case events.Interrupted():
            return schedule_step(ticket, _require_pending(ticket, event.fence, event.worker))
        case events.BaseRenamed():
            return on_base_renamed(ticket, event)
        case events.Blocked():
            return block(ticket, event.why, ticket.state, _require_running(ticket), ticket.gate)
        case events.InputsStale():
            blocked = block(ticket, event.why, ticket.state, _require_running(ticket))
            return blocked.replace(is_held=True)
        case events.Retried():
            return retry(ticket, event)
        case events.GuidanceGiven():
            return add_guidance(ticket, event)
        case events.Paused():
            return pause(ticket, event)
        case events.Unpaused():
            return unpause(ticket)
        case events.Cancelled():
            return cancel(ticket, event)
        case events.HostCommandIgnored():
            return ticket
    raise NotAllowedError(f"{ticket.id} is {ticket.state}, where `{event.kind}` does not apply.")


def add_guidance(ticket: Ticket, event: events.GuidanceGiven) -> Ticket:
    guidance = (*ticket.guidance, event.note)
    if sum(map(len, guidance)) > MAX_GUIDANCE_CHARACTERS:
        raise NotAllowedError(
            f"All that is said to {ticket.id} goes into each of its prompts, and is limited to "
            f"{MAX_GUIDANCE_CHARACTERS:,} characters. Cancel it, and submit what you want now."
        )
    return ticket.replace(guidance=guidance)


def pause(ticket: Ticket, event: events.Paused) -> Ticket:
    return ticket.replace(paused_by=event.actor)


def unpause(ticket: Ticket) -> Ticket:
    """Go on where the pause stopped it. Unlike a retry, this resets no count."""
    if not ticket.paused_by:
        raise NotAllowedError(f"{ticket.id} is not paused.")
    ticket, stop = ticket.replace(paused_by=""), ticket.suspended
    if stop and stop.is_a_pause and stop.work:
        resumed = advance(ticket, stop.state, stop.work, ticket.gate)
        return resumed.replace(setback=ticket.setback)
    return ticket


def _explain_wait(ticket: Ticket) -> TicketReason:
    if ticket.lineage:  # its parent's report shows the order
        return TicketReason("")
    return public_reason(
        f"It waits for {format_list(ticket.waits_for)} to succeed. If that fails, is cancelled or "
        "ends with no change, this ticket fails without starting."
    )


def cancel(ticket: Ticket, event: events.Cancelled) -> Ticket:
    ticket = ticket.replace(is_withdrawn=event.cause == "withdrawal")
    return finish(ticket, CANCELLED, public_reason(f"Cancelled by {event.actor}."))


def on_base_renamed(ticket: Ticket, event: events.BaseRenamed) -> Ticket:
    """Restart the pending step. A merge moves to the new base's merge queue."""
    if ticket.base != event.old:
        raise NotAllowedError(f"The base of {ticket.id} is {ticket.base}.")
    queue, renamed = ticket.merge_lock, ticket.replace(base=event.new)

    def requeue(work: PendingStep) -> PendingStep:
        return work.replace(lock=renamed.merge_lock) if work.lock == queue else work

    if (stopped := ticket.suspended) and stopped.work:
        renamed = renamed.replace(suspended=stopped.replace(work=requeue(stopped.work)))
    return schedule_step(renamed, requeue(ticket.work)) if ticket.work else renamed


def retry(ticket: Ticket, event: events.Retried) -> Ticket:
    """Resume a blocked ticket, and reset its counts of attempts and rounds, but not its cost."""
    name, resume = ticket.id, ticket.suspended
    if ticket.is_stopped_by_a_pause:
        raise NotAllowedError(f"{name} is paused. To go on: `openflows resume {name}`.")
    if ticket.asks_a_question:
        raise NotAllowedError(f"{name} waits for an answer: `openflows answer {name} TEXT`.")
    if ticket.needs_a_decision:
        commands = f"`openflows approve {name}` or `openflows reject {name} --notes TEXT`"
        raise NotAllowedError(f"{name} waits for a decision: {commands}.")
    if not resume or not resume.work:
        raise NotAllowedError(f"{name} is {ticket.state}; only a blocked ticket can be resumed.")
    renewed = ticket.replace(strikes={}, epoch=ticket.epoch + event.fresh)
    return advance(renewed, resume.state, resume.work, ticket.gate)


def _on_answer(flow: Flow, ticket: Ticket, decision: Decision, registry: Registry) -> Ticket:
    note = f'To "{one_line(ticket.reason, 500)}", {decision.actor} answered: {decision.notes}'
    answered = ticket.replace(feedback=(*ticket.feedback, note), guidance=(*ticket.guidance, note))
    resumed = retry(answered, events.Retried())
    if not flow.takes_an_answer(ticket):
        raise NotAllowedError(
            f"No agent would read an answer where {ticket.id} stopped. "
            f"To go on without one: `openflows retry {ticket.id}`."
        )
    return flow.route_answer(resumed, note, registry)


def _validate_decision(ticket: Ticket, decision: Decision) -> Ticket:
    """Check that `decision` is for the open gate and its subject, and unblock the ticket."""
    name, gate = ticket.id, ticket.gate
    if gate is None or gate.name != decision.gate:
        raise NotAllowedError(f"{name} is {ticket.state}; its {decision.gate} gate is not open.")
    if gate.subject != decision.subject:
        raise NotAllowedError(f"{name} has changed since that decision was made. Look at it again.")
    if ticket.state != BLOCKED or ticket.suspended is None:
        return ticket
    if not decision.person:
        raise NotAllowedError(f"{name} is blocked, so only a person can decide.")
    return ticket.replace(state=ticket.suspended.state, suspended=None)


def fail_attempt(ticket: Ticket, reason: TicketReason, limit: int) -> Ticket:
    work = _require_running(ticket)
    ticket = ticket.increment("attempts").replace(setback=reason.text)
    if ticket.strikes["attempts"] < limit:
        return schedule_step(ticket, work)
    why = public_reason(f"{pluralise(limit, 'attempt')} failed, which is the limit.")
    return block(ticket, why + _get_last_reason(reason), ticket.state, work, ticket.gate)


def _on_fault(ticket: Ticket, event: events.PlatformFaulted, limit: int) -> Ticket:
    work = _require_pending(ticket, event.fence, ticket.work.worker if ticket.work else "")
    ticket = ticket.increment("faults")
    faults = ticket.strikes["faults"]
    if faults < limit:
        return schedule_step(ticket, work, delay=min(3 ** (faults - 1) - 1, MAX_FAULT_DELAY))
    why = public_reason(f"The step {work.step} met {pluralise(faults, 'fault')}.")
    return block(ticket, why + _get_last_reason(event.why), ticket.state, work, ticket.gate)


def postpone(ticket: Ticket, reason: TicketReason, minutes: float, at_least: float = 0) -> Ticket:
    """Back off exponentially, and block the ticket once the waits would add up to `minutes`."""
    work, waited = _require_running(ticket), ticket.strikes.get("seconds postponed", 0)
    delay = max(min(max(waited, FIRST_OUTAGE_DELAY), MAX_OUTAGE_DELAY), math.ceil(at_least))
    if waited + delay > minutes * 60:
        why = public_reason(f"Gave up waiting after {pluralise(minutes, 'minute')}.")
        return block(ticket, why + reason, ticket.state, work, ticket.gate)
    ticket = ticket.replace(strikes=ticket.strikes | {"seconds postponed": waited + delay})
    waiting = ticket.with_reason(public_reason(f"Waiting {delay} s.") + reason)
    return schedule_step(waiting, work, delay)


def _get_last_reason(reason: TicketReason) -> TicketReason:
    return reason.map(lambda text: f"The last: {text}")


def _require_pending(ticket: Ticket, fence: int, worker: str) -> PendingStep:
    if ticket.work is None or (ticket.work.fence, ticket.work.worker) != (fence, worker):
        raise NotAllowedError(f"Attempt {fence} of {ticket.id} was superseded or is already taken.")
    return ticket.work


def _require_running(ticket: Ticket) -> PendingStep:
    if ticket.work is None or not ticket.work.worker:
        raise NotAllowedError(f"No step of {ticket.id} is running.")
    return ticket.work
