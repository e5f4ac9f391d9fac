"""Parse a report in any format. The code under test wrote it, so it is untrusted input."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import webencodings

from harness.base.text import one_line, printable
from harness.checks.reports import ctest, go_json, junit, libtest, tap
from harness.checks.reports.common import qualify_suite, split_report_path
from harness.config.repo_config import XML_REPORTS
from harness.tickets.evidence import TestResult

MAX_REPORT_BYTES = 64 * 1024 * 1024
MAX_TESTS = 500_000
_MAX_PARTS = 2_000_000  # each costs far more memory than the bytes that spell it
_RUNNER_STACK_FRAME = re.compile(r"\s+(?=\S).*(node_modules/|\bnode:[\w/]+:\d|\(<anonymous>\))")
_MAX_MESSAGES = 200  # failures that keep their text
_MESSAGE_END_CHARACTERS = 100_000  # of a message, how much is looked at from either end

_PARSERS: Mapping[str, Callable[[str], Iterator[TestResult]]] = {
    "junit": junit.parse,
    "tap": tap.parse,
    "go-json": go_json.parse,
    "libtest": libtest.parse,
    "ctest": ctest.parse,
}


def parse_report(
    report: str, documents: Sequence[bytes], paths: Sequence[str] = ()
) -> tuple[TestResult, ...]:
    """Parse the documents of one run. `paths` are their paths in the report folder, if any.

    Raises ValueError if the report is missing, cut short, malformed or contradicts itself.
    """
    if not documents:
        raise ValueError("none was written")
    texts = [webencodings.decode(document, "utf-8")[0] for document in documents]
    if not all(text.strip() for text in texts):
        raise ValueError("it is empty")
    separator = "<" if report in XML_REPORTS else "\n"
    if sum(text.count(separator) for text in texts) > _MAX_PARTS:
        raise ValueError(f"it has more than the limit of {_MAX_PARTS:,} lines or tags")
    tests: dict[str, TestResult] = {}
    repeats: Counter[str] = Counter()
    failures = 0
    for test in map(_sanitise_names, _read_all(report, texts, paths)):
        if len(tests) == MAX_TESTS:
            raise ValueError(f"it has more than the limit of {MAX_TESTS:,} tests")
        first = test
        if test.load_error and test.id in tests and tests[test.id].load_error:
            continue  # Jest says it twice
        # Two tests of one name stay two, or one could vanish behind the other.
        while test.id in tests:
            repeats[first.id] += 1
            test = first.replace(name=f"{first.name} #{repeats[first.id] + 1}")
        if test.message:
            failures += 1
            message = _shorten_message(test.message) if failures <= _MAX_MESSAGES else ""
            test = test.replace(message=message)
        tests[test.id] = test
    return tuple(tests.values())


def _read_all(report: str, texts: Sequence[str], paths: Sequence[str]) -> Iterator[TestResult]:
    for text, path in zip(texts, paths or [""] * len(texts), strict=True):
        parents = split_report_path(path)
        for test in _PARSERS[report](text):
            yield qualify_suite(test, parents)


def _sanitise_names(test: TestResult) -> TestResult:
    names = test.id + test.file
    if names.isprintable() and len(names) < 1000:
        return test
    suite, file = one_line(test.suite, 400), one_line(test.file, 400)
    return test.replace(suite=suite, name=one_line(test.name, 600), file=file)


def _shorten_message(message: str) -> str:
    """Keep both ends: Python gives the cause last, and Node and Go give it first."""
    if len(message) > 2 * _MESSAGE_END_CHARACTERS:  # in XML, its lines were not counted
        message = f"{message[:_MESSAGE_END_CHARACTERS]}\n{message[-_MESSAGE_END_CHARACTERS:]}"
    lines = [line for line in message.split("\n") if not _RUNNER_STACK_FRAME.match(line[:1000])]
    text = printable("\n".join(lines)).strip()
    return text if len(text) <= 1500 else f"{text[:500]}\n…\n{text[-997:]}"
