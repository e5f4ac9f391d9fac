"""L1 again, for reviewed changes on a newer base. Only what is new since their reviews counts."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.checks.comparison import Comparison
from harness.checks.runner import CheckRunner
from harness.errors import Obstacle
from harness.records.change import RedProof
from harness.records.config import Check
from harness.records.contract import Contract
from harness.records.evidence import Finding
from sentinel import hard_checks
from sentinel.gate import Case, judge_check, judge_frozen
from sentinel.gathering import Gatherer
from sentinel.review import Review
from sentinel.static import paths


def breaks_a_newer_rule(comparison: Comparison, reviewed: Review) -> bool:
    """As when the base has since protected a path that the change touches."""
    seen = {(finding.code, finding.path) for finding in reviewed.found}
    found = paths.findings(comparison)
    return any(f.severity != "note" and (f.code, f.path) not in seen for f in found)


class Promise(NamedTuple):
    """What one change was approved on."""

    contract: Contract
    red: RedProof | None
    review: Review
    hard_checks: Sequence[Check]


def regressions(
    comparison: Comparison, runner: CheckRunner, promises: Sequence[Promise], *, retry: bool = True
) -> list[Finding]:
    """Of all these changes together. Without `retry`, a flaky test may be among the findings."""
    gatherer = Gatherer(comparison, runner, carry=False)
    all_runs = [gatherer.on_the_head_alone(c, retry=retry) for c in comparison.config.checks]
    for runs in (runs for runs in all_runs if runs.base.is_incomplete):
        before = (c.passed for p in promises for c in p.review.checks if c.name == runs.check.name)
        if runs.green.problem or len(runs.green.having("passed")) < max(before, default=0):
            raise Obstacle(
                f"The check `{runs.check.name}` does not run whole on the base's own tip, so the "
                "merge cannot be verified. Mend the base first."
            )
    known = {name for p in promises for finding in p.review.found for name in finding.tests}
    declared = tuple(test for promise in promises for test in promise.contract.test_changes)
    found = [
        finding
        for runs in all_runs
        for finding in judge_check(runs, declared)
        if finding.severity == "reject"
        or (finding.severity == "needs_human" and not known.issuperset(finding.tests))
    ]
    frozen = [name for promise in promises if promise.red for name in promise.red.failing]
    found = found or list(judge_frozen(Case(all_runs, None, True, True, frozen=frozen)))
    hard = (check for promise in promises for check in promise.hard_checks)
    return found or list(hard_checks.failures(hard, comparison, runner))
