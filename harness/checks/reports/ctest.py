"""Parse CTest's JUnit report, and the cases that GoogleTest, cmocka and Unity print inside it.

CTest knows only the programs that it starts, and a program often holds hundreds of tests.
"""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from harness.checks.reports import junit_xml
from harness.checks.reports.common import make_load_error, strip_colours
from harness.tickets.evidence import CheckOutcome, TestResult

_STARTS = re.compile(r"\[ RUN      \] (\S+)")
_ENDS = re.compile(r"\[ +(OK|FAILED|SKIPPED|ERROR) +\] ([^\s,]+)")
_UNITY = re.compile(r"[^\s:]+:\d+:(\w+(?:\(.*?\))?):(PASS|FAIL|IGNORE)\b")
_OUTCOMES: dict[str, CheckOutcome] = {
    **dict.fromkeys(("OK", "PASS"), "passed"),
    **dict.fromkeys(("SKIPPED", "IGNORE"), "skipped"),
}
_ONE_CASE = re.compile(r"Note: Google Test filter = [\w./]+$", re.M)
_INSTANCE = re.compile(r"(?:(\w+)/)?(\w+)(?:/(\w+))?\.(\w+)(?:/(\w+))?")
_CUT = re.compile(r"test output was removed since it exceeds the threshold")


def parse(text: str) -> Iterator[TestResult]:
    root = junit_xml.parse_xml(text)
    junit_xml.check_counts(root)
    for entry in root.iter("testcase"):
        yield from _read_entry(entry)


def _read_entry(entry: Element) -> Iterator[TestResult]:
    name, outcome = junit_xml.read_attribute(entry, "name"), junit_xml.read_outcome(entry)
    output = strip_colours(entry.findtext("system-out", ""))
    reasons = (junit_xml.read_message(each) for each in entry if each.tag in ("failure", "skipped"))
    why = f"{' '.join(reasons)}\n{output}".strip()
    if why.startswith(("Unable to find", "Required Files Missing", "Fixture dependency failed")):
        yield make_load_error("", name, why)  # CTest fails, but reports this as skipped
        return
    cases = list(_read_cases(output))
    if _ONE_CASE.search(output):  # the entry is a case already, as `gtest_discover_tests` makes it
        seen, cases = {case.outcome for case in cases}, []
        if "failed" in seen and not _CUT.search(output):
            outcome = "failed"  # CTest passes one that `exit(0)` cut short
        elif outcome == "passed" and seen <= {"skipped"}:
            outcome = "skipped"
    if not cases or outcome == "skipped":
        message = why if outcome == "failed" else ""
        yield TestResult(suite="", name=name, outcome=outcome, message=message)
        return
    if _CUT.search(output):
        raise ValueError(
            "CTest cut the output of a test. Raise `--test-output-size-passed` and "
            "`--test-output-size-failed`"
        )
    yield from (case.replace(name=f"{name[:400]} > {case.name}") for case in cases)
    if outcome == "failed" and all(case.outcome != "failed" for case in cases):
        yield make_load_error("", f"{name} > (program)", why)


def _read_cases(output: str) -> Iterator[TestResult]:
    running, lines = "", list[str]()
    for line in output.split("\n"):
        lines.append(line)
        if started := _STARTS.search(line):
            yield from _end_unfinished(running, lines[:-1])
            running, lines = started[1], []
        elif (ended := _ENDS.search(line)) and ended[2] == running:
            yield _make_case(running, ended[1], lines)
            running = ""
        elif not running and (reported := _UNITY.match(line)):
            yield _make_case(reported[1], reported[2], [line])
    yield from _end_unfinished(running, lines)


def _end_unfinished(name: str, lines: list[str]) -> Iterator[TestResult]:
    if name:
        yield _make_case(name, "FAILED", [*lines, "It started, and never ended."])


def _make_case(name: str, verdict: str, lines: list[str]) -> TestResult:
    # `Small/Cart.Adds/0` is one case of `Cart.Adds`.
    if "/" in name and (found := _INSTANCE.fullmatch(name)):
        prefix, group, kind, test, value = found.groups()
        name = f"{group}.{test}[{'/'.join(filter(None, (prefix, kind, value)))}]"
    outcome = _OUTCOMES.get(verdict, "failed")
    message = "\n".join(lines) if outcome == "failed" else ""
    return TestResult(suite="", name=name, outcome=outcome, message=message)
