"""Read the elements of a JUnit report, and check its counts against its entries."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException

from harness.base.plain_xml import parse_plain_xml
from harness.base.text import one_line
from harness.tickets.evidence import CheckOutcome

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,4})|([0-9]{1,5}));")
# Its escape character was replaced here, or by pytest.
_COLOUR = re.compile(r"(?:\ufffd|#x1B)\[[0-9;]*m")


_PASSED = {"", "run", "completed", "ok", "pass", "passed", "success", "successful", "flaky"}
_FAILED = {"fail", "failed", "failure", "error", "errored", "timeout", "timedout", "crashed"}
# Surefire and nextest put earlier tries inside the entry: `rerun` if the last one failed too.
_FAILURES = ("failure", "error", "rerunFailure", "rerunError")
_EARLIER_TRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")


def parse_xml(text: str) -> Element:
    """Parse the report, although many runners copy into it characters that XML does not allow."""
    # Replaced and not removed, which could join the text on either side into markup.
    allowed = _REFERENCE.sub(_replace_if_forbidden, _FORBIDDEN.sub("\ufffd", text.lstrip()))
    try:
        root = parse_plain_xml(allowed)
    except DefusedXmlException as error:
        raise ValueError("it declares XML entities or attributes, which are not read") from error
    except ParseError as error:
        raise ValueError(f"it is not well-formed XML ({str(error)[:200]})") from error
    if root.tag not in ("testsuites", "testsuite"):
        raise ValueError("it is not JUnit XML")
    return root


def read_attribute(element: Element, name: str) -> str:
    return _COLOUR.sub("", element.get(name, "")).strip()


def read_message(element: Element) -> str:
    return _COLOUR.sub("", element.text or "").strip() or read_attribute(element, "message")


def read_count(element: Element, name: str) -> int | None:
    value = element.get(name, "").strip()
    return int(value) if re.fullmatch(r"[0-9]{1,18}", value) else None


def _replace_if_forbidden(reference: re.Match[str]) -> str:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return "\ufffd" if _FORBIDDEN.match(chr(code)) else reference[0]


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
    """Return the highest counts that a runner may give for one entry."""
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
    failures, errors = read_count(group, "failures") or 0, read_count(group, "errors") or 0
    skipped = read_count(group, "skipped") or 0
    # Some versions of Mocha count the same tests as failures and as errors.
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
