"""L0 and L1, start to end: all of a review that needs no model."""

import time
from collections.abc import Sequence

from harness.checks.comparison import Comparison
from harness.checks.red import thawed
from harness.checks.runner import CheckRunner
from harness.checks.scope import scope_findings
from harness.records.change import RedProof
from harness.records.contract import Contract
from sentinel.criteria import assess
from sentinel.evidence import Runs
from sentinel.gate import Case, judge
from sentinel.gathering import Gatherer
from sentinel.mutation import surviving_mutants
from sentinel.review import CheckSummary, Effort, Review
from sentinel.static import lines, paths, secrets, tests


def examine(
    comparison: Comparison,
    runner: CheckRunner,
    contract: Contract | None,
    red: RedProof | None = None,
    *,
    mutate: bool = False,
) -> Review:
    stopped = [
        *scope_findings(comparison.edits, contract),
        *thawed(comparison, red.frozen if red else {}),
    ]
    review = Review(
        base=comparison.base, head=comparison.head, tree=comparison.head_tree, found=tuple(stopped)
    )
    if stopped:
        return review

    started = time.monotonic()
    leaks = secrets.findings(comparison, runner.clones.settings)
    effort = Effort(secret_scan_seconds=time.monotonic() - started)
    static = [
        *paths.findings(comparison),
        *leaks,
        *lines.findings(comparison),
        *tests.findings(comparison, contract),
    ]

    def judged(all_runs: Sequence[Runs]) -> Review:
        changes = bool(comparison.code_edits), bool(comparison.test_edits)
        found = judge(Case(all_runs, contract, *changes, frozen=red.failing if red else ()))
        return review.but(
            found=(*found, *static),
            assessed=tuple(assess(contract, all_runs)) if contract else (),
            checks=tuple(_summary(runs, comparison) for runs in all_runs),
        )

    gatherer = Gatherer(comparison, runner, contract.named_tests if contract else ())
    before = len(runner.runs)
    all_runs = [gatherer.gather(check) for check in comparison.config.checks]
    # A round that fails on its own results is spared the rest. Any other runs the whole suite.
    if not any(runs.head_fails and runs.green.tree == comparison.head_tree for runs in all_runs):
        all_runs = [gatherer.on_the_exact_tree(runs) for runs in all_runs]
    result = judged(all_runs)
    made = runner.runs[before:]
    effort = effort.but(runs=len(made), check_seconds=sum(made))

    if mutate and result.verdict != "reject":
        started = time.monotonic()
        tried, survivors = surviving_mutants(comparison, runner, all_runs)
        effort = effort.but(mutants=tried, mutation_seconds=time.monotonic() - started)
        result = result.but(found=(*result.found, *survivors))
    return result.but(effort=effort)


def _summary(runs: Runs, comparison: Comparison) -> CheckSummary:
    green = runs.green
    expected = (
        [(runs.red, comparison.red_tree), (runs.kept, comparison.kept_tree)] if runs.red else []
    )
    return CheckSummary(
        name=runs.check.name,
        per_test=runs.check.report != "none",
        passes=not runs.head_fails and (green.status == 0 or bool(green.tests)),
        passed=len(green.having("passed")),
        failed=len(green.having("failed")),
        skipped=len(green.having("skipped")),
        turned_green=len(runs.turned_green),
        canary=runs.canary,
        carried=any(r and r.tree != tree for r, tree in [*expected, (green, comparison.head_tree)]),
    )
