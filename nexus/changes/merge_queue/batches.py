"""Stack ready changes on the base's tip, and find how many of them can be merged."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import chain, filterfalse
from typing import NamedTuple

from harness.changes.frozen_tests import load_current_proof
from harness.changes.scope import check_commit
from harness.checks.change_trees import ChangeTrees
from harness.config.repo_config import CONFIG_FILE
from harness.hosts.api import MergeMethod
from harness.runner.attempt import Attempt
from harness.tickets.change_events import MergeRejected
from harness.tickets.evidence import Finding
from nexus.changes.merge_queue.commits import build_merge_commit, can_host_merge
from sentinel.critic import load_evidence
from sentinel.excuses import EXCUSE_CODES
from sentinel.recheck import ExpectedTestResults, MergeRecheckResult, recheck
from sentinel.review import format_feedback
from sentinel.static.pointers import POINTER_CODES

MAX_BATCH = 16


class MergeBatchEntry(NamedTuple):
    """A change in a batch, and the commit that merges it and all before it."""

    attempt: Attempt
    commit: str
    method: MergeMethod


def build_batch(first: Attempt, followers: Iterable[Attempt]) -> list[MergeBatchEntry]:
    mirror, top = first.mirror, first.tip
    batch: list[MergeBatchEntry] = []
    # A submodule or LFS object that cannot be fetched must not stop other changes.
    for attempt in chain([first], filterfalse(_has_pointers, followers)):
        merged = mirror.merge_into(top, attempt.head)
        adds_nothing = merged.tree == mirror.get_tree(top)
        if batch and (merged.conflicts or adds_nothing or not can_host_merge(attempt, top)):
            continue
        top, method = build_merge_commit(attempt, top, merged.tree)
        batch.append(MergeBatchEntry(attempt, top, method))
        # The changes after one to openflows.toml must be judged by the new file.
        changes_rules = mirror.read(top, CONFIG_FILE) != mirror.read(first.tip, CONFIG_FILE)
        if changes_rules or len(batch) == MAX_BATCH:
            break
    return batch


def _has_pointers(attempt: Attempt) -> bool:
    """Whether a person had to approve what the change does to submodules or LFS files."""
    return any(finding.code in POINTER_CODES for finding in load_evidence(attempt).found)


class MergeBatchResult(NamedTuple):
    green: int  # how many can be merged, from the front
    findings: Sequence[Finding] = ()  # what is wrong with the next one
    excused: Sequence[str] = ()  # what fails with those, and on the base too


def check_batch(batch: Sequence[MergeBatchEntry]) -> MergeBatchResult:
    """Test every state that merging the batch could leave the base in."""
    return _check_each_prefix(batch) if batch[0].attempt.host.api else _bisect(batch)


def _check_each_prefix(batch: Sequence[MergeBatchEntry]) -> MergeBatchResult:
    """Test each prefix, since a server merges PRs one by one and may stop after any."""
    excused: dict[str, None] = {}
    for size in range(1, len(batch) + 1):
        result = _check_prefix(batch[:size], retry=True)
        if result.findings:
            return MergeBatchResult(size - 1, result.findings, list(excused))
        excused |= dict.fromkeys(result.excused)
    return MergeBatchResult(len(batch), (), list(excused))


def _bisect(batch: Sequence[MergeBatchEntry]) -> MergeBatchResult:
    """Bisect for the first red change. In a local repository, the rest merge in one move.

    Only the suspect's failures are retried. If they were flakes, it merges with those before it.
    """

    def is_red(size: int) -> bool:
        return bool(_check_prefix(batch[:size], retry=False).findings)

    if not (whole := _check_prefix(batch, retry=False)).findings:
        return MergeBatchResult(len(batch), (), whole.excused)
    suspect = bisect_left(range(1, len(batch)), True, key=is_red)
    if not (result := _check_prefix(batch[: suspect + 1], retry=True)).findings:
        return MergeBatchResult(suspect + 1, (), result.excused)
    excused = _check_prefix(batch[:suspect], retry=False).excused if suspect else ()
    return MergeBatchResult(suspect, result.findings, excused)


def _check_prefix(entries: Sequence[MergeBatchEntry], *, retry: bool) -> MergeRecheckResult:
    first, attempts = entries[0].attempt, [entry.attempt for entry in entries]
    review = load_evidence(first)
    is_excused = any(finding.code in EXCUSE_CODES for finding in review.found)
    if len(entries) == 1 and first.tip == review.base and not (is_excused or _has_pointers(first)):
        return MergeRecheckResult()  # the very tree that was reviewed
    return recheck_together(attempts, first.tip, entries[-1].commit, retry=retry)


def recheck_together(
    attempts: Sequence[Attempt], base: str, commit: str, *, retry: bool = True
) -> MergeRecheckResult:
    """Run the checks again. The reviews and approvals stand, since no agent did the merging."""
    first = attempts[0]
    if found := check_commit(first, commit):
        return MergeRecheckResult(found)
    expected = [
        ExpectedTestResults(
            r.contract, load_current_proof(r), load_evidence(r), r.change.hard_checks
        )
        for r in attempts
    ]
    comparison = ChangeTrees(first.mirror, first.config, base, commit)
    return recheck(comparison, first.checks, expected, retry=retry)


def reject_merge(attempt: Attempt, tip: str, findings: Sequence[Finding]) -> MergeRejected:
    prefix = f"With the latest {attempt.ticket.base} merged in: "
    feedback = tuple(prefix + text for text in format_feedback(findings))
    return MergeRejected(tip=tip, feedback=feedback)
