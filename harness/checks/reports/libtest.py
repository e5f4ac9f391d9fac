"""Parse the output of `cargo test`, mixed with its standard error, which names each binary."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.base.text import printable
from harness.checks.reports.common import MalformedReportError, make_load_error, strip_colours
from harness.tickets.evidence import CheckOutcome, TestResult

_BINARY = re.compile(r" +(?:Running (?:unittests )?(\S+) \(.*/([^/]+)-\w+\)|Doc-tests (\S+))")
_VERBOSE_BINARY = re.compile(r" +Running `\S*/deps/([^/\s]+)-[0-9a-f]+(?: .*)?`")
_START = re.compile(r"running (\d{1,9}) tests?")
_TEST = re.compile(r"test (.+?) \.\.\. (.*)")
_RESULT = re.compile(r"(ok|FAILED|ignored)(,.*| \(time limit exceeded\))?( <[\d.]+s>)?")
_COUNT = re.compile(r"\b(\d{1,9}) (passed|failed|ignored)\b")
_DETAILS = re.compile(r"---- (.+) stdout ----")
_TITLE = re.compile(r"(.*?)(?: \(line (\d{1,9})\))?(?: - should panic| - compile(?: fail)?)?")
_CRASH = ("error: test failed", "error: doctest failed")
_OUTCOMES: dict[str, CheckOutcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_COUNTED: dict[str, CheckOutcome] = {"passed": "passed", "failed": "failed", "ignored": "skipped"}
_MAX_LINE = 2000

_Title = tuple[str, int]  # a name and, for a documentation test, its line


def parse(text: str) -> Iterator[TestResult]:
    suite, file = "", ""
    runs: list[_RustBinaryRun] = []
    for line in (whole[:_MAX_LINE] for whole in printable(strip_colours(text)).split("\n")):
        if binary := _parse_binary(line):
            suite, file = binary
            if runs:
                runs[-1].is_open = False
        elif runs and runs[-1].is_open:
            runs[-1].read(line)
        elif start := _START.fullmatch(line):
            runs.append(_RustBinaryRun(suite, file, int(start[1])))
    if not runs:
        raise ValueError("no test binary ran")
    if runs[-1].is_open:
        raise ValueError("it was cut short")
    for run in runs:
        yield from run.list_results()


def _parse_binary(line: str) -> tuple[str, str] | None:
    """The suite and the source file of the test binary that Cargo says it runs next."""
    if found := _BINARY.fullmatch(line):
        return (f"{found[2]} {found[1]}", found[1]) if found[1] else (f"{found[3]} doc", "")
    found = _VERBOSE_BINARY.fullmatch(line)
    return (found[1], "") if found else None


@dataclass(slots=True)
class _RustBinaryRun:
    """One test binary's part of the output."""

    suite: str
    file: str
    announced: int
    is_open: bool = True
    summary: str = ""
    results: list[tuple[_Title, CheckOutcome]] = field(default_factory=list)
    details: dict[_Title, list[str]] = field(default_factory=dict)
    _detail: list[str] | None = None  # once the results are over, and tests' own output follows
    _running: _Title | None = None
    _failed: bool = False

    def read(self, line: str) -> None:
        if line.startswith("test result: FAILED" if self._failed else "test result: "):
            self.is_open, self.summary = False, line
        elif self._detail is None and line.startswith(_CRASH):
            self.is_open = False
        elif line in ("failures:", "successes:") and len(self.results) >= self.announced:
            self._detail = []
        elif self._detail is None:
            self._read_result(line)
        elif heading := _DETAILS.fullmatch(line):
            self._detail = self.details.setdefault(_parse_title(heading[1]), [])
        else:
            self._detail.append(line)

    def _read_result(self, line: str) -> None:
        """What a test's child process prints can come between its name and its result."""
        if test := _TEST.fullmatch(line):
            self._running, line = _parse_title(test[1].rstrip()), test[2]
        if self._running and (result := _RESULT.fullmatch(line)):
            self.results.append((self._running, _OUTCOMES[result[1]]))
            self._running, self._failed = None, self._failed or result[1] == "FAILED"

    def list_results(self) -> Iterator[TestResult]:
        suite, file = self.suite, self.file
        # Tests end in any order, so sort them before duplicate names are numbered.
        for title, outcome in sorted(self.results):
            text = "\n".join(self.details.pop(title, [])) if outcome == "failed" else ""
            yield TestResult(suite=suite, name=title[0], outcome=outcome, message=text, file=file)
        if self.announced != len(self.results) or not self.summary:
            text = f"Tests announced: {self.announced}. Reported: {len(self.results)}."
            text = text if self.summary else f"It ended before its summary. {text}"
            yield make_load_error(suite, "(binary)", text).replace(file=file, ends_the_run=True)
        else:
            self._check_summary()

    def _check_summary(self) -> None:
        """A line that a test printed can pass for its result. The summary then disagrees."""
        listed = Counter(outcome for _, outcome in self.results)
        counted = {word: int(number) for number, word in _COUNT.findall(self.summary)}
        miscounts = any(number != listed[_COUNTED[word]] for word, number in counted.items())
        if miscounts or self.summary.startswith("test result: ok") == self._failed:
            raise MalformedReportError("its results disagree with their summary", self.summary)


def _parse_title(text: str) -> _Title:
    """The line is kept out of the name, since any edit above the test would change it."""
    found = _TITLE.fullmatch(text)
    return (found[1], int(found[2] or 0)) if found else (text, 0)
