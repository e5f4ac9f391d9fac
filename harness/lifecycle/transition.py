"""The one function that changes a ticket, and the rules that hold in every flow."""

import math

from harness.errors import Refusal
from harness.lifecycle.flow import Flow, block, finish, issue, proceed, wait_for_tickets
from harness.records import events
from harness.records.change import Held
from harness.records.reason import Reason, public
from harness.records.registry import Registry
from harness.records.ticket import BLOCKED, CANCELLED, FAILED, QUEUED, Decision, Ticket, Work
from harness.text import count, one_line

MAX_FAULT_DELAY = 60
FIRST_OUTAGE_DELAY, MAX_OUTAGE_DELAY = 5, 300
# A question, or trouble that is not in the work itself. A person can mend these where they stand.
_MENDABLE = (events.Blocked, events.Faulted, events.Postponed, Held)


def transition(flow: Flow, ticket: Ticket, event: events.Event, registry: Registry) -> Ticket:
    """The ticket after `event`. Its `work` and `gate` say what must happen next."""
    new = _after(flow, ticket, event, registry)
    has_run_out = new.state == BLOCKED != ticket.state and not isinstance(event, _MENDABLE)
    if new.is_bound and has_run_out and not new.needs_a_decision:
        return finish(new, FAILED, new.why)  # what to do about that is for its parent to say
    return new


def _after(flow: Flow, ticket: Ticket, event: events.Event, registry: Registry) -> Ticket:
    if ticket.finished and not any(row.matches(ticket, event) for row in flow.table):
        raise Refusal(f"{ticket.id} is already {ticket.state}.")
    if isinstance(event, events.Decided):
        if event.decision.outcome == "answer" and not ticket.asks_a_question:
            return _answered(flow, ticket, event.decision, registry)
        ticket = _at_its_gate(ticket, event.decision)
    for row in flow.table:
        if row.matches(ticket, event):
            return row.rule(ticket, event, registry)

    first = ticket.work or flow.first_work
    match event:
        case events.Submitted() if first and ticket.version == 0 and ticket.waits_for:
            return wait_for_tickets(ticket, QUEUED, QUEUED, first)
        case events.Submitted() if first and ticket.version == ticket.fence == 0:
            return issue(ticket, first)
        case events.Numbered():
            _running(ticket)
            return ticket.but(children=ticket.children + event.children, wanted=event.children)
        case events.Released() if ticket.resumes and ticket.resumes.work:
            return proceed(ticket, ticket.resumes.state, ticket.resumes.work)
        case events.GivenUp() if ticket.work is None:
            return finish(ticket, FAILED, event.why)
        case events.Claimed():
            work = _issued(ticket, event.fence, worker="")
            state = flow.first_state if ticket.state == QUEUED else ticket.state
            return ticket.but(state=state, work=work.but(worker=event.worker)).with_reason("")
        case events.Prompted():
            _running(ticket)
            return ticket
        case events.CommitsSaved():
            _running(ticket)
            return ticket.but(commits=event.commits)
        case events.AttemptFailed():
            return failed(ticket, event.why, registry.limits.attempts)
        case events.Faulted():
            return _faulted(ticket, event, registry.limits.faults)
        case events.Postponed():
            return postponed(ticket, event.why, registry.limits.wait_minutes, event.seconds)
        case events.Interrupted():
            return issue(ticket, _issued(ticket, event.fence, event.worker))
        case events.BaseRenamed():
            return base_renamed(ticket, event)
        case events.Blocked():
            return block(ticket, event.why, ticket.state, _running(ticket), ticket.gate)
        case events.PutOnHold():
            return block(ticket, event.why, ticket.state, _running(ticket)).but(is_held=True)
        case events.Retried():
            return retried(ticket, event)
        case events.Cancelled():
            return cancelled(ticket, event)
        case events.Declined():
            return ticket
    raise Refusal(f"{ticket.id} is {ticket.state}, where `{event.kind}` does not apply.")


def cancelled(ticket: Ticket, event: events.Cancelled) -> Ticket:
    ticket = ticket.but(is_withdrawn=event.cause == "withdrawal")
    return finish(ticket, CANCELLED, public(f"Cancelled by {event.actor}."))


def base_renamed(ticket: Ticket, event: events.BaseRenamed) -> Ticket:
    """A step that is due begins again. A merge goes to the queue of the new name."""
    if ticket.base != event.old:
        raise Refusal(f"The base of {ticket.id} is {ticket.base}.")
    queue, renamed = ticket.merge_lock, ticket.but(base=event.new)

    def requeued(work: Work) -> Work:
        return work.but(lock=renamed.merge_lock) if work.lock == queue else work

    if (stopped := ticket.suspended) and stopped.work:
        renamed = renamed.but(suspended=stopped.but(work=requeued(stopped.work)))
    return issue(renamed, requeued(ticket.work)) if ticket.work else renamed


def retried(ticket: Ticket, event: events.Retried) -> Ticket:
    """A person's word grants a new allowance of attempts and rounds. Money stays spent."""
    if ticket.asks_a_question:
        raise Refusal(f"{ticket.id} waits for an answer: `openflows answer {ticket.id} TEXT`.")
    if ticket.needs_a_decision:
        raise Refusal(
            f"{ticket.id} waits for a decision: `openflows approve {ticket.id}` "
            f"or `openflows reject {ticket.id} --notes TEXT`."
        )
    if not ticket.suspended or not ticket.suspended.work:
        raise Refusal(f"{ticket.id} is {ticket.state}; only a blocked ticket can be moved on so.")
    renewed = ticket.but(strikes={}, epoch=ticket.epoch + event.fresh)
    return proceed(renewed, ticket.suspended.state, ticket.suspended.work, ticket.gate)


def _answered(flow: Flow, ticket: Ticket, decision: Decision, registry: Registry) -> Ticket:
    said = f'To "{one_line(ticket.reason, 500)}", {decision.actor} answered: {decision.notes}'
    told = ticket.but(feedback=(*ticket.feedback, said), guidance=(*ticket.guidance, said))
    resumed = retried(told, events.Retried())
    if not flow.takes_an_answer(ticket):
        raise Refusal(
            f"No agent would read an answer where {ticket.id} stopped. "
            f"To go on without one: `openflows retry {ticket.id}`."
        )
    return flow.route_answer(resumed, said, registry)


def _at_its_gate(ticket: Ticket, decision: Decision) -> Ticket:
    """Check that `decision` is the one that is due. It wakes a blocked ticket."""
    if ticket.gate is None or ticket.gate.name != decision.gate:
        raise Refusal(f"{ticket.id} is {ticket.state}; its {decision.gate} gate is not open.")
    if ticket.gate.subject != decision.subject:
        raise Refusal(f"{ticket.id} has changed since that decision was made. Look at it again.")
    if ticket.state != BLOCKED or ticket.suspended is None:
        return ticket
    if not decision.person:
        raise Refusal(f"{ticket.id} is blocked, so only a person can decide.")
    return ticket.but(state=ticket.suspended.state, suspended=None)


def failed(ticket: Ticket, reason: Reason, limit: int) -> Ticket:
    work = _running(ticket)
    ticket = ticket.struck("attempts").but(setback=reason.text)
    if ticket.strikes["attempts"] < limit:
        return issue(ticket, work)
    why = public(f"{count(limit, 'attempt')} failed, which is the limit.") + _the_last(reason)
    return block(ticket, why, ticket.state, work, ticket.gate)


def _faulted(ticket: Ticket, event: events.Faulted, limit: int) -> Ticket:
    work = _issued(ticket, event.fence, ticket.work.worker if ticket.work else "")
    ticket = ticket.struck("faults")
    faults = ticket.strikes["faults"]
    if faults < limit:
        return issue(ticket, work, delay=min(3 ** (faults - 1) - 1, MAX_FAULT_DELAY))
    why = public(f"The step {work.step} met {count(faults, 'fault')}.") + _the_last(event.why)
    return block(ticket, why, ticket.state, work, ticket.gate)


def postponed(ticket: Ticket, reason: Reason, minutes: float, at_least: float = 0) -> Ticket:
    """Each wait is as long as all before it, up to five minutes."""
    work, waited = _running(ticket), ticket.strikes.get("seconds postponed", 0)
    delay = max(min(max(waited, FIRST_OUTAGE_DELAY), MAX_OUTAGE_DELAY), math.ceil(at_least))
    if waited + delay > minutes * 60:
        why = public(f"Gave up waiting after {minutes:g} minute{'s' * (minutes != 1)}.") + reason
        return block(ticket, why, ticket.state, work, ticket.gate)
    strikes = ticket.strikes | {"seconds postponed": waited + delay}
    waiting = ticket.but(strikes=strikes).with_reason(public(f"Waiting {delay} s.") + reason)
    return issue(waiting, work, delay)


def _the_last(reason: Reason) -> Reason:
    return reason.map(lambda text: f"The last: {text}")


def _issued(ticket: Ticket, fence: int, worker: str) -> Work:
    if ticket.work is None or (ticket.work.fence, ticket.work.worker) != (fence, worker):
        raise Refusal(f"Attempt {fence} of {ticket.id} was superseded or is already taken.")
    return ticket.work


def _running(ticket: Ticket) -> Work:
    if ticket.work is None or not ticket.work.worker:
        raise Refusal(f"No step of {ticket.id} is running.")
    return ticket.work
