"""Decide whether a failure is excused because the base fails in the same way.

The base must fail twice, in fresh runs, and the failure must not hide the rest of the check.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from harness.base.text import format_list, printable
from harness.checks.change_trees import ChangeTrees
from harness.checks.commands import list_scripts, uses_task_runner
from harness.checks.findings import escalate, note
from harness.checks.impact import select_results
from harness.checks.red_run import RUNS_TESTS
from harness.checks.runner import CheckRunner
from harness.checks.selection import MAX_NAMES
from harness.checks.skips import skip_failing_tests
from harness.config.repo_config import Check, writes_report
from harness.languages.catalog import RUNNERS
from harness.tickets.evidence import CheckResult, Finding
from sentinel.evidence import CheckRunSet

EXCUSE_CODES = ("already-failing", "flaky-test")  # the codes of findings that let a failure through
_MAX_LISTED = 20
_STOPS = "stops at a failure that the base has too, so the rest of it was not checked"
_STILL_FAILS = "still fails once the tests that fail on the base too are skipped"
_UNCONFIRMED = "fails on the base too, but a second run there showed nothing"

_FAILS_FAST = re.compile(
    "|".join(
        [
            r"(?<!\S)(--?fail-?fast|--exitfirst|--maxfail|--bail)(?![\w-]|[= ](0|false))",
            *(runner.fail_fast for runner in RUNNERS if runner.fail_fast),
        ]
    )
)
_STOPS_ON_ERROR = re.compile(rb"\A#!.* -\w*e|\bset -\w*e|errexit|&&|\|\| *exit")
# What differs between two reports of one error: its line and column, and how long the run took.
_INCIDENTAL = re.compile(r"(?<=[:(,])\d+|(?<=line )\d+|^\s*\d+(?=\s*[|:])|\d[\d.]* ?m?s\b")


class ConfirmedBaseRun(NamedTuple):
    result: CheckResult  # whatever fails in it failed twice
    flaky: frozenset[str] = frozenset()  # the tests that failed only the first time
    is_confirmed: bool = True  # false if the second run showed nothing


def run_base(check: Check, comparison: ChangeTrees, runner: CheckRunner) -> ConfirmedBaseRun:
    run = partial(runner.run, check, comparison.base_tree, comparison.base)
    first = run("the base")
    if first.is_green:
        return ConfirmedBaseRun(first)
    label, failed = "the base again, to confirm its failures", first.ids_with("failed")
    if 0 < len(failed) <= MAX_NAMES and not first.is_incomplete:
        selection = select_results(comparison, [test for test in first.tests if test.id in failed])
        if failed <= run(label, selection=selection, repeat=1).ids_with("failed"):
            return ConfirmedBaseRun(first)
    # A test may fail only among its neighbours, or be one that cannot be selected.
    return _merge_base_runs(first, run(label, repeat=1))


def _merge_base_runs(first: CheckResult, second: CheckResult) -> ConfirmedBaseRun:
    """Merge two runs of the base. A test that did not fail in both counts as passing."""
    if second.problem:
        return ConfirmedBaseRun(first, is_confirmed=False)
    if not first.ids_with("failed"):
        first, second = second, first  # the first has no test to confirm, and the second says more
    failed_twice = first.ids_with("failed") & second.ids_with("failed")
    flaky = first.ids_with("failed") - failed_twice
    tests = {test.id: test for test in second.tests if test.outcome == "passed"}
    for test in first.tests:
        if test.id not in flaky:
            tests[test.id] = test
        elif not test.load_error:
            tests[test.id] = test.replace(outcome="passed", message="")
    status = 0 if flaky and not failed_twice else first.status
    merged = first.replace(status=status, tests=tuple(tests.values()))
    return ConfirmedBaseRun(merged, frozenset(flaky))


def verify_excuse(
    runs: CheckRunSet, is_confirmed: bool, comparison: ChangeTrees, runner: CheckRunner
) -> CheckRunSet:
    """Check that an old failure hides nothing: it sets the exit status, and may stop the run."""
    check, green = runs.check, runs.green
    has_failed = green.status != 0 if check.report == "none" else green.ids_with("failed")
    if runs.head_fails or not has_failed:
        return runs
    if not is_confirmed:
        return replace(runs, excuse_doubt=_UNCONFIRMED)
    if any(test.ends_the_run for test in green.tests):
        return replace(runs, excuse_doubt=_STOPS)
    if check.report != "none" and (tree := skip_failing_tests(comparison, green)):
        rest = runner.run(check, tree, comparison.base, "the head, without its old failures")
        if len(rest.ids_with("passed")) > len(green.ids_with("passed")):
            return replace(runs, excuse_doubt=_STOPS)
        if rest.is_green:
            return runs
        could_not_skip = set() < rest.ids_with("failed") <= green.ids_with("failed")
        if not could_not_skip:
            return replace(runs, excuse_doubt=_STILL_FAILS, green=green.replace(output=rest.output))
    return replace(runs, excuse_doubt=_STOPS) if _seems_to_stop(runs, comparison) else runs


def _seems_to_stop(runs: CheckRunSet, comparison: ChangeTrees) -> bool:
    """Guess from the failures and the command whether the check stops at its first failure."""
    check, tests = runs.check, runs.green.tests
    if check.report == "go-json" and any("panic: " in test.message for test in tests):
        return True
    paths = list_scripts(check.run, check.cwd)
    scripts = (comparison.mirror.read(comparison.base, path) or b"" for path in paths)
    return is_fail_fast(check, scripts)


def is_fail_fast(check: Check, scripts: Iterable[bytes] = ()) -> bool:
    """Whether the runner fails fast, or something runs only after it. `scripts` are the check's."""
    *earlier, _ = check.run.split("&&")
    if _FAILS_FAST.search(check.run):
        return True
    if check.report != "none":
        return any(RUNS_TESTS.search(part) or writes_report(part) for part in earlier)
    # With no report, nothing says which of several steps failed.
    has_steps = any(part.split()[:1] != ["cd"] for part in earlier) or uses_task_runner(check.run)
    return has_steps or any(map(_STOPS_ON_ERROR.search, scripts))


def check_old_failures(runs: CheckRunSet) -> Iterator[Finding]:
    """Report what fails on both sides, for a check with no new failure."""
    check, head = runs.check, runs.green

    def doubt(why: str, detail: str = head.output) -> Finding:
        message = f"The check `{check.name}` {why}."
        return escalate("excuse-unproven", message, detail=detail, tests=[check.as_a_test])

    if runs.excuse_doubt:
        yield doubt(runs.excuse_doubt)
    elif tests := runs.failing_as_before:
        names = format_list(tests, _MAX_LISTED)
        message = f"Excused, since they also failed on the base, twice: {names}."
        yield note("already-failing", message, tests=tests)
    elif head.status == 0 or head.canaries or runs.newly_failing:
        return
    elif check.report != "none":
        status = head.status
        yield doubt(f"exits with status {status} on both sides, though no test fails in its report")
    elif (new_lines := _find_new_output(runs)) is None:
        why = "fails on the base too, and nothing shows that it fails for the same reasons here"
        yield doubt(why)
    elif new_lines:
        yield doubt("fails on the base too, but says more here", "\n".join(new_lines))
    else:
        why = f"Excused: `{check.name}` also failed on the base, twice, and says nothing new here."
        yield note("already-failing", why, tests=[check.as_a_test])


def list_excused(found: Iterable[Finding]) -> list[str]:
    """List the tests and checks whose failure these findings excuse."""
    return [name for finding in found if finding.code in EXCUSE_CODES for name in finding.tests]


def _find_new_output(runs: CheckRunSet) -> list[str] | None:
    """Find the head's lines of output that the base lacks. None if they cannot be compared."""
    before, after = (printable(run.whole_output).splitlines() for run in (runs.base, runs.green))
    if not (before and after) or runs.base.status != runs.green.status:
        return None

    def normalise(line: str) -> str:
        return " ".join(_INCIDENTAL.sub("", line).split())

    unmatched, new_lines = Counter(map(normalise, before)), []
    for line in filter(normalise, after):
        unmatched[normalise(line)] -= 1
        if unmatched[normalise(line)] < 0:
            new_lines.append(line)
    return new_lines[:_MAX_LISTED]
