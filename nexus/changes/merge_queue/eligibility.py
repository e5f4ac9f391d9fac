"""Decide from fresh facts whether a ticket may join a batch."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError
from harness.base.text import format_list, one_line
from harness.changes.external_pushes import detect_external_push
from harness.hosts.api import HostApi, HostQueueStatus, MergeBlocker
from harness.runner.attempt import Attempt
from harness.tickets import change as events
from harness.tickets.change import ChangeState, CiNeedsDecision
from harness.tickets.events import Event
from nexus.changes.merge_queue.commits import can_host_merge, find_in_history
from nexus.host_sync import ci
from nexus.host_sync.inbound import HostEventReader
from sentinel.critic import load_evidence
from sentinel.recheck import breaks_newer_rule

_CI_START_SECONDS = 60
_MAX_EXCUSES = 1000  # that a ticket's record keeps


def poll_objections(attempt: Attempt) -> None:
    """Read the PR's latest events. Raises if one of them took the ticket out of the queue."""
    if api := attempt.host.api:
        HostEventReader(attempt, api).apply_new_events()
        attempt.require_lease()
        if attempt.ticket.fence != attempt.work.fence or attempt.ticket.finished:
            raise NotAllowedError(f"{attempt.ticket.id} has left the queue.")


def find_blocker(attempt: Attempt) -> Event | MergeBlocker | HostQueueStatus | None:
    ticket, api = attempt.ticket, attempt.host.api
    poll_objections(attempt)
    holds = (extension.check_hold(attempt) for extension in attempt.extensions)
    if event := detect_external_push(attempt) or next(filter(None, holds), None):
        return event
    head = attempt.head
    if conflicts := attempt.mirror.merge_into(attempt.tip, head).conflicts:
        finding = f"{ticket.base} has moved on, and conflicts in {format_list(conflicts)}."
        return events.MergeRejected(tip=attempt.tip, feedback=(finding,))
    reviewed = load_evidence(attempt)
    if attempt.tip != reviewed.base and breaks_newer_rule(attempt.compare(head), reviewed):
        return events.RulesChanged()
    if api is None:
        return None
    if not can_host_merge(attempt, attempt.tip):
        return MergeBlocker("behind", "The code host cannot merge it until its branch is updated.")
    assert attempt.change.pr is not None
    number, blocker = attempt.change.pr.number, check_ci(attempt, api).blocker
    return blocker or api.get_queue_status(number) or api.find_merge_blocker(number)


class CiVerdict(NamedTuple):
    blocker: Event | MergeBlocker | None = None
    excused: Sequence[str] = ()  # the red checks that do not stand in the way


def check_ci(attempt: Attempt, api: HostApi) -> CiVerdict:
    runs, base = api.list_ci_runs(attempt.head), attempt.ticket.base
    failures = ci.classify_failures(attempt, api, runs)
    if failures.own:
        return CiVerdict(ci.ci_failed_event(attempt, api, failures.own))
    unfinished = (run for run in runs if run.outcome == "pending")
    pending = [f"{run.name} ({run.summary})" if run.summary else run.name for run in unfinished]
    pending += [f"{run.name} (on {base})" for run in failures.undecided]
    if pending:
        why = f"The repository's CI has not finished: {format_list(pending)}."
        return CiVerdict(MergeBlocker("checking", why))
    accepted = attempt.change.doubted_ci
    missing = sorted(set(attempt.change.failed_ci).difference(accepted, (r.name for r in runs)))
    is_expected = missing or (not runs and api.list_ci_runs(attempt.ticket.commits.base))
    if is_expected and _was_just_pushed(attempt):
        return CiVerdict(MergeBlocker("checking", "The repository's CI has not started yet."))
    if missing:
        names = format_list(missing)
        why = f"CI that failed on an earlier commit has not run on this one: {names}."
        return CiVerdict(CiNeedsDecision(checks=tuple(missing), reason=why))
    if red := [run.name for run in failures.doubtful if run.name not in accepted]:
        why = (
            f"The repository's CI fails here: {format_list(red)}. It failed on {base} too, but not "
            "on both its latest commit and the run before, so this change may be the cause."
        )
        return CiVerdict(CiNeedsDecision(checks=tuple(red), reason=why))
    allowed = (*failures.excused, *failures.doubtful)
    return CiVerdict(excused=[f"the CI check `{run.name}`" for run in allowed])


def record_excuses(attempt: Attempt, names: Sequence[str]) -> None:
    """Record the excused failures, so that the ticket and its PR list them."""
    if (kept := tuple(map(one_line, names[:_MAX_EXCUSES]))) != attempt.change.excused:
        attempt.record(events.FailuresExcused(names=kept))


def _was_just_pushed(attempt: Attempt) -> bool:
    journal = attempt.store.journal.read(attempt.ticket)
    pushed = max((entry.at for entry in journal if "pr" in entry.data), default=journal[0].at)
    return attempt.store.now() - pushed < _CI_START_SECONDS


def find_followers(leader: Attempt) -> Iterator[Attempt]:
    """Yield the other ready tickets, oldest first. The rest report why not when they lead."""
    for ticket in leader.store.tickets.open(leader.ticket.tenant):
        if ticket.id == leader.ticket.id or not ticket.work or ticket.work.lock != leader.work.lock:
            continue
        change = ChangeState.of(ticket)
        if not (change.held or change.landing or change.offered or change.merged_by):
            attempt, ready = leader.for_ticket(ticket), False
            with suppress(NeedsOperatorError, InputError, NotAllowedError):
                assert change.pr is not None
                merged = find_in_history(attempt) or attempt.host.find_merge(change.pr, ticket.base)
                ready = not (merged or find_blocker(attempt))
            if ready:
                yield attempt
