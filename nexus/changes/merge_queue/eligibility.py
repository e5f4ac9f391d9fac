"""Decide from fresh facts whether a ticket may join a batch."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError
from harness.base.text import format_list, one_line
from harness.changes.external_pushes import detect_external_push
from harness.config.repo_config import CONFIG_FILE
from harness.hosts.api import HostApi, HostQueueStatus, MergeBlocker
from harness.hosts.branch_rules import matches_check
from harness.runner.attempt import Attempt
from harness.tickets import change_events
from harness.tickets.change import ChangeState
from harness.tickets.change_events import CiNeedsDecision
from harness.tickets.events import Event
from harness.tickets.ticket import NEXUS_ROLE
from nexus.changes.merge_queue.commits import can_host_merge, find_in_history
from nexus.host_sync.ci_triage import CiTriage, build_failure, build_question, triage_ci
from nexus.host_sync.inbound import HostEventReader
from sentinel.critic import load_evidence
from sentinel.recheck import breaks_newer_rule

_CI_START_SECONDS = 60
_UNSEEN_CHECK = "An optional check had not passed, and the token may not read other apps' checks."
_MAX_NAMED = 20
_MAX_EXCUSES = 1000  # that a ticket's record keeps


def poll_objections(attempt: Attempt) -> None:
    """Read the PR's latest events. Raises if one of them took the ticket out of the queue."""
    if api := attempt.host.api:
        HostEventReader(attempt, api).apply_new_events()
        _drop_dismissed_approval(attempt, api)
        attempt.require_lease()
        if attempt.ticket.fence != attempt.work.fence or attempt.ticket.finished:
            raise NotAllowedError(f"{attempt.ticket.id} has left the queue.")


def _drop_dismissed_approval(attempt: Attempt, api: HostApi) -> None:
    """Only for the reviewed head: after the base is merged in, the branch's rules decide."""
    ticket, change = attempt.ticket, attempt.change
    if not (change.pr and change.approval and any(a.startswith("review:") for a in ticket.heard)):
        return
    reviews = api.list_reviews(change.pr.number)
    theirs = [r for r in reviews if (r.author, r.commit) == (change.approver, change.pushed)]
    if any(review.state == "approved" for review in theirs):
        return
    for review in theirs:
        if review.state == "dismissed" and ticket.has_processed([f"review:{review.id}"]):
            event, acts = (
                change_events.ApprovalDismissed(approver=review.author),
                [f"dismissed:{review.id}"],
            )
            with suppress(NotAllowedError):
                attempt.ticket = attempt.engine.apply(ticket, event, NEXUS_ROLE, acts=acts)


def find_blocker(attempt: Attempt) -> Event | MergeBlocker | HostQueueStatus | None:
    ticket, api = attempt.ticket, attempt.host.api
    poll_objections(attempt)
    holds = (extension.check_hold(attempt) for extension in attempt.extensions)
    if event := detect_external_push(attempt) or next(filter(None, holds), None):
        return event
    head = attempt.head
    if conflicts := attempt.mirror.merge_into(attempt.tip, head).conflicts:
        finding = f"{ticket.base} has moved on, and conflicts in {format_list(conflicts)}."
        return change_events.MergeRejected(tip=attempt.tip, feedback=(finding,))
    reviewed = load_evidence(attempt)
    if attempt.tip != reviewed.base and breaks_newer_rule(attempt.compare(head), reviewed):
        return change_events.RulesChanged()
    if api is None:
        return None
    if not can_host_merge(attempt, attempt.tip):
        return MergeBlocker("behind", "The code host cannot merge it until its branch is updated.")
    assert attempt.change.pr is not None
    number, blocker = attempt.change.pr.number, check_ci(attempt, api).blocker
    return blocker or api.get_queue_status(number) or api.find_merge_blocker(number)


class CiVerdict(NamedTuple):
    blocker: Event | MergeBlocker | None = None
    excused: Sequence[str] = ()  # the red checks that keep failing on the base
    notes: tuple[str, ...] = ()  # on the other checks that are or were red


def check_ci(attempt: Attempt, api: HostApi) -> CiVerdict:
    triage, change = triage_ci(attempt, api), attempt.change
    if triage.for_forge:
        return CiVerdict(build_failure(attempt, api, triage.for_forge))
    if triage.pending:
        why = f"The repository's CI has not finished: {format_list(triage.pending)}."
        return CiVerdict(MergeBlocker("checking", why))
    absent = set(change.failed_ci).difference(run.name for run in triage.runs)
    missing = sorted(
        name
        for name in absent.difference(change.doubted_ci)
        if not matches_check(attempt.config.ci.ignore, name)
    )
    is_expected = missing or (not triage.runs and api.list_ci_runs(attempt.ticket.commits.base))
    if is_expected and _was_just_pushed(attempt):
        return CiVerdict(MergeBlocker("checking", "The repository's CI has not started yet."))
    if triage.for_a_person:
        return CiVerdict(build_question(triage))
    if missing:
        names = format_list(missing)
        why = f"CI that failed on an earlier commit has not run on this one: {names}."
        required = tuple(filter(api.get_branch_rules(attempt.ticket.base).requires, missing))
        return CiVerdict(CiNeedsDecision(checks=tuple(missing), reason=why, required=required))
    excused = [f"the CI check `{name}`" for name in triage.excused]
    notes = _describe_red_checks(change, triage, absent)
    is_all_green = all(run.outcome == "passed" for run in triage.runs)
    if is_all_green and change.pr and api.has_unseen_red_check(change.pr.number):
        notes += (_UNSEEN_CHECK,)
    return CiVerdict(excused=excused, notes=notes)


def _describe_red_checks(
    change: ChangeState, triage: CiTriage, absent: set[str]
) -> tuple[str, ...]:
    passed = {run.name for run in triage.runs if run.outcome == "passed"}
    flaky = {rerun.check for rerun in change.ci_reruns if rerun.head == change.pushed}
    accepted = [*triage.accepted, *absent.intersection(change.doubted_ci)]
    groups = {
        f"CI that had not passed, and that {change.approver} approved past": accepted,
        f"CI that had not passed, and that {CONFIG_FILE} ignores": triage.ignored,
        "CI that passed only when it was rerun": list(flaky & passed),
    }
    return tuple(
        f"{what}: {format_list(sorted(names), _MAX_NAMED)}."
        for what, names in groups.items()
        if names
    )


def record_excuses(attempt: Attempt, ci: CiVerdict, of_checks: Sequence[str]) -> None:
    """Record the failures that do not stop the merge, so that the ticket and its PR list them."""
    names = tuple(map(one_line, [*ci.excused, *of_checks][:_MAX_EXCUSES]))
    if (names, ci.notes) != (attempt.change.excused, attempt.change.ci_notes):
        attempt.record(change_events.FailuresExcused(names=names, ci_notes=ci.notes))


def _was_just_pushed(attempt: Attempt) -> bool:
    journal = attempt.store.journal.read(attempt.ticket)
    pushed = max((entry.at for entry in journal if "pr" in entry.data), default=journal[0].at)
    return attempt.store.now() - pushed < _CI_START_SECONDS


def find_followers(first: Attempt) -> Iterator[Attempt]:
    """Yield the other ready tickets, oldest first. The rest report why in their own steps."""
    for ticket in first.store.tickets.open(first.ticket.tenant):
        if ticket.id == first.ticket.id or not ticket.work or ticket.work.lock != first.work.lock:
            continue
        change = ChangeState.of(ticket)
        if not (change.held or change.landing or change.offered or change.merged_by):
            attempt, ready = first.for_ticket(ticket), False
            with suppress(NeedsOperatorError, InputError, NotAllowedError):
                assert change.pr is not None
                merged = find_in_history(attempt) or attempt.host.find_merge(change.pr, ticket.base)
                ready = not (merged or find_blocker(attempt))
            if ready:
                yield attempt
