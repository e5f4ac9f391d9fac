"""Transitions of a change in the merge queue."""

from harness.base.text import format_list
from harness.config.registry import Registry
from harness.tickets import change_events
from harness.tickets.change import ChangeState, review_subject
from harness.tickets.events import Blocked, Cancelled, InputsStale
from harness.tickets.flow import advance, block, finish
from harness.tickets.ticket import Ticket, TicketReason, public_reason
from harness.tickets.transition import cancel, postpone
from nexus.changes.transitions import common
from nexus.changes.transitions.common import require, update_change
from sentinel.steps import VERIFY

_MAX_UPDATES = 20
_MAX_LISTED = 20
_PROTECTION_MINUTES = 1  # for a required check to start; after that, it waits for a person


def _require_cleared(ticket: Ticket, subject: str) -> None:
    require(common.is_cleared(ticket) and subject == review_subject(ticket), "It is not cleared.")
    require(not ChangeState.of(ticket).merged_by, "It is merged already.")
    require(not ticket.paused_by, "It is paused.")


def on_merge_started(ticket: Ticket, event: change_events.MergeStarted, _: Registry) -> Ticket:
    _require_cleared(ticket, event.subject)
    return update_change(ticket, landing=event.commit)


def on_failures_excused(
    ticket: Ticket, event: change_events.FailuresExcused, _: Registry
) -> Ticket:
    return update_change(ticket, excused=event.names, ci_notes=event.ci_notes)


def on_merged(ticket: Ticket, event: change_events.Merged, _: Registry) -> Ticket:
    change = ChangeState.of(ticket)
    require(common.is_cleared(ticket) or bool(change.merged_by), "It is not cleared.")
    by = f" by {change.merged_by}" if change.merged_by else ""
    sentences = [f"Merged into {ticket.base} as {event.commit[:10]}{by}.", event.doubt]
    sentences += change.ci_notes
    if change.excused:
        names = format_list(change.excused, _MAX_LISTED)
        sentences.append(f"Excused, as failing on {ticket.base} too: {names}.")
    why = public_reason(" ".join(filter(None, sentences))) + TicketReason(event.error)
    return finish(update_change(ticket, landing=event.commit, held=""), "merged", why)


def on_merge_blocked(
    ticket: Ticket, event: change_events.MergeBlocked, registry: Registry
) -> Ticket:
    ticket = update_change(ticket, landing="", held=event.reason, enqueued=event.enqueued)
    minutes = registry.limits.wait_minutes
    delay = min(minutes, _PROTECTION_MINUTES) if event.by_protection else minutes
    return postpone(ticket, public_reason(event.reason), delay)


def on_merge_unblocked(ticket: Ticket, _: change_events.MergeUnblocked, __: Registry) -> Ticket:
    is_running = ticket.work is not None and bool(ticket.work.worker)
    require(bool(ChangeState.of(ticket).held) and not is_running, "Nothing holds its merge.")
    return common.schedule_merge(update_change(ticket, held=""))


def on_base_merged_in(ticket: Ticket, event: change_events.BaseMergedIn, _: Registry) -> Ticket:
    """Carry the reviews over to the merge commit. No other transition may do that."""
    _require_cleared(ticket, event.subject)
    ticket = ticket.replace(commits=event.commits).increment("updates")
    change, subject = ChangeState.of(ticket), review_subject(ticket)
    story = change.story
    assert change.evidence is not None
    assert change.review is not None
    ticket = update_change(
        ticket,
        evidence=change.evidence.replace(subject=subject),
        review=change.review.replace(subject=subject),
        approval=subject,
        story=story and story.replace(signed=dict.fromkeys(story.signed, subject)),
        offered=(*change.offered, event.commits.head),
        may_push=event.commits.head,
        landing="",
        enqueued="",  # the host's own queue drops a PR that conflicts, and it may enter again
    )
    if (times := ticket.strikes["updates"]) > _MAX_UPDATES:
        why = f"{ticket.base} moved on {times} times before the branch could be merged."
        return block(ticket, public_reason(why), "merging", ticket.work)
    return common.schedule_merge(ticket)


def on_rules_changed(ticket: Ticket, _: change_events.RulesChanged, __: Registry) -> Ticket:
    return advance(common.leave_merge_queue(ticket), "review_ready", VERIFY.work)


def on_blocked(ticket: Ticket, event: Blocked | InputsStale, _: Registry) -> Ticket:
    ticket = update_change(ticket, landing="", held="", enqueued="")
    stopped = block(ticket, event.why, ticket.state, ticket.work)
    return stopped.replace(is_held=isinstance(event, InputsStale))


def on_cancelled(ticket: Ticket, event: Cancelled, _: Registry) -> Ticket:
    too_late = f"{ticket.id} is landing and may be merged already. `openflows run` settles it."
    require(not ChangeState.of(ticket).landing, too_late)
    return cancel(ticket, event)


def on_merge_rejected(
    ticket: Ticket, event: change_events.MergeRejected, registry: Registry
) -> Ticket:
    ticket = ticket.replace(commits=ticket.commits.replace(merge_in=event.tip))
    return common.request_revision(ticket, event.feedback, registry)
