"""Gather the evidence: each check, on the trees that the base's and the head's halves make."""

from dataclasses import dataclass

from harness.checks.comparison import Comparison
from harness.checks.runner import CheckRunner
from harness.records.config import Check
from harness.records.evidence import CheckResult


@dataclass(frozen=True)
class Runs:
    check: Check
    base: CheckResult  # base tests, base code: what passed before
    red: CheckResult  # head tests, base code
    kept: CheckResult  # base tests, head code
    green: CheckResult  # head tests, head code


def gather(comparison: Comparison, runner: CheckRunner) -> list[Runs]:
    trees = {
        "the base": comparison.base_tree,
        "the new tests, base code": comparison.red_tree,
        "the old tests, new code": comparison.kept_tree,
        "the head": comparison.head_tree,
    }
    return [
        Runs(check, *(runner.run(check, t, comparison.base, label) for label, t in trees.items()))
        for check in comparison.config.checks
    ]
