"""Parse the Test Anything Protocol, up to version 14: a tree of test points with plans."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.checks.reports import tap_dialects
from harness.checks.reports.common import MalformedReportError, is_javascript_file, strip_colours
from harness.checks.reports.tap_points import TapPoint
from harness.tickets.evidence import CheckOutcome, TestResult

_POINT = re.compile(r"((?: {4})*)(ok|not ok)(?: +(\d+)\b)?(?: +-)?(?:(?:\s+|(?=#))(.*))?")
_PLAN = re.compile(r"((?: {4})*)1\.\.(\d{1,9})(\s*#.*)?")
_BROKEN_NOT = re.compile(r"^not *\r?\n(?=ok\b)", re.M)  # printed apart, and `prove` joins it too
_INDENT = 4


@dataclass(slots=True)
class _TapStream:
    """One program's points, or one test's subtests."""

    points: list[TapPoint] = field(default_factory=list)
    planned: int | None = None
    is_closed: bool = False  # by a plan that came last

    def check(self) -> None:
        if self.planned is not None and self.planned != len(self.points):
            raise ValueError(f"it plans {self.planned} tests and reports {len(self.points)}")
        # They may come in any order.
        if missing := set(range(1, len(self.points) + 1)).difference(self.list_numbers()):
            raise ValueError(f"it reports {len(self.points)} tests, but no number {min(missing)}")

    def list_numbers(self) -> list[int]:
        return [
            position if point.number is None or _is_node_file(point) else point.number
            for position, point in enumerate(self.points, 1)
        ]

    def sort_points(self) -> list[TapPoint]:
        numbered = zip(self.list_numbers(), self.points, strict=True)
        return [point for _, point in sorted(numbered, key=lambda pair: pair[0])]


def _is_node_file(point: TapPoint) -> bool:
    """Node numbers a file that fails, or has no tests, among the files and not among the tests."""
    from_node = any(note.startswith("duration_ms: ") for note in point.notes)
    return from_node and is_javascript_file(point.text)


@dataclass(slots=True)
class _TapLevel:
    """What was read at one depth. A command may run several programs, one after another."""

    depth: int
    streams: list[_TapStream] = field(default_factory=lambda: [_TapStream()])
    last: TapPoint | None = None
    skips_all: bool = False

    def add_point(self, point: TapPoint) -> None:
        stream = self.streams[-1]
        if stream.is_closed or (stream.planned == len(stream.points) and point.number == 1):
            self.streams.append(_TapStream())
        self.streams[-1].points.append(point)
        self.last = point

    def add_plan(self, count: int, comment: str) -> None:
        self.skips_all = count == 0 and "skip" in comment.lower()
        if self.streams[-1].planned is not None:
            self.streams.append(_TapStream())
        stream = self.streams[-1]
        stream.planned, stream.is_closed = count, bool(stream.points)

    def check(self) -> None:
        for stream in self.streams:
            stream.check()

    def list_points(self) -> list[TapPoint]:
        return [point for stream in self.streams for point in stream.sort_points()]


class _TapParser:
    def __init__(self) -> None:
        self._levels = [_TapLevel(0)]  # those that are open, the deepest last
        self.comments: list[str] = []  # since the last point
        self._point: TapPoint | None = None  # until a line that is not about it
        self._yaml_end = ""

    def read(self, line: str) -> None:
        content = line.lstrip()
        if self._point and self._yaml_end:  # nothing inside a YAML block is a result
            if line == self._yaml_end:
                self._yaml_end = ""
            else:
                self._point.notes.append(line[len(self._yaml_end) - 3 :])
        elif self._point and content == "---" and line != content:
            self._yaml_end = line.replace("---", "...")
        elif self._point and content == "{":
            self._point.is_buffered = True
        elif content.startswith("#"):
            if line.startswith("# ") and not line.startswith("# Subtest: "):
                self.comments.append(line[2:])
        elif content:
            self._point = None
            self._read_statement(line, content)

    def _read_statement(self, line: str, content: str) -> None:
        depth = (len(line) - len(content)) // _INDENT
        if found := _POINT.fullmatch(line):
            number = int(found[3][:18]) if found[3] else None
            point = TapPoint(found[2] == "ok", number, found[4] or "", self.comments)
            self._point, self.comments = point, []
            self._adopt_subtests(point, depth)
            self._open_level(depth).add_point(point)
        elif plan := _PLAN.fullmatch(line):
            self._open_level(depth).add_plan(int(plan[2]), plan[3] or "")
        elif content == "}":
            self._close_braces(depth)
        elif content[:9].lower() == "bail out!":
            raise MalformedReportError("the runner gave up", content)

    def _close_braces(self, depth: int) -> None:
        """Handle a `}`, which shows that the `{` after the last name opened its subtests."""
        level = next((level for level in self._levels[-2:] if level.depth == depth), None)
        if level and (point := level.last):
            level.last = None
            # Test2 puts a directive after the brace, and node-tap before it.
            text, braces = re.subn(r"(?:^| )\{(?=$| #)", "", point.text, count=1)
            if braces or point.is_buffered:
                point.text = text
                self._adopt_subtests(point, depth)

    def _adopt_subtests(self, parent: TapPoint, depth: int) -> None:
        if self._levels[-1].depth == depth + 1:
            level = self._levels.pop()
            if parent.ok:  # one that failed may well have stopped early
                level.check()
            parent.subtests += level.list_points()
            parent.skips_all = level.skips_all and not parent.subtests

    def _open_level(self, depth: int) -> _TapLevel:
        while self._levels[-1].depth > depth:
            if self._levels.pop().list_points():
                raise ValueError("it has a subtest that belongs to no test")
        if self._levels[-1].depth < depth:
            self._levels.append(_TapLevel(depth))
        return self._levels[-1]

    def finish(self) -> _TapLevel:
        if self._yaml_end:
            raise ValueError("it was cut short")
        if self._levels[0].streams[-1].planned is None:
            raise ValueError("it has no plan line (`1..N`), so it is not TAP or was cut short")
        return self._open_level(0)


def parse(text: str) -> Iterator[TestResult]:
    parser, text = _TapParser(), strip_colours(text)
    # Not `splitlines`, which also breaks at characters that a test's name may hold.
    for line in _BROKEN_NOT.sub("not ", text).split("\n"):
        parser.read(line.rstrip())
    top = parser.finish()
    points, is_one_stream = top.list_points(), len(top.streams) == 1
    if is_one_stream and tap_dialects.AVA_SUMMARY.search(text):
        if all(point.outcome != "failed" for point in points):
            top.check()
        return tap_dialects.read_ava(points, top.streams[0].planned or 0)
    top.check()
    if is_one_stream and tap_dialects.TAPE_SUMMARY.search(text):
        return tap_dialects.read_tape(points, parser.comments)
    if is_one_stream and tap_dialects.is_from_node_tap(points):
        return tap_dialects.read_node_tap(points)
    return _read_points(points)


def _read_points(points: list[TapPoint]) -> Iterator[TestResult]:
    pending, tests = [(point, "", False) for point in points], []
    while pending:  # from the end, and without recursion, since nesting has no limit
        point, prefix, is_excused = pending.pop()
        name = prefix + point.name
        outcome = "skipped" if is_excused else point.outcome
        tests.append(_build_result(point, name, outcome))
        inside = f"{name} > "[-400:]
        pending += [(subtest, inside, outcome == "skipped") for subtest in point.subtests]
    return filter(None, reversed(tests))


def _build_result(point: TapPoint, name: str, outcome: CheckOutcome) -> TestResult | None:
    is_suite = "type: 'suite'" in point.notes
    # A suite only repeats its tests' outcomes, unless it failed by itself.
    if is_suite and (outcome != "failed" or "failureType: 'subtestsFailed'" in point.notes):
        return None
    if outcome == "passed" and any(each.outcome == "failed" for each in point.subtests):
        return TestResult(suite="", name=name, outcome="failed", message="A subtest failed.")
    message = point.message if outcome == "failed" else ""
    load_error = outcome == "failed" and (point.has_crashed or is_suite)
    return TestResult(suite="", name=name, outcome=outcome, message=message, load_error=load_error)
