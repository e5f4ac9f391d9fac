"""The Test Anything Protocol: what each test point says of its test."""

import re
from collections.abc import Iterator

from harness.checks.reports.tap_stream import TapPoint, _parse_points
from harness.records.evidence import CheckOutcome, TestResult
from harness.workspaces.protocol import REPO

_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(skip|todo\b)", re.I)
_TIME = re.compile(r"(?:^|\s)#\s*time=[\d.]+m?s\b")
_NOISE = ("duration_ms: ", "type: ")


def parse(text: str) -> Iterator[TestResult]:
    tests = []
    pending = [(point, "", False) for point in _parse_points(text)]
    while pending:  # from the end, and without recursion, since nesting has no limit
        point, around, is_excused = pending.pop()
        name = around + _read_name(point)
        outcome = "skipped" if is_excused else _read_outcome(point)
        tests.append(_build_result(point, name, outcome))
        inside = f"{name} > "[-400:]
        pending += [(subtest, inside, outcome == "skipped") for subtest in point.subtests]
    return filter(None, reversed(tests))


def _read_name(point: TapPoint) -> str:
    name = _TIME.sub("", _DIRECTIVE.split(point.text, maxsplit=1)[0]).strip()
    return re.sub(r"\\([#\\])", r"\1", name).removeprefix(f"{REPO}/") or "(unnamed)"


def _read_outcome(point: TapPoint) -> CheckOutcome:
    directive = _DIRECTIVE.search(point.text)
    # As for `prove`, only TODO excuses a failure.
    if directive and (point.ok or directive[1].lower() == "todo"):
        return "skipped"
    if not point.ok:
        return "failed"
    return "skipped" if point.skips_all else "passed"


def _build_result(point: TapPoint, name: str, outcome: CheckOutcome) -> TestResult | None:
    is_suite = "type: 'suite'" in point.notes
    # A suite only repeats its tests' outcomes, unless it failed by itself.
    if is_suite and (outcome != "failed" or "failureType: 'subtestsFailed'" in point.notes):
        return None
    if outcome == "passed" and "failed" in map(_read_outcome, point.subtests):
        return TestResult(suite="", name=name, outcome="failed", message="A subtest failed.")
    failed = outcome == "failed"
    crashed = any(note.startswith("exitCode: ") for note in point.notes)
    said = point.comments if crashed and point.comments else point.notes
    return TestResult(
        suite="",
        name=name,
        outcome=outcome,
        message="\n".join(line for line in said if not line.startswith(_NOISE)) if failed else "",
        load_error=failed and (crashed or is_suite),
    )
