"""Read a report in any format. The code under test wrote it, so it may be anything."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from harness.checks.reports import go_json, junit, libtest, tap
from harness.records.evidence import TestResult
from harness.text import one_line, tail

MAX_REPORT_BYTES = 64 * 1024 * 1024
MAX_TESTS = 500_000
_MESSAGES = 200  # failures that keep their text

_PARSERS: Mapping[str, Callable[[bytes], Iterator[TestResult]]] = {
    "junit": junit.parse,
    "tap": tap.parse,
    "go-json": go_json.parse,
    "libtest": libtest.parse,
}


def parse_report(report: str, documents: Sequence[bytes]) -> tuple[TestResult, ...]:
    """Raises ValueError, with the reason, if the report is missing, cut short or malformed."""
    if not documents:
        raise ValueError("none was written")
    tests: list[TestResult] = []
    seen: Counter[str] = Counter()
    failures = 0
    for test in (test for document in documents for test in _PARSERS[report](document)):
        if len(tests) == MAX_TESTS:
            raise ValueError(f"it has more than the limit of {MAX_TESTS:,} tests")
        if not (test.id.isprintable() and len(test.id) < 1000):
            test = test.but(suite=one_line(test.suite, 400), name=one_line(test.name, 600))
        # Two tests of one name stay two, or one could vanish behind the other.
        seen[test.id] += 1
        if seen[test.id] > 1:
            test = test.but(name=f"{test.name} #{seen[test.id]}")
        if test.message:
            failures += 1
            test = test.but(message=tail(test.message, 1500) if failures <= _MESSAGES else "")
        tests.append(test)
    return tuple(tests)
