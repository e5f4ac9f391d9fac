"""Helpers for all report formats: colour codes, errors, and stable names for suites.

A test's id must be the same in every run, so it never depends on which other tests exist.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from harness.sandbox.protocol import REPO
from harness.tickets.evidence import TestResult

# Cargo's test programs take their codes from terminfo, which also resets the character set.
_ANSI_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\(B|\x0f")


_DATE = r"\d{4}-\d\d-\d\d[-T _:.\dZ]*"
_HASH = r"[0-9a-f]{8,}(?:-[0-9a-f]{4,})*"  # or a UUID, or a timestamp in digits alone
_VOLATILE = re.compile(rf"[-_.]?(?:{_DATE}|{_HASH})")
_SHARD = re.compile(r"(?:^|[-_.])\d+$")
# Names that any report may have. A `TEST-` file is named for the one suite in it.
_GENERIC = re.compile(r"TEST-.*|(?i:(?:[-_. ]|junit|xunit|tests?|reports?|results?|output)*)")


def strip_colours(text: str) -> str:
    return _ANSI_CODES.sub("", text)


class MalformedReportError(ValueError):
    """An error that quotes the report. Reviews post `problem` publicly, but never `quote`."""

    def __init__(self, problem: str, quote: str) -> None:
        self.problem, self.quote = problem, quote[:200]
        super().__init__(f"{problem} ({self.quote})")


def make_load_error(suite: str, name: str, message: str) -> TestResult:
    return TestResult(suite=suite, name=name, outcome="failed", message=message, load_error=True)


def is_javascript_file(name: str) -> bool:
    return bool(re.search(r"\.[cm]?[jt]sx?$", name))


def strip_volatile_parts(name: str) -> str:
    """Remove the parts of a name that differ from run to run."""
    return _VOLATILE.sub("", name[:400]).strip().removeprefix(f"{REPO}/")


def split_report_path(path: str) -> list[str]:
    """Split a report's path into suite names. Each package of a monorepo has its own path."""
    within = PurePosixPath("/", path[-400:].replace("target/surefire-reports/", ""))
    parts = [*within.parent.parts, within.stem]
    if within.is_relative_to(REPO):
        parts = parts[len(PurePosixPath(REPO).parts) :]
    names = (_SHARD.sub("", strip_volatile_parts(part)) for part in parts if part != "/")
    return [name for name in names if not _GENERIC.fullmatch(name)]


def qualify_suite(test: TestResult, parents: Sequence[str]) -> TestResult:
    """Prefix the test's suite with the names of its parents, unless it has them already."""
    if not parents:
        return test
    known = _join_words(f"{test.suite[:400]} {test.file[:400]}")
    new = [name for name in parents if name and _join_words(name) not in known]
    return test.replace(suite=" > ".join(filter(None, [*new, test.suite]))) if new else test


def _join_words(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text), ""])
