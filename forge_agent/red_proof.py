"""The red proof: run FORGE's committed tests on the base's code, and see them fail."""

from functools import partial

from harness.base.text import format_list, one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.names import ResultsByTest, matches_test
from harness.checks.red_run import list_test_checks, run_red
from harness.checks.reports.common import make_load_error
from harness.checks.runner import CheckRunner
from harness.contracts.contract import Contract
from harness.tickets.change import RedProof
from harness.tickets.evidence import CheckResult, TestResult

_NOTHING_FAILS = (
    "No new or changed test fails on the base's code, so none shows that the change is needed. "
    "Commit a test that fails for the reason in the ticket, and run this again."
)


def prove_red(
    comparison: ChangeTrees, runner: CheckRunner, contract: Contract, earlier: RedProof | None
) -> tuple[RedProof | None, str]:
    """Return the proof, if any test fails, and a summary for FORGE. It extends `earlier`."""
    red: list[TestResult] = []
    passing: list[str] = []
    frozen: dict[str, str] = {}
    old = {definition.key for definition in comparison.tests.old}
    for check in list_test_checks(comparison):
        run = run_red(check, comparison, runner)
        reported = ResultsByTest(run.tests)
        results = {definition: reported.find(definition) for definition in comparison.tests.changed}
        edited = {test.id for tests in results.values() for test in tests}
        # The base is run only on demand, since most proofs do not need it.
        base = partial(runner.run, check, comparison.base_tree, comparison.base, "the base")
        failed = [test for test in run.tests if test.outcome == "failed"]
        named = {t.id for t in failed if any(matches_test(n, t) for n in contract.named_tests)}
        others = {test.id for test in failed} - edited - named
        failed_before = others & base().ids_with("failed") if others else set()
        found = [test for test in failed if test.id not in failed_before]
        is_unreported = (run.problem or check.report == "none") and run.status != 0
        if is_unreported and (comparison.adds_first_tests or _is_usable(base())):
            found = [make_load_error("", check.as_a_test, run.output)]
        unloadable = any(test.load_error for test in found)
        for definition, tests in results.items():
            if any(test.outcome == "failed" for test in tests) or (unloadable and not tests):
                frozen[definition.key] = definition.fingerprint
            if definition.key not in old:
                passing += [test.id for test in tests if test.outcome == "passed"]
        red += found
    return _build_proof(comparison, red, frozen, earlier), _describe_result(red, sorted(passing))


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


def _describe_result(red: list[TestResult], passing: list[str]) -> str:
    lines = [_NOTHING_FAILS]
    if red:
        lines = [
            "Red on the base's code:",
            *(f"- {test.id}: {one_line(test.message[-300:], 300)}" for test in red[:20]),
            "These tests are frozen. Make them pass by changing the code.",
        ]
    if passing:
        names = format_list(passing)
        lines.append(f"New, but passing with no implementation, so no proof: {names}.")
    return "\n".join(lines)
