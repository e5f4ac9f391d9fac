"""Whether a ticket may go into a batch, as things stand this moment."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError
from harness.base.text import format_list, one_line
from harness.changes.external_pushes import detect_external_push
from harness.hosts.api import HostApi, HostQueueStatus, MergeBlocker
from harness.runner.attempt import Attempt
from harness.tickets.change import (
    ChangeState,
    CiNeedsDecision,
    FailuresExcused,
    MergeRejected,
    RulesChanged,
)
from harness.tickets.events import Event
from nexus.changes.merge_queue.commits import find_in_history
from nexus.host_sync import ci
from nexus.host_sync.inbound import HostEventReader
from sentinel.critic import load_evidence
from sentinel.recheck import breaks_newer_rule

_CI_START_SECONDS = 60
_MAX_EXCUSES = 1000  # that a ticket's record keeps


def poll_objections(rider: Attempt) -> None:
    """The last poll may be older than one. Refuses if the ticket has left the queue over it."""
    if api := rider.host.api:
        HostEventReader(rider, api).apply_new_events()
        rider.require_lease()
        if rider.ticket.fence != rider.work.fence or rider.ticket.finished:
            raise NotAllowedError(f"{rider.ticket.id} has left the queue.")


def find_blocker(rider: Attempt) -> Event | MergeBlocker | HostQueueStatus | None:
    ticket, api = rider.ticket, rider.host.api
    poll_objections(rider)
    holds = (extension.check_hold(rider) for extension in rider.extensions)
    if news := detect_external_push(rider) or next(filter(None, holds), None):
        return news
    head = rider.head
    if conflicts := rider.mirror.merge(rider.tip, head).conflicts:
        finding = f"{ticket.base} has moved on, and conflicts in {format_list(conflicts)}."
        return MergeRejected(tip=rider.tip, feedback=(finding,))
    reviewed = load_evidence(rider)
    if rider.tip != reviewed.base and breaks_newer_rule(rider.compare(head), reviewed):
        return RulesChanged()
    if api is None:
        return None
    pr = rider.change.pr
    assert pr is not None
    return (
        check_ci(rider, api).blocker
        or api.get_queue_status(pr.number)
        or api.find_merge_blocker(pr.number)
    )


class CiVerdict(NamedTuple):
    blocker: Event | MergeBlocker | None = None
    excused: Sequence[str] = ()  # the red checks that do not stand in the way


def check_ci(rider: Attempt, api: HostApi) -> CiVerdict:
    runs = api.list_ci_runs(rider.head)
    failures = ci.classify_failures(rider, api, runs)
    if failures.own:
        return CiVerdict(ci.ci_failed_event(rider, api, failures.own))
    pending = [
        f"{r.name} ({r.summary})".removesuffix(" ()") for r in runs if r.outcome == "pending"
    ]
    pending += [f"{run.name} (on {rider.ticket.base})" for run in failures.undecided]
    if pending:
        why = f"The repository's CI has not finished: {format_list(pending)}."
        return CiVerdict(MergeBlocker("checking", why))
    accepted = rider.change.doubted_ci
    silent = sorted(set(rider.change.failed_ci).difference(accepted, (run.name for run in runs)))
    is_expected = silent or (not runs and api.list_ci_runs(rider.ticket.commits.base))
    if is_expected and _was_just_pushed(rider):
        return CiVerdict(MergeBlocker("checking", "The repository's CI has not started yet."))
    if silent:
        why = f"CI that failed on an earlier commit has not run on this one: {format_list(silent)}."
        return CiVerdict(CiNeedsDecision(checks=tuple(silent), reason=why))
    if red := [run.name for run in failures.doubtful if run.name not in accepted]:
        why = (
            f"The repository's CI fails here: {format_list(red)}. It failed on {rider.ticket.base} "
            "too, but not on both its latest commit and the run before, so this change may be "
            "the cause."
        )
        return CiVerdict(CiNeedsDecision(checks=tuple(red), reason=why))
    let_through = (*failures.excused, *failures.doubtful)
    return CiVerdict(excused=[f"the CI check `{run.name}`" for run in let_through])


def record_excuses(rider: Attempt, names: Sequence[str]) -> None:
    """So that the ticket and its PR say what was let through."""
    if (kept := tuple(map(one_line, names[:_MAX_EXCUSES]))) != rider.change.excused:
        rider.record(FailuresExcused(names=kept))


def _was_just_pushed(rider: Attempt) -> bool:
    journal = rider.store.journal.read(rider.ticket)
    pushed = max((entry.at for entry in journal if "pr" in entry.data), default=journal[0].at)
    return rider.store.now() - pushed < _CI_START_SECONDS


def find_followers(leader: Attempt) -> Iterator[Attempt]:
    """The others that are ready, oldest first. The rest say why not when their own turn comes."""
    for ticket in leader.store.tickets.open(leader.ticket.tenant):
        if ticket.id == leader.ticket.id or not ticket.work or ticket.work.lock != leader.work.lock:
            continue
        change = ChangeState.of(ticket)
        if not (change.held or change.landing or change.offered or change.merged_by):
            rider, ready = leader.for_ticket(ticket), False
            with suppress(NeedsOperatorError, InputError, NotAllowedError):
                assert change.pr is not None
                is_merged = find_in_history(rider) or rider.host.find_merge(change.pr, ticket.base)
                ready = not (is_merged or find_blocker(rider))
            if ready:
                yield rider
