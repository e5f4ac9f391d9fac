"""The spellings, in one language, of code that cheats its tests or silences a tool."""

from collections.abc import Callable, Iterable
from typing import NamedTuple


class SuspiciousLine(NamedTuple):
    code: str  # of the finding
    number: int
    message: str


class SuspiciousCode(NamedTuple):
    """Regular expressions in verbose syntax. All but `always_equal` are matched against a line."""

    detects_runner: str = ""
    rewrites_outcomes: str = ""
    runs_only: str = ""  # keeps other tests from running
    skips: str = ""
    suppresses: str = ""  # a linter, a type checker or a coverage tool
    always_equal: str = ""
    # What no such pattern shows, given the path and the content of any changed file of code.
    find_more: Callable[[str, bytes], Iterable[SuspiciousLine]] = lambda path, source: ()
