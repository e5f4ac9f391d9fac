"""Whether a ticket may go into a batch, as things stand this moment."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.errors import BadInput, Obstacle, Refusal
from harness.hosts.api import Hold, HostApi, HostQueue
from harness.records.change import Change, CiNeedsDecision, FailuresExcused, Returned, RulesChanged
from harness.records.events import Event
from harness.steps.attempt import Attempt
from harness.steps.pushes import persons_push
from harness.text import listing, one_line
from nexus.flows.story.holding import hold
from nexus.liaison import ci
from nexus.liaison.listening import Listener
from nexus.merging.history import earlier_merge
from sentinel.critic import evidence_of
from sentinel.recheck import breaks_a_newer_rule

_CI_START_SECONDS = 60
_MOST_EXCUSES = 1000  # that a ticket's record keeps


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
    pr = rider.change.pr
    assert pr is not None
    return check_ci(rider, api).obstacle or api.queue(pr.number) or api.hold(pr.number)


class CiStatus(NamedTuple):
    obstacle: Event | Hold | None = None
    excused: Sequence[str] = ()  # the red checks that do not stand in the way


def check_ci(rider: Attempt, api: HostApi) -> CiStatus:
    runs = api.ci(rider.head)
    failures = ci.sort_failures(rider, api, runs)
    if failures.own:
        return CiStatus(ci.as_next_round(rider, api, failures.own))
    pending = [
        f"{r.name} ({r.summary})".removesuffix(" ()") for r in runs if r.outcome == "pending"
    ]
    pending += [f"{run.name} (on {rider.ticket.base})" for run in failures.undecided]
    if pending:
        why = f"The repository's CI has not finished: {listing(pending)}."
        return CiStatus(Hold("checking", why))
    accepted = rider.change.doubted_ci
    silent = sorted(set(rider.change.failed_ci).difference(accepted, (run.name for run in runs)))
    is_expected = silent or (not runs and api.ci(rider.ticket.commits.base))
    if is_expected and _was_just_pushed(rider):
        return CiStatus(Hold("checking", "The repository's CI has not started yet."))
    if silent:
        why = f"CI that failed on an earlier commit has not run on this one: {listing(silent)}."
        return CiStatus(CiNeedsDecision(checks=tuple(silent), reason=why))
    if red := [run.name for run in failures.doubtful if run.name not in accepted]:
        why = (
            f"The repository's CI fails here: {listing(red)}. It failed on {rider.ticket.base} "
            "too, but not on both its latest commit and the run before, so this change may be "
            "the cause."
        )
        return CiStatus(CiNeedsDecision(checks=tuple(red), reason=why))
    let_through = (*failures.excused, *failures.doubtful)
    return CiStatus(excused=[f"the CI check `{run.name}`" for run in let_through])


def note_excuses(rider: Attempt, names: Sequence[str]) -> None:
    """So that the ticket and its PR say what was let through."""
    if (kept := tuple(map(one_line, names[:_MOST_EXCUSES]))) != rider.change.excused:
        rider.record(FailuresExcused(names=kept))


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
                is_merged = earlier_merge(rider) or rider.host.merged(change.pr, ticket.base)
                ready = not (is_merged or obstacle(rider))
            if ready:
                yield rider
