"""The red run, which FORGE's proof and SENTINEL's review share, and the tests that it freezes."""

from collections.abc import Mapping

from harness.checks.comparison import Comparison
from harness.checks.narrowing import only_files
from harness.checks.runner import CheckRunner
from harness.records.config import Check
from harness.records.evidence import CheckResult, Finding
from harness.records.globs import Globs
from harness.text import one_line


def test_checks(comparison: Comparison) -> list[Check]:
    """Those that run tests. Beside one that reports them, a check with no report is a linter."""
    checks = comparison.config.checks
    return [check for check in checks if check.report != "none" or check.tests] or list(checks)


def run_red(check: Check, comparison: Comparison, runner: CheckRunner, carry: bool) -> CheckResult:
    """Only the changed test files, if the check can do that and nothing else of the tests moved."""
    own = Globs(check.scope or ["**"])
    changed = [edit.path for edit in comparison.test_edits if edit.new and edit.path in own]
    with_tests = {definition.path for definition in comparison.tests.new}
    narrow = only_files(check, changed) if with_tests.issuperset(changed) else None
    label = "the new tests and the old code"
    return runner.run(narrow or check, comparison.red_tree, comparison.base, label, carry=carry)


def thawed(comparison: Comparison, frozen: Mapping[str, str]) -> list[Finding]:
    """A frozen test may move or be reformatted. Nothing else."""
    names = {key.rpartition("::")[2] for key in frozen}
    present = {d.fingerprint for d in comparison.tests.new if d.name.rpartition("::")[2] in names}
    lines = {definition.key: definition.line for definition in comparison.tests.new}
    return [
        Finding(
            code="frozen-test",
            severity="reject",
            message=f"`{one_line(key)}` was frozen once seen to fail, and has changed since.",
            path=one_line(key.partition("::")[0]),
            line=lines.get(key),
        )
        for key, fingerprint in frozen.items()
        if fingerprint not in present
    ]
