"""Merge a tested batch into the base, and delete its branches once the base is known to pass."""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError
from harness.base.text import format_list
from harness.changes.base_status import record_base_status
from harness.checks.change_trees import ChangeTrees
from harness.hosts.api import HostApi, MergeBlocker, MergeMethod
from harness.runner.attempt import Attempt
from harness.sandbox.protocol import KILLED
from harness.tickets.change import review_subject
from harness.tickets.change_events import Merged, MergeStarted
from nexus.changes.merge_queue import eligibility
from nexus.changes.merge_queue.batches import MergeBatchEntry
from nexus.changes.merge_queue.commits import find_in_history, format_merge_message
from sentinel.collector import EvidenceCollector
from sentinel.critic import load_evidence
from sentinel.evidence import NOT_STARTED, CheckRunSet

# After each merge, a server works out again whether the others can be merged.
_SETTLING_SECONDS = (0.5, 1, 1, 2, 2, 4, 4)
# A dead attempt's request may still be in flight, and Gitea would grant both.
_IN_FLIGHT_SECONDS = (1, 2, 2)

_NOT_MERGED_YET = MergeBlocker("checking", "The code host has not merged it yet.")


class MergedChange(NamedTuple):
    attempt: Attempt
    commit: str


def find_earlier_merge(first: Attempt) -> str:
    """Return the commit in which an earlier attempt or a person merged it, or "" if none did."""
    change = first.change
    assert change.pr is not None
    if change.landing and first.mirror.contains(first.tip, change.landing):
        return change.landing
    for pause in (0, *(_IN_FLIGHT_SECONDS if change.landing and first.host.api else ())):
        time.sleep(pause)
        if merge := first.host.find_merge(change.pr, first.ticket.base):
            return merge.commit
    if commit := find_in_history(first):
        return commit
    if change.landing:
        _record_not_merged(first)
    return ""


def merge_batch(
    batch: Sequence[MergeBatchEntry], tip: str, excused: Sequence[str]
) -> tuple[list[MergedChange], MergeBlocker | None]:
    """Merge from the front, and return those merged, and what held up the rest.

    With neither, the base has moved or a change is no longer eligible.
    Each was tested on top of those before it, so none is merged unless all are still eligible.
    """
    first, started = batch[0].attempt, 0
    merged: list[MergedChange] = []
    blocker = None
    for entry in takewhile(lambda entry: _is_still_eligible(entry, excused), batch):
        with suppress(NotAllowedError):
            _record_merge_started(entry.attempt, entry.commit)
            started += 1
    if started == len(batch) and (api := first.host.api):
        merged, blocker = _merge_on_server(api, batch, tip)
    elif started == len(batch):
        has_moved = first.host.advance_base(first.ticket.base, tip, batch[-1].commit)
        merged = [MergedChange(entry.attempt, entry.commit) for entry in batch if has_moved]
    for entry in (entry for entry in batch[len(merged) :] if entry.attempt.change.landing):
        with suppress(NotAllowedError):
            _record_not_merged(entry.attempt)
    return merged, blocker


def _is_still_eligible(entry: MergeBatchEntry, excused: Sequence[str]) -> bool:
    """Check again, since the tests took minutes. The ticket's own step reports any problem."""
    attempt, pr = entry.attempt, entry.attempt.change.pr
    assert pr is not None
    with suppress(NeedsOperatorError, NotAllowedError):
        eligibility.poll_objections(attempt)
        api = attempt.host.api
        ci = eligibility.check_ci(attempt, api) if api else eligibility.CiVerdict()
        if not (ci.blocker or attempt.host.find_merge(pr, attempt.ticket.base)):
            eligibility.record_excuses(attempt, ci, excused)
            return True
    return False


def _merge_on_server(
    api: HostApi, batch: Sequence[MergeBatchEntry], tip: str
) -> tuple[list[MergedChange], MergeBlocker | None]:
    """Merge one PR at a time. A server pins only the head, so check the base before each."""
    first, merged = batch[0].attempt, list[MergedChange]()
    for attempt, commit, method in batch:
        if first.mirror.get_tree(first.refresh_base()) != first.mirror.get_tree(tip):
            break
        try:
            blocker = _request_merge(api, attempt, method)
            assert attempt.change.pr is not None
            if not (merge := attempt.host.find_merge(attempt.change.pr, attempt.ticket.base)):
                return merged, blocker or _NOT_MERGED_YET
        except NeedsOperatorError:
            if not merged:
                raise
            break  # its own merge step will report the same error
        merged.append(MergedChange(attempt, merge.commit))
        tip = commit
    return merged, None


def _request_merge(api: HostApi, attempt: Attempt, method: MergeMethod) -> MergeBlocker | None:
    pr = attempt.change.pr
    assert pr is not None
    title, _, body = format_merge_message(attempt).partition("\n\n")
    for pause in (0, *_SETTLING_SECONDS):
        time.sleep(pause)
        blocker = api.merge(pr.number, attempt.head, method, f"{title} (#{pr.number})", body)
        if blocker is None or blocker.kind != "checking":
            break
    return blocker


def _record_not_merged(attempt: Attempt) -> None:
    _record_merge_started(attempt, "")  # an empty commit clears `landing`


def _record_merge_started(attempt: Attempt, commit: str) -> None:
    attempt.record(MergeStarted(subject=review_subject(attempt.ticket), commit=commit))


def finish_merge(first: Attempt, merged: Sequence[MergedChange], tested: str = "") -> Merged:
    """Finish the other tickets, and return this one's outcome. `tested` is a tree that passed."""
    tree = first.mirror.get_tree(first.refresh_base())
    doubt, error = ("", "") if tree == tested else _verify_after_merge(first)
    _record_new_tip(first, tree)
    for attempt, commit in merged:
        if not doubt:
            first.require_lease()
            attempt.host.delete_branch(attempt.ticket.branch, attempt.change.pushed)
        if attempt is not first:
            with suppress(NotAllowedError):
                attempt.record(Merged(commit=commit, doubt=doubt, error=error))
    return Merged(commit=merged[0].commit, doubt=doubt, error=error)


def _record_new_tip(first: Attempt, tree: str) -> None:
    """Record the base's status, using the review's results if it was of this very tree."""
    with suppress(NeedsOperatorError, InputError):  # the merge stands, whatever the new rules say
        review = load_evidence(first) if first.change.evidence else None
        checks = review.checks if review and review.tree == tree else ()
        record_base_status(first, {c.name: c.passes and not c.failed for c in checks})


def _verify_after_merge(first: Attempt) -> tuple[str, str]:
    """Test a tip that differs from the tested tree. Return a warning and its error, if any."""
    base, evidence = first.ticket.base, first.change.evidence
    was_green = evidence and evidence.verdict != "reject"
    if was_green and load_evidence(first).tree == first.mirror.get_tree(first.tip):
        return "", ""
    untested = f"{base} could not be tested afterwards, so the branch was kept."
    try:
        head, start = first.head, first.ticket.commits.base
        comparison = ChangeTrees(first.mirror, first.config, start, first.tip)
        collector = EvidenceCollector(comparison, first.checks)
        all_runs = [collector.collect_head_only(check) for check in first.config.checks]
    except (NeedsOperatorError, InputError) as error:
        return untested, str(error)
    failing = [runs for runs in all_runs if runs.head_fails]
    if red := [f"`{runs.check.name}`" for runs in failing if not _explain_inconclusive(runs)]:
        return f"{base} now fails {format_list(red)}, so the branch was kept.", ""
    if failing:
        errors = (f"`{runs.check.name}`: {_explain_inconclusive(runs)}." for runs in failing)
        return untested, " ".join(errors)
    if not first.mirror.is_merged(first.tip, head):
        return f"{base} has since changed or reverted some of it, so the branch was kept.", ""
    return "", ""


def _explain_inconclusive(runs: CheckRunSet) -> str:
    """Say why a failure may be the machine's fault. Empty if the check really ran and failed."""
    if runs.green.status == KILLED:
        return "it was killed"
    if runs.runs_on_neither_side:
        return "it cannot run on the commit that the work began at either"
    return runs.green.problem or ("it did not start" if runs.green.status in NOT_STARTED else "")
