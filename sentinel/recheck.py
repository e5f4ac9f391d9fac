"""L1 again, for reviewed changes on a newer base. Only what is new since their reviews counts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.base.errors import NeedsOperatorError
from harness.base.text import format_list
from harness.checks.base_rules import require_full_checkout
from harness.checks.change_trees import ChangeTrees
from harness.checks.names import strip_parameters
from harness.checks.runner import CheckRunner
from harness.config.repo_config import Check
from harness.contracts.contract import Contract
from harness.tickets.change import RedProof
from harness.tickets.evidence import Finding, TestResult
from sentinel import collector
from sentinel.collector import EvidenceCollector
from sentinel.evidence import CheckEvidence
from sentinel.excuses import EXCUSE_CODES, list_excused
from sentinel.gate import GateInput, judge_check, judge_frozen_tests
from sentinel.review import CheckSummary, Review
from sentinel.static import assertions, paths


def breaks_newer_rule(comparison: ChangeTrees, reviewed: Review) -> bool:
    """As when the base has since protected a path that the change touches."""
    seen = {(finding.code, finding.path) for finding in reviewed.found}
    found = paths.check_changed_paths(comparison)
    return any(f.severity != "note" and (f.code, f.path) not in seen for f in found)


class MergeExpectation(NamedTuple):
    """What one change was approved on."""

    contract: Contract
    red: RedProof | None
    review: Review
    hard_checks: Sequence[Check]


class RecheckResult(NamedTuple):
    findings: Sequence[Finding] = ()  # those that stop the merge
    excused: Sequence[str] = ()  # the tests and checks that fail, and on the base too


def recheck(
    comparison: ChangeTrees,
    runner: CheckRunner,
    promises: Sequence[MergeExpectation],
    *,
    retry: bool = True,
) -> RecheckResult:
    """Of all these changes together. Without `retry`, a flaky test may be among the findings."""
    require_full_checkout(comparison.mirror, comparison.base)
    gatherer = EvidenceCollector(comparison, runner)
    all_runs = [gatherer.collect_head_only(c, retry=retry) for c in comparison.config.checks]
    reviewed = (finding for promise in promises for finding in promise.review.found)
    accepted = {name for f in reviewed if f.code not in EXCUSE_CODES for name in f.tests}
    for runs in all_runs:
        before = (summary.passed for summary in _find_summaries(runs, promises))
        has_fewer = len(runs.green.ids_with("passed")) < max(before, default=0)
        is_news = runs.runs_on_neither_side and runs.check.as_a_test not in accepted
        if is_news or (runs.base.is_incomplete and has_fewer):
            raise NeedsOperatorError(
                f"The check `{runs.check.name}` does not run whole on the base's own tip, so the "
                "merge cannot be verified. Mend the base first.",
                public=True,
            )
    declared = tuple(test for promise in promises for test in promise.contract.test_changes)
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
    frozen = [name for promise in promises if promise.red for name in promise.red.failing]
    found = found or list(judge_frozen_tests(GateInput(all_runs, None, True, True, frozen=frozen)))
    found = found or [f for runs in all_runs for f in _check_gained_tests(runs, promises)]
    hard = (check for promise in promises for check in promise.hard_checks)
    found = found or list(collector.run_hard_checks(hard, comparison, runner))
    return RecheckResult(found, list_excused(every))


def _find_summaries(
    runs: CheckEvidence, promises: Sequence[MergeExpectation]
) -> Iterator[CheckSummary]:
    """What each change's review saw of this check."""
    return (c for p in promises for c in p.review.checks if c.name == runs.check.name)


def _check_gained_tests(
    runs: CheckEvidence, promises: Sequence[MergeExpectation]
) -> Iterator[Finding]:
    """What a change made pass must pass in the merge, though the base never passed it."""
    merged = runs.green.by_id()
    # By family, since a case's name may differ from run to run.
    passing = {
        (test.suite, strip_parameters(test))
        for test in runs.green.tests
        if test.outcome == "passed"
    }

    def passes(test: TestResult) -> bool:
        if test.id in merged:
            return merged[test.id].outcome == "passed" or test.id in runs.flaky
        return (test.suite, strip_parameters(test)) in passing

    gained = (test for summary in _find_summaries(runs, promises) for test in summary.gained)
    lost = [test.id for test in gained if not passes(test)]
    if lost:
        message = f"These passed in the review, and now fail or do not run: {format_list(lost)}."
        yield Finding(code="test-fails", severity="reject", message=message, tests=tuple(lost))


def check_excuses_on_tip(
    comparison: ChangeTrees, runner: CheckRunner, all_runs: Sequence[CheckEvidence], tip: str
) -> Iterator[Finding]:
    """What failed where the change began may since have been mended on the base's `tip`."""
    mirror, head = comparison.mirror, comparison.head
    checks = [runs.check for runs in all_runs if list_excused(judge_check(runs, ()))]
    if not checks or tip == comparison.base or (merged := mirror.merge(tip, head)).conflicts:
        return  # whatever resolves a conflict is reviewed afresh
    commit = mirror.commit(merged.tree, [tip, head], "The change on the tip")
    gatherer = EvidenceCollector(ChangeTrees(mirror, comparison.config, tip, commit), runner)
    for check in checks:
        for found in judge_check(gatherer.collect_head_only(check), ()):
            if found.severity == "reject" or found.code in ("excuse-unproven", "flaky-change"):
                message = f"With the latest base merged in: {found.message}"
                yield Finding(
                    code="excuse-unproven",
                    severity="needs_human",
                    message=message,
                    detail=found.detail,
                    tests=found.tests if found.severity == "needs_human" else (),
                )
