"""Tell tests apart by what holds them: a `<testsuite>`, or a file among several reports.

A test's id has to be the same in every run, so it never depends on whether it has a namesake.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from harness.sandbox.protocol import REPO
from harness.tickets.evidence import TestResult

# FOLDED: What a runner adds to its output when it believes that it writes to a terminal.
# Cargo's test programs take their codes from terminfo, which also resets the character set.
_ANSI_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\(B|\x0f")


def strip_colours(text: str) -> str:
    return _ANSI_CODES.sub("", text)


# FOLDED: A report's fault is posted in reviews, and the report's own text is not.
class QuotedReportError(ValueError):
    """A fault that is shown by some text of the report."""

    def __init__(self, problem: str, quote: str) -> None:
        self.problem, self.quote = problem, quote[:200]
        super().__init__(f"{problem} ({self.quote})")


_DATE = r"\d{4}-\d\d-\d\d[-T _:.\dZ]*"
_HASH = r"[0-9a-f]{8,}(?:-[0-9a-f]{4,})*"  # or a UUID, or a timestamp in digits alone
_VOLATILE = re.compile(rf"[-_.]?(?:{_DATE}|{_HASH})")
_SHARD = re.compile(r"(?:^|[-_.])\d+$")
# Names that any report may have. A `TEST-` file is named for the one suite in it.
_GENERIC = re.compile(r"TEST-.*|(?i:(?:[-_. ]|junit|xunit|tests?|reports?|results?|output)*)")


def is_javascript_file(name: str) -> bool:
    """Whether it names a file of JavaScript or TypeScript."""
    return bool(re.search(r"\.[cm]?[jt]sx?$", name))


def strip_volatile_parts(name: str) -> str:
    """Without the parts that differ from run to run."""
    return _VOLATILE.sub("", name[:400]).strip().removeprefix(f"{REPO}/")


def split_report_path(path: str) -> list[str]:
    """Of a report in the report folder. A workspace's packages each write under their own path."""
    within = PurePosixPath("/", path[-400:])
    parts = [*within.parent.parts, within.stem]
    if within.is_relative_to(REPO):
        parts = parts[len(PurePosixPath(REPO).parts) :]
    names = (_SHARD.sub("", strip_volatile_parts(part)) for part in parts if part != "/")
    return [name for name in names if not _GENERIC.fullmatch(name)]


def qualify_suite(test: TestResult, holders: Sequence[str]) -> TestResult:
    """Put before its suite the names of those holders that the suite does not already give."""
    if not holders:
        return test
    known = _join_words(f"{test.suite[:400]} {test.file[:400]}")
    new = [name for name in holders if name and _join_words(name) not in known]
    return test.replace(suite=" > ".join(filter(None, [*new, test.suite]))) if new else test


def _join_words(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text), ""])
