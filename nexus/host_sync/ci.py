"""Watches the repository's CI. A failure goes to FORGE or a person; a pass frees the ticket."""

from contextlib import suppress

from harness.base.errors import NotAllowedError
from harness.base.record import digest
from harness.hosts.api import HostApi
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import CiStop
from harness.tickets.change_events import CiRecovered, MergeUnblocked
from harness.tickets.events import Event
from harness.tickets.ticket import BLOCKED, NEXUS_ROLE
from nexus.host_sync.ci_triage import CI_ACTOR, CiTriage, build_failure, build_question, triage_ci

_STARTING_SECONDS = 300  # how long after a ticket's last event a first run may still appear


def poll_ci(context: TicketContext, api: HostApi) -> bool:
    """Act on CI's results. Returns whether to poll again: a run's end shows as no activity."""
    ticket, change = context.ticket, context.change
    if ticket.flow != "change" or ticket.paused_by or change.pushed != ticket.commits.head:
        return False
    is_waiting = bool(change.held) or CiStop.awaits_a_pass(ticket)
    handed_over = ticket.state in ("review_ready", "approved", "merging") or (
        ticket.state == BLOCKED and (ticket.needs_a_decision or is_waiting)
    )
    if not handed_over:
        return False
    if ticket.state == "merging" and not change.held:
        return True  # the merge step checks CI itself
    try:
        triage = triage_ci(context, api)
    except NotAllowedError:  # the ticket has moved on, and is synced again for that
        return False
    with suppress(NotAllowedError):
        if event := _choose_event(context, api, triage):
            # A question or a pass is only about the state that was seen.
            fence = None if triage.for_forge else ticket.fence
            context.ticket = context.engine.apply(context.ticket, event, CI_ACTOR, fence=fence)
        elif change.held and not triage.pending:
            _wake_merge(context, api, triage)
    quiet_for = context.store.now() - context.ticket.updated
    if triage.pending or is_waiting:
        return quiet_for < context.registry.limits.wait_minutes * 60
    return quiet_for < (0 if triage.runs else _STARTING_SECONDS)


def _choose_event(context: TicketContext, api: HostApi, triage: CiTriage) -> Event | None:
    ticket, stop = context.ticket, CiStop.of(context.ticket)
    if stop and CiStop.awaits_a_pass(ticket) and triage.settled.issuperset(stop.checks):
        return CiRecovered(checks=stop.checks)
    if triage.for_forge:
        return build_failure(context, api, triage.for_forge)
    # One question covers all, so it waits until every check is over and the review too.
    if triage.pending or not triage.for_a_person:
        return None
    question = build_question(triage)
    if stop and CiStop.is_asking(ticket):
        is_new = (stop.checks, stop.required) != (question.checks, question.required)
        return question if is_new else None
    return question if ticket.state == "approved" else None


def _wake_merge(context: TicketContext, api: HostApi, triage: CiTriage) -> None:
    """Once for each state of things, in case the merge is refused all the same."""
    change = context.change
    assert change.pr is not None
    if news := "a question" if triage.for_a_person else _merge_status_change(context, api):
        reviews = api.list_reviews(change.pr.number)
        state = digest(repr([change.pushed, news, triage.runs, reviews]))[:16]
        event = MergeUnblocked()
        context.ticket = context.engine.apply(context.ticket, event, NEXUS_ROLE, acts=[state])


def _merge_status_change(context: TicketContext, api: HostApi) -> str:
    change = context.change
    assert change.pr is not None
    if change.enqueued:
        queue = api.get_queue_status(change.pr.number)
        is_as_seen = queue and queue.entered and queue.commit in ("", change.enqueued)
        return "" if is_as_seen else repr([queue, change.enqueued])
    blocker = api.find_merge_blocker(change.pr.number)
    return repr(blocker) if blocker is None or blocker.kind == "behind" else ""
