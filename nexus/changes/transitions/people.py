"""Transitions for a person who talks to a change, pauses it, or takes it over."""

from harness.config.registry import Registry
from harness.tickets import change_events
from harness.tickets.change import ChangeState
from harness.tickets.events import GuidanceGiven, Paused, Unpaused
from harness.tickets.flow import advance
from harness.tickets.ticket import Ticket
from harness.tickets.transition import add_guidance, pause, unpause
from nexus.changes.transitions import common
from nexus.changes.transitions.common import require, update_change
from sentinel.steps import VERIFY


def on_guidance(ticket: Ticket, event: GuidanceGiven, _: Registry) -> Ticket:
    """Guidance that comes after FORGE's handoff starts a round, or it would be merged unread."""
    _require_not_landing(ticket)
    is_paperwork = ChangeState.of(ticket).is_paperwork
    require(not is_paperwork, f"{ticket.id} only carries documents, so no agent would read that.")
    ticket = add_guidance(ticket, event)
    if common.awaits_its_plan(ticket):
        # With evidence, a plan that is read after its build goes on to the critic, not to FORGE.
        return update_change(ticket, evidence=None)
    if common.get_phase(ticket) in common.FORGE_STATES:
        return ticket
    return common.revise_on_request(ticket, (event.note,))


def on_paused(ticket: Ticket, event: Paused, _: Registry) -> Ticket:
    """A PR must leave the host's own merge queue, which knows nothing of the pause."""
    _require_not_landing(ticket)
    if ChangeState.of(ticket).held:
        ticket = common.schedule_merge(update_change(ticket, held="", enqueued=""))
    return pause(ticket, event)


def on_unpaused(ticket: Ticket, _: Unpaused, __: Registry) -> Ticket:
    """In a folder, the branch may still be at what was checked out, which is no person's push."""
    change = ChangeState.of(ticket)
    if (given := change.checked_out) and not change.is_ours(given.head):
        ticket = update_change(ticket, offered=(*change.offered, given.head))
    return unpause(update_change(ticket, checked_out=None))


def on_checked_out(ticket: Ticket, event: change_events.CheckedOut, _: Registry) -> Ticket:
    require(bool(ticket.paused_by) and not ticket.work, f"{ticket.id} was resumed meanwhile.")
    return update_change(ticket, checked_out=event.commits)


def on_handed_back(ticket: Ticket, event: change_events.HandedBack, _: Registry) -> Ticket:
    _require_not_landing(ticket)
    is_as_seen = not ticket.work and ticket.commits.head == event.onto
    require(is_as_seen, f"{ticket.id} has moved on meanwhile. Hand it back again.")
    change, head = ChangeState.of(ticket), event.commits.head
    ticket = common.take_persons_commits(ticket, event.commits, head, event.thawed)
    ticket = update_change(
        ticket,
        checked_out=None,
        unvetted=event.unvetted,
        title=change.title or ticket.title,
        offered=(*change.offered, head) if head != change.pushed else change.offered,
    )
    said = GuidanceGiven(actor=event.actor, text=event.notes)
    ticket = add_guidance(ticket, said) if event.notes else ticket
    if common.awaits_its_plan(ticket):
        return unpause(ticket) if ticket.paused_by else ticket
    ticket = update_change(ticket, handed_over="").replace(paused_by="", strikes={}, wanted=())
    if event.notes:
        return common.revise_on_request(ticket, (said.note,))
    ticket = update_change(ticket, threads=tuple(t for t in change.threads if t.replied_at))
    return advance(ticket.replace(feedback=()), "review_ready", VERIFY.work)


def on_thread_answered(ticket: Ticket, event: change_events.ThreadAnswered, _: Registry) -> Ticket:
    answer = {"reply": event.text, "declined": event.declined}
    threads = (
        thread.replace(**answer) if thread.id == event.thread and not thread.replied_at else thread
        for thread in ChangeState.of(ticket).threads
    )
    return update_change(ticket, threads=tuple(threads))


def _require_not_landing(ticket: Ticket) -> None:
    change = ChangeState.of(ticket)
    is_landing = change.landing or change.merged_by
    require(not is_landing, f"{ticket.id} is landing, and may be merged already.")
