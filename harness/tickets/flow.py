"""A flow is a transition table. Its rules build the next ticket with the helpers here.

A reason that is given as a plain string is private: see `TicketReason`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from harness.config.registry import Registry
from harness.tickets.events import Event
from harness.tickets.ticket import (
    BLOCKED,
    MODEL_OUTAGES,
    QUEUED,
    Gate,
    PendingStep,
    ResumePoint,
    Ticket,
    TicketReason,
)

TransitionRule = Callable[[Ticket, Any, Registry], Ticket]


@dataclass(frozen=True)
class Transition:
    """Apply `rule` on `event` in one of `states`, and only during `steps` if any are given."""

    states: Collection[str]
    event: type[Event]
    rule: TransitionRule
    steps: Collection[str] = ()

    def matches(self, ticket: Ticket, event: Event) -> bool:
        if type(event) is not self.event or ticket.state not in self.states:
            return False
        running = ticket.work.step if ticket.work and ticket.work.worker else None
        return not self.steps or running in self.steps


@dataclass(frozen=True)
class Flow:
    name: str
    first_state: str
    first_work: PendingStep | None  # with none, its table says what `Submitted` does
    table: Sequence[Transition]
    gates: Collection[str] = ()
    ends: Collection[str] = ()  # its final states, besides `cancelled`
    announced: Collection[str] = ()  # the final states that people are notified of
    # Whether an agent would read an answer to this blocked ticket. If not, it is refused.
    takes_an_answer: Callable[[Ticket], bool] = lambda ticket: False
    # Takes the ticket as `retry` would leave it, and sends the answer to the right agent.
    route_answer: Callable[[Ticket, str, Registry], Ticket] = lambda ticket, *_: ticket
    # Takes the ticket before and after an event, and may add to the reason of the latter.
    explain: Callable[[Ticket, Ticket, Event], Ticket] = lambda _, ticket, __: ticket
    list_blobs: Callable[[Ticket], Collection[str]] = lambda ticket: ()  # that it needs to go on

    @property
    def live_states(self) -> set[str]:
        named = {state for row in self.table for state in row.states}
        return {QUEUED, BLOCKED, self.first_state, *named} - set(self.ends)


def advance(ticket: Ticket, state: str, work: PendingStep, gate: Gate | None = None) -> Ticket:
    """Finish the current step and schedule the next."""
    per_step = ("faults", "seconds postponed", MODEL_OUTAGES)
    strikes = {kind: count for kind, count in ticket.strikes.items() if kind not in per_step}
    ticket = _clear_step(ticket, state, "").replace(gate=gate, strikes=strikes, setback="")
    return schedule_step(ticket, work)


def schedule_step(ticket: Ticket, work: PendingStep, delay: float = 0) -> Ticket:
    """Make `work` pending under a new fence, which supersedes every earlier attempt."""
    fence = ticket.fence + 1
    return ticket.replace(work=work.replace(fence=fence, worker="", delay=delay), fence=fence)


def wait_at_gate(ticket: Ticket, state: str, gate: Gate, reason: TicketReason | str) -> Ticket:
    """Wait for a person's decision, as a normal part of the flow."""
    return _clear_step(ticket, state, reason).replace(gate=gate)


def wait_for_tickets(
    ticket: Ticket, state: str, then: str, work: PendingStep, *, if_one_is_held: bool = False
) -> Ticket:
    """Wait for its siblings (while queued) or its children, then run `work` in `then`."""
    resumes = ResumePoint(state=then, work=work, if_one_is_held=if_one_is_held)
    return _clear_step(ticket, state, "").replace(resumes=resumes)


def block(
    ticket: Ticket,
    reason: TicketReason | str,
    state: str,
    work: PendingStep | None,
    gate: Gate | None = None,
) -> Ticket:
    """Stop for a person. `retry` goes on with `work` in `state`; a decision answers `gate`."""
    suspended = ResumePoint(state=state, work=work)
    return _clear_step(ticket, BLOCKED, reason).replace(gate=gate, suspended=suspended)


def finish(ticket: Ticket, state: str, reason: TicketReason | str = "") -> Ticket:
    return _clear_step(ticket, state, reason).replace(finished=True, wanted=(), paused_by="")


def _clear_step(ticket: Ticket, state: str, reason: TicketReason | str) -> Ticket:
    idle = ticket.replace(state=state, work=None, gate=None, suspended=None, resumes=None)
    return idle.replace(is_held=False).with_reason(reason)
