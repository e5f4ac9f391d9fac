"""Find the tests that a change to test files can affect."""

from collections.abc import Sequence

from harness.checks.change_trees import ChangeTrees
from harness.checks.selection import Selection
from harness.tickets.evidence import TestResult


def select_results(comparison: ChangeTrees, tests: Sequence[TestResult]) -> Selection:
    return Selection.of_results(tests)
