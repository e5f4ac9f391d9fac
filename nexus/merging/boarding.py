"""Whether a ticket may go into a batch, as things stand this moment."""

from collections.abc import Iterator
from contextlib import suppress

from harness.errors import BadInput, Obstacle, Refusal
from harness.hosts.api import Hold, HostQueue
from harness.records.change import Change, Returned, RulesChanged
from harness.records.events import Event
from harness.steps.attempt import Attempt
from harness.steps.pushes import persons_push
from harness.text import listing
from nexus.flows.story.holding import hold
from nexus.liaison import ci
from nexus.liaison.listening import Listener
from sentinel.critic import evidence_of
from sentinel.recheck import breaks_a_newer_rule

_CI_START_SECONDS = 60


def hear_objections(rider: Attempt) -> None:
    """The last poll may be older than one. Refuses if the ticket has left the queue over it."""
    if api := rider.host.api:
        Listener(rider, api).listen()
        rider.require_lease()
        if rider.ticket.fence != rider.work.fence or rider.ticket.finished:
            raise Refusal(f"{rider.ticket.id} has left the queue.")


def obstacle(rider: Attempt) -> Event | Hold | HostQueue | None:
    ticket, api = rider.ticket, rider.host.api
    hear_objections(rider)
    if news := persons_push(rider) or hold(rider):
        return news
    head = rider.head
    if conflicts := rider.mirror.merge(rider.tip, head).conflicts:
        finding = f"{ticket.base} has moved on, and conflicts in {listing(conflicts)}."
        return Returned(tip=rider.tip, feedback=(finding,))
    reviewed = evidence_of(rider)
    if rider.tip != reviewed.base and breaks_a_newer_rule(rider.compare(head), reviewed):
        return RulesChanged()
    if api is None:
        return None
    runs, pr = api.ci(head), rider.change.pr
    assert pr is not None
    if failed := ci.failure(rider, api, runs):
        return failed
    pending = [
        f"{r.name} ({r.summary})".removesuffix(" ()") for r in runs if r.outcome == "pending"
    ]
    if pending:
        return Hold("checking", f"The repository's CI has not finished: {listing(pending)}.")
    if not runs and _was_just_pushed(rider) and api.ci(ticket.commits.base):
        return Hold("checking", "The repository's CI has not started yet.")
    return api.queue(pr.number) or api.hold(pr.number)


def _was_just_pushed(rider: Attempt) -> bool:
    journal = rider.store.journal.of(rider.ticket)
    pushed = max((entry.at for entry in journal if "pr" in entry.data), default=journal[0].at)
    return rider.store.now() - pushed < _CI_START_SECONDS


def followers(leader: Attempt) -> Iterator[Attempt]:
    """The others that are ready, oldest first. The rest say why not when their own turn comes."""
    for ticket in leader.store.tickets.open(leader.ticket.tenant):
        if ticket.id == leader.ticket.id or not ticket.work or ticket.work.lock != leader.work.lock:
            continue
        change = Change.of(ticket)
        if not (change.held or change.landing or change.offered or change.merged_by):
            rider, ready = leader.on_behalf_of(ticket), False
            with suppress(Obstacle, BadInput, Refusal):
                assert change.pr is not None
                ready = not (obstacle(rider) or rider.host.merged(change.pr, ticket.base))
            if ready:
                yield rider
