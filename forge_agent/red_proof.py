"""The red proof: run FORGE's committed tests on the base's code, and see them fail."""

import re
from collections import defaultdict
from functools import partial
from typing import NamedTuple

from harness.base.text import format_list, one_line, tail
from harness.checks.change_trees import ChangeTrees
from harness.checks.commands import make_reader
from harness.checks.impact import find_affected_tests
from harness.checks.invocation import Invocation
from harness.checks.names import ResultsByTest, matches_test
from harness.checks.red_run import RED_LABEL, list_test_checks
from harness.checks.reports.common import make_load_error
from harness.checks.runner import CheckRunner
from harness.checks.selection import Selection
from harness.config.repo_config import Check
from harness.contracts.contract import Contract
from harness.tickets.change import RedProof
from harness.tickets.evidence import CheckResult, TestResult

IF_NO_TEST_CAN_FAIL = (
    "If no test can show the change, or a maintainer wants none, take every `Test:` out of the "
    "contract and run `openflows-harness handoff write`; a person then decides on the merge."
)
_NOTHING_FAILS = (
    "No new or changed test fails on the base's code, so none shows that the change is needed. "
    "Commit a test that fails for the reason in the ticket, and run this again."
)


class _RedRun(NamedTuple):
    result: CheckResult
    red: list[TestResult]  # the failures that the change is to mend


def prove_red(
    comparison: ChangeTrees, runner: CheckRunner, contract: Contract, earlier: RedProof | None
) -> tuple[RedProof | None, str]:
    """Return the proof, if any test fails, and a summary for FORGE. It extends `earlier`."""
    red: list[TestResult] = []
    passing: list[str] = []
    frozen: dict[str, str] = {}
    old = {definition.key for definition in comparison.tests.old}
    runs = _find_red_tests(comparison, runner, contract)
    for run, found in runs:
        reported = ResultsByTest(run.tests)
        results = {definition: reported.find(definition) for definition in comparison.tests.changed}
        unloadable = any(test.load_error for test in found)
        for definition, tests in results.items():
            # A test with no result of its own may be why its file or program fails.
            is_suspect = unloadable or (found and definition.may_be_unreported)
            if any(test.outcome == "failed" for test in tests) or (is_suspect and not tests):
                frozen[definition.key] = definition.fingerprint
            if definition.key not in old:
                passing += [test.id for test in tests if test.outcome == "passed"]
        red += found
    if not red and runs and all(run.problem for run, _ in runs):
        return None, _describe_missing_result(runs[0].result)
    summary = _describe_result(red, sorted(passing))
    if not red and contract.starts_red:
        summary += f"\n{IF_NO_TEST_CAN_FAIL}"
    return _build_proof(comparison, red, frozen, earlier), summary


def _find_red_tests(
    comparison: ChangeTrees, runner: CheckRunner, contract: Contract
) -> list[_RedRun]:
    """Run only the new tests. If none fails, run all: one may fail only among its neighbours."""
    checks, run = list_test_checks(comparison), partial(_run_red, comparison, runner, contract)
    if affected := find_affected_tests(comparison):
        read = make_reader(comparison.mirror, comparison.red_tree)
        own = {check: affected.run_by(Invocation.find(check, read)).new for check in checks}
        runs = [run(check, Selection.of_definitions(new)) for check, new in own.items() if new]
        # A run with no report may have failed only for being partial.
        if any(each.red and not each.result.problem for each in runs):
            return runs
    return [run(check, None) for check in checks]


def _run_red(
    comparison: ChangeTrees,
    runner: CheckRunner,
    contract: Contract,
    check: Check,
    selection: Selection | None,
) -> _RedRun:
    run = runner.run(check, comparison.red_tree, comparison.base, RED_LABEL, selection=selection)
    # The base is run only on demand, since most proofs do not need it.
    base = partial(runner.run, check, comparison.base_tree, comparison.base, "the base")
    if (run.problem or check.report == "none") and run.status != 0:
        is_red = comparison.adds_first_tests or _is_usable(base())
        return _RedRun(run, [make_load_error("", check.as_a_test, run.output)] if is_red else [])
    failed = [test for test in run.tests if test.outcome == "failed"]
    named = {t.id for t in failed if any(matches_test(n, t) for n in contract.named_tests)}
    edited = ResultsByTest(run.tests).trace(comparison.tests.changed)
    others = {test.id for test in failed} - edited.keys() - named
    is_all_new = selection is not None and selection.files.isdisjoint(comparison.base_files)
    old = others & base(selection=selection).ids_with("failed") if others and not is_all_new else ()
    return _RedRun(run, [test for test in failed if test.id not in old])


def _is_usable(base: CheckResult) -> bool:
    return not base.problem and bool(base.tests or base.status == 0)


def _build_proof(
    comparison: ChangeTrees, red: list[TestResult], frozen: dict[str, str], earlier: RedProof | None
) -> RedProof | None:
    if not red:
        return None
    failing = {test.id for test in red if not test.load_error}
    return RedProof(
        commit=comparison.head,
        failing=tuple(sorted(failing.union(earlier.failing if earlier else ()))),
        unloadable=tuple(test.id for test in red if test.load_error),
        frozen=frozen | (earlier.frozen if earlier else {}),
    )


def _list_failures(red: list[TestResult]) -> list[str]:
    """One line for all the tests that fail in the same way, as the cases of a table often do."""
    by_error = defaultdict(list)
    for test in red:
        marked = re.findall(r"(?m)^E +(.*)", test.message)  # pytest's, after the quoted source
        error = one_line(" ".join(marked), 300) or one_line(tail(test.message, 300), 300)
        by_error[error].append(test.id)
    return [f"- {format_list(ids, 3)}: {error}" for error, ids in by_error.items()][:20]


def _describe_missing_result(run: CheckResult) -> str:
    return (
        f"The tests gave no result ({run.problem}), so it is not known whether any fails. If your "
        "change is not the cause, say so with `openflows-harness status set blocked --reason "
        f"TEXT`. The output ends with:\n{tail(run.output, 1000)}"
    )


def _describe_result(red: list[TestResult], passing: list[str]) -> str:
    lines = [_NOTHING_FAILS]
    if red:
        lines = [
            "Red on the base's code:",
            *_list_failures(red),
            "You may only add to these tests now. Make them pass by changing the code.",
        ]
    if passing:
        names = format_list(passing)
        lines.append(f"New, but passing with no implementation, so no proof: {names}.")
    return "\n".join(lines)
