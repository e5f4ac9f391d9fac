"""The Test Anything Protocol, with the nested subtests that `node --test` prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.records.evidence import Outcome, TestResult
from harness.workspaces.protocol import REPO

_POINT = re.compile(r"( *)(ok|not ok)(?: +\d+\b)?(?: +-)?(?:\s+(.*))?")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(?:skip|todo)", re.I)
_PLAN = re.compile(r"1\.\.(\d{1,9})(\s*#.*)?")
_NOISE = ("duration_ms: ", "type: ")


@dataclass(slots=True)
class _Point:
    depth: int
    ok: bool
    text: str
    notes: list[str]  # the YAML block after it
    comments: list[str]  # before it: what a file printed as it failed to load
    around: str = ""


def parse(document: bytes) -> Iterator[TestResult]:
    points = _points(document.decode("utf-8-sig", errors="replace"))
    # A parent's line follows its children's, so the names are handed down from the end.
    parents = [""]
    for point in reversed(points):
        if point.depth >= len(parents):
            raise ValueError("it has a subtest that belongs to no test")
        point.around = parents[point.depth]
        parents[point.depth + 1 :] = [f"{point.around}{_name(point)} > "[-400:]]
    yield from filter(None, map(_test, points))


def _points(text: str) -> list[_Point]:
    points: list[_Point] = []
    plans: list[int] = []
    comments: list[str] = []
    closing, after_a_point = "", False
    # Not `splitlines`, which also breaks at characters that a test's name may hold.
    for line in map(str.rstrip, text.split("\n")):
        found = None
        if closing:  # nothing inside a YAML block is a result
            if line == closing:
                closing = ""
            else:
                points[-1].notes.append(line[len(closing) - 3 :])
        elif after_a_point and line != "---" and line.lstrip() == "---":
            closing = line.replace("---", "...")
        elif line.lstrip().startswith("Bail out!"):
            raise ValueError(f"the runner gave up ({line.lstrip()[:200]})")
        elif plan := _PLAN.fullmatch(line):
            plans.append(int(plan[1]))
        elif found := _POINT.fullmatch(line):
            points.append(
                _Point(len(found[1]) // 4, found[2] == "ok", found[3] or "", [], comments)
            )
            comments = []
        elif line.startswith("# ") and not line.startswith("# Subtest: "):
            comments.append(line[2:])
        after_a_point = found is not None
    if closing:
        raise ValueError("it was cut short")
    if not plans:
        raise ValueError("it has no plan line (`1..N`), so it is not TAP or was cut short")
    if sum(plans) != (reported := sum(point.depth == 0 for point in points)):
        raise ValueError(f"it plans {sum(plans)} tests and reports {reported}")
    return points


def _name(point: _Point) -> str:
    name = _DIRECTIVE.split(point.text, maxsplit=1)[0].strip()
    return re.sub(r"\\([#\\])", r"\1", name).removeprefix(f"{REPO}/") or "(unnamed)"


def _test(point: _Point) -> TestResult | None:
    outcome: Outcome = "passed" if point.ok else "failed"
    if _DIRECTIVE.search(point.text):
        outcome = "skipped"
    failed, is_suite = outcome == "failed", "type: 'suite'" in point.notes
    # A suite only repeats its tests' outcomes, unless it failed by itself.
    if is_suite and (not failed or "failureType: 'subtestsFailed'" in point.notes):
        return None
    crashed = any(note.startswith("exitCode: ") for note in point.notes)
    said = point.comments if crashed and point.comments else point.notes
    return TestResult(
        suite="",
        name=point.around + _name(point),
        outcome=outcome,
        message="\n".join(line for line in said if not line.startswith(_NOISE)) if failed else "",
        load_error=failed and (crashed or is_suite),
    )
