"""Checks that one change brings with it, as a goal's PR does. How the base fares is no excuse."""

from collections.abc import Iterable, Iterator

from harness.checks.comparison import ChangeTrees
from harness.checks.runner import CheckRunner
from harness.records.config import Check
from harness.records.evidence import Finding


def run_hard_checks(
    checks: Iterable[Check], comparison: ChangeTrees, runner: CheckRunner
) -> Iterator[Finding]:
    for check in checks:
        result = runner.run(check, comparison.head_tree, comparison.base, "the head")
        if not result.is_green:
            yield Finding(
                code="check-fails",
                severity="reject",
                message=f"The hard check `{check.name}` fails on the head.",
                detail=f"{result.output}\n{result.problem}".strip(),
            )
