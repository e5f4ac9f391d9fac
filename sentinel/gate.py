"""The gate: from evidence to findings, and from findings to a verdict. It is pure."""

from collections.abc import Iterator, Sequence

from harness.checks.naming import means
from harness.records.contract import Contract
from harness.records.evidence import Finding
from harness.text import listing
from sentinel.evidence import Runs


def judge_runs(
    all_runs: Sequence[Runs], contract: Contract, frozen: Sequence[str], changes_behaviour: bool
) -> list[Finding]:
    findings = [finding for runs in all_runs for finding in _judge_check(runs, contract)]
    if any(finding.severity == "reject" for finding in findings):
        return findings
    passed = {name for runs in all_runs for name in runs.green.having("passed")}
    if lost := [name for name in frozen if name not in passed]:
        message = f"Frozen as red, and not passing on the head: {listing(lost)}."
        findings.append(Finding(code="frozen-test", severity="reject", message=message))
    if changes_behaviour and contract.needs_red_proof and not any(map(_turned_green, all_runs)):
        message = "No test goes from failing on the base's code to passing on the head."
        findings.append(Finding(code="no-red-proof", severity="needs_human", message=message))
    if not all_runs:
        message = "The repository declares no checks, so nothing was run."
        findings.append(Finding(code="no-checks", severity="needs_human", message=message))
    return findings


def _judge_check(runs: Runs, contract: Contract) -> Iterator[Finding]:
    name, green = runs.check.name, runs.green
    failed_before = runs.base.having("failed")
    failing = [t for t in green.tests if t.outcome == "failed" and t.id not in failed_before]
    for test in failing:
        message = f"`{test.id}` fails on the head."
        yield Finding(code="test-fails", severity="reject", message=message, detail=test.message)
    if green.problem or (not failing and green.status != 0 and runs.base.status == 0):
        message = f"The check `{name}` fails on the head: {green.problem or 'see its output'}."
        yield Finding(code="check-fails", severity="reject", message=message, detail=green.output)
        return
    still = green.having("passed") & runs.kept.having("passed")
    lost = [
        test.id
        for test in runs.base.tests
        if test.outcome == "passed"
        and test.id not in still
        and not any(means(declared, test) for declared in contract.test_changes)
    ]
    if lost and not failing:
        message = f"Passed on the base, and no longer as written there: {listing(lost)}."
        yield Finding(code="test-lost", severity="needs_human", message=message)


def _turned_green(runs: Runs) -> bool:
    if runs.check.report == "none":
        return runs.red.status != 0 and runs.green.status == 0
    return bool(runs.green.having("passed") - runs.red.having("passed"))
