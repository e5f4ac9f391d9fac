"""What `cargo test` prints, with its standard error mixed in: that names each test binary."""

import re
from collections.abc import Iterator

from harness.records.evidence import Outcome, TestResult

_BINARY = re.compile(r" +(?:Running (?:unittests )?(\S+) \(.*/([^/]+)-\w+\)|Doc-tests (\S+))")
_START = re.compile(r"running (\d{1,9}) tests?")
_RESULT = re.compile(r"test (.{1,1000}?) \.\.\. (ok|FAILED|ignored)(,.*)?")
_DETAILS = re.compile(r"---- (.{1,1000}) stdout ----")
# A documentation test is named by its line, which any edit above it would change.
_DECORATION = re.compile(r" \(line \d+\)| - should panic$| - compile( fail)?$")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def parse(document: bytes) -> Iterator[TestResult]:
    suite, file, runs = "", "", 0
    block: list[str] | None = None
    for line in document.decode(errors="replace").splitlines():
        binary = _BINARY.fullmatch(line)
        if block is not None:
            block.append(line)
            if binary or line.startswith("test result: "):
                yield from _run(suite, file, block)
                block = None
        elif _START.fullmatch(line):
            block, runs = [line], runs + 1
        if binary:
            file = binary[1] or ""
            suite = f"{binary[2]} {file}" if file else f"{binary[3]} doc"
    if block is not None:
        yield from _run(suite, file, block)
    if not runs:
        raise ValueError("no test binary ran")


def _run(suite: str, file: str, lines: list[str]) -> Iterator[TestResult]:
    results: list[tuple[str, Outcome]] = []
    details: dict[str, list[str]] = {}
    current: list[str] | None = None
    for line in lines:
        if heading := _DETAILS.fullmatch(line):
            current = details.setdefault(_DECORATION.sub("", heading[1]), [])
        elif line == "failures:":
            current = []  # from here on it is the tests' own output, and no result
        elif current is not None:
            current.append(line)
        elif result := _RESULT.fullmatch(line):
            results.append((_DECORATION.sub("", result[1]), _OUTCOMES[result[2]]))
    for name, outcome in results:
        message = "\n".join(details.get(name, [])) if outcome == "failed" else ""
        yield TestResult(suite=suite, name=name, outcome=outcome, message=message, file=file)
    announced = int(lines[0].split()[1])
    if announced != len(results) or not lines[-1].startswith("test result: "):
        message = f"It announced {announced} tests, reported {len(results)} and did not end well."
        yield TestResult(
            suite=suite, name="(binary)", outcome="failed", message=message, load_error=True
        )
