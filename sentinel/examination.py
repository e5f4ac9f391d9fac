"""L0 and L1, start to end: all of a review that needs no model."""

import re
import time
from collections.abc import Collection

from harness.checks.comparison import Comparison
from harness.checks.red import thawed
from harness.checks.rules import require_a_whole_checkout
from harness.checks.runner import CheckRunner
from harness.checks.scope import scope_findings
from harness.records.change import RedProof
from harness.records.contract import Contract
from sentinel.amendments import Amendments, changed_frozen_tests
from sentinel.criteria import assess
from sentinel.evidence import Runs
from sentinel.gate import Case, judge
from sentinel.gathering import Gatherer
from sentinel.mutation import surviving_mutants
from sentinel.recheck import outdated_excuses
from sentinel.review import CheckSummary, Effort, Review
from sentinel.static import lines, paths, secrets, terms, tests
from sentinel.tests_in_code import rewritten_examples, rewritten_tests
from sentinel.tool_settings import relaxed_settings

# What a test's new file needs around it.
_SCAFFOLDING = re.compile(
    r"""\s*(import |from \S+ import |use |package |mod |class |describe\(|#|//|["'`)}\]]|\w+,$)"""
    r"|.*\brequire\("
)


def examine(
    comparison: Comparison,
    runner: CheckRunner,
    contract: Contract | None,
    red: RedProof | None = None,
    *,
    mutate: bool = False,
    theirs: Collection[str] = (),
    tip: str = "",
    amendments: Amendments | None = None,
) -> Review:
    """`tip` is the base branch's, which may have moved on from the comparison's base."""
    require_a_whole_checkout(comparison.mirror, comparison.base)
    stopped = [
        *scope_findings(comparison.edits, contract, theirs),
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
        *terms.findings(comparison),
        *tests.findings(comparison, contract),
    ]

    if any(finding.code == "submodule-change" for finding in static):
        return review.but(found=tuple(static), effort=effort)  # no run would have its files

    gatherer = Gatherer(comparison, runner, contract.named_tests if contract else ())
    before = len(runner.runs)
    all_runs = [gatherer.gather(check) for check in comparison.config.checks]
    case = Case(
        all_runs,
        contract,
        changes_code=bool(comparison.code_edits),
        changes_tests=bool(comparison.test_edits),
        rewrites_tests=bool(comparison.code_edits) or _rewrites_tests(comparison),
        frozen=red.failing if red else (),
        brings_the_first_tests=comparison.brings_the_first_tests,
    )
    declared = contract.test_changes if contract else ()
    found = [*judge(case), *rewritten_examples(comparison, all_runs, declared)]
    found += rewritten_tests(comparison, all_runs, declared)
    if amendments:
        found += changed_frozen_tests(amendments, declared, all_runs)
    if not any(runs.head_fails for runs in all_runs):
        found += outdated_excuses(comparison, runner, all_runs, tip or comparison.base)
        found += relaxed_settings(comparison, runner, all_runs)
    result = review.but(
        found=(*found, *static),
        assessed=tuple(assess(contract, all_runs)) if contract else (),
        checks=tuple(map(_summary, all_runs)),
    )
    made = runner.runs[before:]
    effort = effort.but(runs=len(made), check_seconds=sum(made))

    if mutate and result.verdict != "reject":
        started = time.monotonic()
        tried, survivors = surviving_mutants(comparison, runner, all_runs)
        effort = effort.but(mutants=tried, mutation_seconds=time.monotonic() - started)
        result = result.but(found=(*result.found, *survivors))
    return result.but(effort=effort)


def _rewrites_tests(comparison: Comparison) -> bool:
    undoing = Comparison(comparison.mirror, comparison.config, comparison.head, comparison.base)
    differing = (
        line for line in (*comparison.added_lines, *undoing.added_lines) if line.kind == "test"
    )
    return not all(_SCAFFOLDING.match(line.text) for line in differing)


def _summary(runs: Runs) -> CheckSummary:
    green, passed_before = runs.green, runs.base.having("passed")
    return CheckSummary(
        name=runs.check.name,
        per_test=runs.check.report != "none",
        passes=not runs.head_fails and (green.status == 0 or bool(green.tests)),
        passed=len(green.having("passed")),
        failed=len(green.having("failed")),
        skipped=len(green.having("skipped")),
        turned_green=len(runs.turned_green),
        canary=runs.canary,
        gained=tuple(t for t in green.tests if t.outcome == "passed" and t.id not in passed_before),
    )
