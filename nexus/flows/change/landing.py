"""In the merge queue."""

from harness.lifecycle.flow import block, finish, proceed
from harness.lifecycle.transition import cancelled, postponed
from harness.records import change as happened
from harness.records.change import Change, subject_of
from harness.records.events import Blocked, Cancelled, PutOnHold
from harness.records.reason import Reason, public
from harness.records.registry import Registry
from harness.records.ticket import Gate, Ticket
from harness.text import listing
from nexus.flows.change.moves import (
    is_cleared,
    noting,
    out_of_the_queue,
    queued,
    require,
    send_back,
)
from sentinel.steps import VERIFY

_MOST_UPDATES = 20
_MOST_LISTED = 20
_PROTECTION_MINUTES = 1  # for a check to start; after that it is a person who is awaited


def _require_cleared(ticket: Ticket, subject: str) -> None:
    require(is_cleared(ticket) and subject == subject_of(ticket), "It is not cleared.")
    require(not Change.of(ticket).merged_by, "It is merged already.")


def landing(ticket: Ticket, event: happened.Landing, _: Registry) -> Ticket:
    _require_cleared(ticket, event.subject)
    return noting(ticket, landing=event.commit)


def failures_excused(ticket: Ticket, event: happened.FailuresExcused, _: Registry) -> Ticket:
    return noting(ticket, excused=event.names)


def ci_needs_decision(ticket: Ticket, event: happened.CiNeedsDecision, _: Registry) -> Ticket:
    why = public(f"{event.reason} Approve to merge it all the same.")
    asked = (*Change.of(ticket).doubted_ci, *event.checks)
    ticket = noting(out_of_the_queue(ticket), doubted_ci=asked)
    return block(ticket, why, "review_ready", None, Gate(name="review", subject=subject_of(ticket)))


def merged(ticket: Ticket, event: happened.Merged, _: Registry) -> Ticket:
    change = Change.of(ticket)
    require(is_cleared(ticket) or bool(change.merged_by), "It is not cleared.")
    by = f" by {change.merged_by}" if change.merged_by else ""
    sentences = [f"Merged into {ticket.base} as {event.commit[:10]}{by}.", event.doubt]
    if change.excused:
        names = listing(change.excused, _MOST_LISTED)
        sentences.append(f"Excused, as failing on {ticket.base} too: {names}.")
    why = public(" ".join(filter(None, sentences))) + Reason(event.error)
    return finish(noting(ticket, landing=event.commit, held=""), "merged", why)


def held(ticket: Ticket, event: happened.Held, registry: Registry) -> Ticket:
    ticket = noting(ticket, landing="", held=event.reason, enqueued=event.enqueued)
    minutes = registry.limits.wait_minutes
    patience = min(minutes, _PROTECTION_MINUTES) if event.by_protection else minutes
    return postponed(ticket, public(event.reason), patience)


def woken(ticket: Ticket, _: happened.Woken, __: Registry) -> Ticket:
    is_running = ticket.work is not None and bool(ticket.work.worker)
    require(bool(Change.of(ticket).held) and not is_running, "Nothing holds its merge.")
    return queued(noting(ticket, held=""))


def base_merged_in(ticket: Ticket, event: happened.BaseMergedIn, _: Registry) -> Ticket:
    """The one case in which judgements pass on to another commit."""
    _require_cleared(ticket, event.subject)
    ticket = ticket.but(commits=event.commits).struck("updates")
    change, subject = Change.of(ticket), subject_of(ticket)
    story = change.story
    assert change.evidence is not None
    assert change.review is not None
    ticket = noting(
        ticket,
        evidence=change.evidence.but(subject=subject),
        review=change.review.but(subject=subject),
        approval=subject,
        story=story and story.but(signed=dict.fromkeys(story.signed, subject)),
        offered=(*change.offered, event.commits.head),
        may_push=event.commits.head,
        landing="",
    )
    if (times := ticket.strikes["updates"]) > _MOST_UPDATES:
        why = f"{ticket.base} moved on {times} times before the branch could be merged."
        return block(ticket, public(why), "merging", ticket.work)
    return queued(ticket)


def rules_changed(ticket: Ticket, _: happened.RulesChanged, __: Registry) -> Ticket:
    return proceed(out_of_the_queue(ticket), "review_ready", VERIFY.work)


def merge_blocked(ticket: Ticket, event: Blocked | PutOnHold, _: Registry) -> Ticket:
    ticket = noting(ticket, landing="", held="", enqueued="")
    stopped = block(ticket, event.why, ticket.state, ticket.work)
    return stopped.but(is_held=isinstance(event, PutOnHold))


def cancelled_while_merging(ticket: Ticket, event: Cancelled, _: Registry) -> Ticket:
    too_late = f"{ticket.id} is landing and may be merged already. `openflows run` settles it."
    require(not Change.of(ticket).landing, too_late)
    return cancelled(ticket, event)


def returned(ticket: Ticket, event: happened.Returned, registry: Registry) -> Ticket:
    ticket = ticket.but(commits=ticket.commits.but(merge_in=event.tip))
    return send_back(ticket, event.feedback, registry)
