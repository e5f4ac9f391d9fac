"""Run the checks again for reviewed changes on a newer base. Only new problems count."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.base.errors import NeedsOperatorError
from harness.base.text import format_list
from harness.checks.change_trees import ChangeTrees
from harness.checks.commands import make_reader
from harness.checks.findings import reject
from harness.checks.impact import find_affected_tests
from harness.checks.invocation import Invocation
from harness.checks.names import ResultsByTest, get_case_group
from harness.checks.runner import CheckRunner
from harness.config.repo_config import Check
from harness.contracts.contract import Contract
from harness.languages.path_kinds import affects_everything
from harness.tickets.change import RedProof
from harness.tickets.evidence import CheckResult, Finding, TestResult
from sentinel.collector import EvidenceCollector, run_hard_checks
from sentinel.evidence import CheckRunSet
from sentinel.excuses import EXCUSE_CODES, list_excused
from sentinel.gate import judge_check, judge_frozen_tests
from sentinel.review import CheckSummary, Review, hash_tests
from sentinel.static import assertions, paths, pointers


def breaks_newer_rule(comparison: ChangeTrees, reviewed: Review) -> bool:
    """Whether the change breaks a rule added since its review, such as a protected path."""
    seen = {(finding.code, finding.path) for finding in reviewed.found}
    found = paths.check_changed_paths(comparison)
    return any(f.severity != "note" and (f.code, f.path) not in seen for f in found)


class ExpectedTestResults(NamedTuple):
    """What one change was approved on."""

    contract: Contract
    red: RedProof | None
    review: Review
    hard_checks: Sequence[Check]


_Changes = Sequence[ExpectedTestResults]


class MergeRecheckResult(NamedTuple):
    findings: Sequence[Finding] = ()  # those that stop the merge
    excused: Sequence[str] = ()  # the tests and checks that fail, and on the base too


def recheck(
    comparison: ChangeTrees, runner: CheckRunner, changes: _Changes, *, retry: bool = True
) -> MergeRecheckResult:
    """Check the changes merged together. Without `retry`, a flaky test may give a finding."""
    pointers.fetch_approved(comparison, runner.clones.contents)
    collector = EvidenceCollector(comparison, runner)
    runner.run_linters_together(comparison.head_tree, comparison.base, "the head")
    all_runs = [_collect(collector, c, changes, retry) for c in comparison.config.checks]
    reviewed = (finding for change in changes for finding in change.review.found)
    accepted = {name for f in reviewed if f.code not in EXCUSE_CODES for name in f.tests}
    for runs in all_runs:
        before = (summary.passed for summary in _find_summaries(runs.check, changes))
        has_fewer = len(runs.green.ids_with("passed")) < max(before, default=0)
        newly_broken = runs.runs_on_neither_side and runs.check.as_a_test not in accepted
        if newly_broken or (runs.base.is_incomplete and has_fewer):
            raise NeedsOperatorError(
                f"The check `{runs.check.name}` does not run whole on the base's own tip, so the "
                "merge cannot be verified. Mend the base first.",
                public=True,
            )
    declared = tuple(test for change in changes for test in change.contract.test_changes)
    every = [finding for runs in all_runs for finding in judge_check(runs, declared)]
    every += assertions.check_shadowed_tests(comparison)
    found = [
        finding
        for finding in every
        if finding.severity == "reject"
        or (finding.severity == "needs_human" and not accepted.issuperset(finding.tests))
    ]
    if found and all(finding.code == "excuse-unproven" for finding in found):
        raise NeedsOperatorError(
            f"{found[0].message} So the merge cannot be verified. Mend the base first.", public=True
        )
    frozen = [name for change in changes if change.red for name in change.red.failing]
    found = found or list(judge_frozen_tests(frozen, all_runs))
    found = found or [f for runs in all_runs for f in _check_gained_tests(runs, changes)]
    hard = (check for change in changes for check in change.hard_checks)
    found = found or list(run_hard_checks(hard, comparison, runner))
    return MergeRecheckResult(found, list_excused(every))


def _collect(
    collector: EvidenceCollector, check: Check, changes: _Changes, retry: bool
) -> CheckRunSet:
    """Run the merge. The base is run too, unless the merge is green and has lost no test."""
    comparison, merged = collector.comparison, collector.run_head(check)
    if merged.is_green and _has_every_test(comparison, check, merged, changes):
        return CheckRunSet(check, comparison.tests, (), merged, merged)
    return collector.collect_head_only(check, retry=retry)


def _has_every_test(
    comparison: ChangeTrees, check: Check, merged: CheckResult, changes: _Changes
) -> bool:
    """Whether exactly those tests pass that the reviews saw pass, and that the base has gained."""
    review, mirror = changes[0].review, comparison.mirror
    if not (mirror.has_commit(review.base) and mirror.contains(comparison.base, review.base)):
        return False
    since = ChangeTrees(mirror, comparison.config, review.base, comparison.base)
    if any(affects_everything(edit.path) for edit in since.edits):
        return False
    if (affected := find_affected_tests(since)) is None:
        return False
    new, old = affected.run_by(Invocation.find(check, make_reader(mirror, comparison.base)))
    reported, passed = ResultsByTest(merged.tests), merged.ids_with("passed")
    if not (all(map(reported.find, new)) and passed.issuperset(reported.trace(new))):
        return False
    edited = {test.key for test in old}
    added = reported.trace(test for test in new if test.key not in edited)
    gained = {test.id for summary in _find_summaries(check, changes) for test in summary.gained}
    rest = hash_tests(passed - gained - added.keys())
    return any(summary.kept == rest for summary in _find_summaries(check, changes[:1]))


def _find_summaries(check: Check, changes: _Changes) -> list[CheckSummary]:
    """Find this check's summary in each change's review."""
    return [s for change in changes for s in change.review.checks if s.name == check.name]


def _check_gained_tests(runs: CheckRunSet, changes: _Changes) -> Iterator[Finding]:
    """Require the tests that a change made pass to pass in the merge too."""
    merged = runs.green.by_id()
    # By group, since a case's name may differ from run to run.
    passing = {get_case_group(test) for test in runs.green.tests if test.outcome == "passed"}

    def passes(test: TestResult) -> bool:
        if test.id in merged:
            return merged[test.id].outcome == "passed" or test.id in runs.flaky
        return get_case_group(test) in passing

    gained = (test for summary in _find_summaries(runs.check, changes) for test in summary.gained)
    if lost := [test.id for test in gained if not passes(test)]:
        message = f"These passed in the review, and now fail or do not run: {format_list(lost)}."
        yield reject("test-fails", message, tests=lost)
