"""The outcome of a JUnit entry, and whether the suites' own counts agree with their entries."""

from collections import Counter
from xml.etree.ElementTree import Element

from harness.checks.reports.junit_xml import read_count
from harness.records.evidence import CheckOutcome
from harness.text import one_line

_PASSED = {"", "run", "completed", "ok", "pass", "passed", "success", "successful", "flaky"}
_FAILED = {"fail", "failed", "failure", "error", "errored", "timeout", "timedout", "crashed"}
# Surefire and nextest put earlier tries inside the entry: `rerun` if the last one failed too.
_FAILURES = ("failure", "error", "rerunFailure", "rerunError")
_EARLIER_TRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")


def find_failures(element: Element) -> list[Element]:
    return [child for child in element if child.tag in _FAILURES]


def read_outcome(case: Element) -> CheckOutcome:
    skipped, statuses = case.find("skipped"), _read_statuses(case)
    if skipped is not None and skipped.get("type") == "todo":
        return "skipped"  # Node runs such a test, and does not mind if it fails
    if find_failures(case) or statuses & _FAILED:
        return "failed"
    return "passed" if skipped is None and statuses <= _PASSED else "skipped"


def is_from_pytest(root: Element, group: Element) -> bool:
    return group.get("name") == "pytest" or root.get("name") == "pytest tests"


def check_counts(root: Element) -> None:
    """Raises ValueError if a suite counts a test, a failure or a skip that it does not list.

    Counting too few hides nothing, and many runners do.
    """
    listed: dict[Element, Counter[str]] = {}
    groups = [root]
    for group in groups:  # without recursion, since nesting has no limit
        groups += (child for child in group if child.tag in ("testsuite", "testsuites"))
    for group in reversed(groups):
        tally = listed[group] = Counter(failures=len(find_failures(group)))
        tally["tests"] = tally["failures"]
        for child in group:
            tally.update(_count_case(child) if child.tag == "testcase" else listed.pop(child, None))
        if _counts_more_than_tests(root, group):
            tally["tests"] = max(tally["tests"], read_count(group, "tests") or 0)
        _check_group(group, tally)


def _count_case(case: Element) -> dict[str, int]:
    """The most that a runner may count for one entry."""
    outcome, tags = read_outcome(case), [child.tag for child in case]
    earlier = sum(tag in _EARLIER_TRIES for tag in tags)
    failures = max(tags.count("failure") + tags.count("error"), outcome == "failed")
    return {
        "tests": max(failures, 1) + earlier,
        "passed": int(outcome == "passed"),
        "failures": failures + earlier,
        "skipped": max(tags.count("skipped"), outcome == "skipped"),
    }


def _counts_more_than_tests(root: Element, group: Element) -> bool:
    return (
        is_from_pytest(root, group)  # subtests
        or root.get("name") == "Mocha Tests"  # mocha-junit-reporter: tests that did not run
        or group.get("hostname") == "tbd"  # Catch2: assertions
        or "doctest_version" in group.attrib  # doctest for C++: assertions
    )


def _check_group(group: Element, listed: Counter[str]) -> None:
    failures, errors, skipped = (
        read_count(group, n) or 0 for n in ("failures", "errors", "skipped")
    )
    # Mocha has given the same tests as both.
    failed = max(failures, errors) if group.get("name") == "Mocha Tests" else failures + errors
    title = one_line(group.get("name", ""), 100)
    suite = f"its suite `{title}`" if title else "it"
    if failed > listed["failures"]:
        raise ValueError(f"{suite} counts {failed} failed and lists {listed['failures']}")
    if _read_statuses(group) & _FAILED and not listed["failures"]:
        raise ValueError(f"{suite} is marked as failed and lists no failure")
    # A runner may leave its skipped tests out, as long as it lists all the others.
    left_out = max(skipped - listed["skipped"], 0)
    tests = read_count(group, "tests")
    if tests is not None and tests - left_out > listed["tests"]:
        raise ValueError(f"{suite} counts {tests} tests and lists {listed['tests']}")
    if tests is not None and left_out and tests - skipped < listed["passed"]:
        raise ValueError(f"{suite} counts {skipped} skipped and lists {listed['skipped']}")


def _read_statuses(element: Element) -> set[str]:
    return {element.get(name, "").strip().lower() for name in ("status", "result")}
