"""The Test Anything Protocol, with the nested subtests that `node --test` prints."""

import re
from collections.abc import Iterator

from harness.records.evidence import Outcome, TestResult

_POINT = re.compile(r"( *)(ok|not ok)(?: +\d+)?(?: +-)?(?: +(.*))?")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(?:skip|todo)", re.I)
_PLAN = re.compile(r"1\.\.(\d{1,9})(\s*#.*)?")
_MAX_DEPTH = 32


def parse(document: bytes) -> Iterator[TestResult]:
    # A parent's line follows its children's, so they wait here, by depth, to get its name.
    waiting: list[list[TestResult]] = [[] for _ in range(_MAX_DEPTH + 2)]
    planned, points, plans = 0, 0, 0
    for line, notes in _lines_with_notes(document.decode(errors="replace").splitlines()):
        if line.startswith("Bail out!"):
            raise ValueError(f"the runner gave up ({line[:200]})")
        if plan := _PLAN.fullmatch(line):
            planned, plans = planned + int(plan[1]), plans + 1
        elif (point := _POINT.fullmatch(line)) and len(point[1]) // 4 <= _MAX_DEPTH:
            depth = len(point[1]) // 4
            points += depth == 0
            test = _test(point[2], point[3] or f"test {points}", notes)
            children, waiting[depth + 1] = waiting[depth + 1], []
            waiting[depth] += [child.but(name=f"{test.name} > {child.name}") for child in children]
            # A parent only repeats its children's outcome, unless it failed by itself.
            is_group = bool(children) or "type: 'suite'" in notes
            alone = test.outcome == "failed" and all(c.outcome != "failed" for c in children)
            if not is_group or alone:
                waiting[depth].append(test)
    if not plans:
        raise ValueError("it has no plan line (`1..N`), so it is not TAP or was cut short")
    if planned != points:
        raise ValueError(f"it plans {planned} tests and reports {points}")
    yield from waiting[0]


def _test(status: str, text: str, notes: str) -> TestResult:
    directive = _DIRECTIVE.search(text)
    name = text[: directive.start()] if directive else text
    outcome: Outcome = "skipped" if directive else "passed" if status == "ok" else "failed"
    failed = outcome == "failed"
    return TestResult(
        suite="",
        name=re.sub(r"\\([#\\])", r"\1", name.strip()),
        outcome=outcome,
        message=notes.partition("stack: |-")[0] if failed else "",
        load_error=failed and "exitCode:" in notes,
    )


def _lines_with_notes(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each line with the YAML block after it. Nothing inside such a block is a result."""
    position = 0
    while position < len(lines):
        line = lines[position].rstrip()
        position += 1
        notes = []
        opening = lines[position].rstrip() if position < len(lines) else ""
        if opening.lstrip() == "---" and opening != "---" and _POINT.fullmatch(line):
            closing = opening.replace("---", "...")
            position += 1
            while position < len(lines) and lines[position].rstrip() != closing:
                notes.append(lines[position].strip())
                position += 1
        yield line, "\n".join(notes)
