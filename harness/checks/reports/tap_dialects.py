"""Find the tests in the TAP of runners whose points are not simply their tests."""

import re
from collections.abc import Iterator, Sequence

from harness.checks.reports.common import is_javascript_file, make_load_error
from harness.checks.reports.tap_points import TapPoint
from harness.tickets.evidence import CheckOutcome, TestResult

# Neither runner names itself, but each has a summary of its own after the plan.
AVA_SUMMARY = re.compile(r"^1\.\.\d+\n# tests \d+\n# pass \d+\n(# skip \d+\n)?# fail \d+$", re.M)
TAPE_SUMMARY = re.compile(r"^1\.\.\d+\n# tests \d+\n# pass  \d+$", re.M)

AVA_SEPARATOR = " \u203a "
_AVA_FILE_FAILURE = re.compile(
    r"No tests found in |\S+ exited (with a non-zero exit code|due to )|Exited because no new tests"
    r"|(before|after)(\.always)? hook$"
)
_EXCEPTION = re.compile(r"\w*(Error|Exception)( \[\w+\])?: ")


def read_ava(points: Sequence[TapPoint], planned: int) -> Iterator[TestResult]:
    """AVA's plan leaves out crashes and hooks, and counts the tests that they kept from running."""
    # A title's prefix depends on which other files run, so it only orders the namesakes.
    for point in sorted(points, key=lambda point: point.name):
        title, outcome = point.name.rpartition(AVA_SEPARATOR)[2], point.outcome
        is_uncaught = _EXCEPTION.match(point.name) and len(points) != planned
        if outcome == "failed" and (is_uncaught or _AVA_FILE_FAILURE.match(title)):
            yield make_load_error("", title, point.message)
        else:
            yield TestResult(suite="", name=title, outcome=outcome, message=point.message)
    if len(points) < planned:
        yield make_load_error("", "(unfinished)", f"Only {len(points)} of {planned} tests ended.")


def read_tape(points: Sequence[TapPoint], last_comments: Sequence[str]) -> Iterator[TestResult]:
    """tape's points are assertions, and a comment names the test that they belong to."""
    tests: list[tuple[str, list[TapPoint]]] = []
    for point in points:
        tests += [(comment, []) for comment in point.comments or ([] if tests else ["(unnamed)"])]
        tests[-1][1].append(point)
    for title, assertions in [*tests, *((comment, []) for comment in last_comments)]:
        name = re.sub(r"^(SKIP|TODO) ", "", title)
        if assertions or name != title:
            outcomes = {assertion.outcome for assertion in assertions}
            order: tuple[CheckOutcome, ...] = ("failed", "passed")
            outcome: CheckOutcome = next((each for each in order if each in outcomes), "skipped")
            yield _build_test("", name, outcome, assertions)


def is_from_node_tap(points: Sequence[TapPoint]) -> bool:
    return any(point.is_timed and is_javascript_file(point.name) for point in points)


def read_node_tap(files: Sequence[TapPoint]) -> Iterator[TestResult]:
    """node-tap's points are files, then tests, then assertions. A failure counts only where it is.

    An assertion outside every test is a test of its own, since some files have no others.
    """
    for file in files:
        if file.outcome == "failed" and not _has_failed_subtest(file):
            yield make_load_error("", file.name, file.message)
        suite, is_skipped = file.name[:400], file.outcome == "skipped"
        pending = [(point, "", is_skipped) for point in reversed(file.subtests)]
        while pending:
            point, prefix, is_excused = pending.pop()
            inner = [each for each in point.subtests if _is_a_test(each)]
            own = [each for each in point.subtests if not _is_a_test(each)]
            outcome = "skipped" if is_excused else point.outcome
            if outcome != "skipped" and _has_failed_subtest(point):
                outcome = "failed" if any(each.outcome == "failed" for each in own) else "passed"
            yield _build_test(suite, prefix + point.name, outcome, own or [point])
            inside = f"{prefix}{point.name} > "[-400:]
            pending += [(each, inside, outcome == "skipped") for each in reversed(inner)]


def _is_a_test(point: TapPoint) -> bool:
    return point.is_timed or bool(point.subtests) or point.outcome == "skipped"


def _has_failed_subtest(point: TapPoint) -> bool:
    return any(each.outcome == "failed" for each in point.subtests)


def _build_test(
    suite: str, name: str, outcome: CheckOutcome, assertions: Sequence[TapPoint]
) -> TestResult:
    failed = [each for each in assertions if each.outcome == "failed" and outcome == "failed"]
    message = "\n".join(f"{each.name}\n{each.message}" for each in failed)
    parts = len(failed) or 1
    return TestResult(suite=suite, name=name, outcome=outcome, message=message, failed_parts=parts)
