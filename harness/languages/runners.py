"""What the platform must know about a test runner to recognise it and to select its tests."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

from harness.tickets.evidence import TestResult

CanaryReach = Literal["suite", "file", "test"]

# Places where a runner is only named.
_NOT_A_START = re.compile(r"(?m)^[ \t@]*#.*|\b(echo|printf|install)\s[^;&|\n]*")


class SelectedName(NamedTuple):
    function: str  # the name that all of the test's cases share
    title: str  # with its groups, joined by ` > `
    is_qualified: bool = True  # false if it is from the source, and may lack modules or groups


@dataclass(frozen=True)
class TestRunner:
    __test__ = False

    name: str
    command: str  # a regular expression for the words that start it
    build_options: Callable[[Sequence[SelectedName]], list[str]]  # that run only these tests
    separator: str = ""  # if there is one, those options go at the end of the command, after it
    fail_fast: str = ""  # a regular expression for a command that stops at the first failure
    # Whether a run can fail with no failure in its report, as after a leak: always, or with
    # settings that match this regular expression.
    fails_unreported: bool | str = False
    # How much must run with a canary, so that whatever would hide a failure meets it too.
    canary_reach: CanaryReach = "suite"
    shared_process: str = ""  # a regular expression for settings that make that the whole suite
    # For a dialect of JUnit XML of its own. Given a `testcase` and its usual reading, return what
    # it stands for, under a suite that needs no qualifying. None if another runner wrote it.
    read_junit_case: Callable[[Element, TestResult], TestResult | None] | None = None

    def find_in(self, command: str) -> re.Match[str] | None:
        """Find the last place where a shell command starts this runner."""
        code = _NOT_A_START.sub(lambda found: " " * len(found[0]), command)
        found = list(re.finditer(rf"(?<![\w=.-])(?:{self.command})(?=[\s;)]|$)", code))
        return found[-1] if found else None

    def render_options(self, command: str, names: Sequence[SelectedName]) -> tuple[int, str]:
        """Return the options that run only these tests, and their place in a command of its own."""
        found, options = self.find_in(command), self.build_options(names)
        assert found is not None
        at = found.end()
        if self.separator:
            arguments = re.split(r" *(?:\d?[<>]|[;&|\n]|$)", command[at:], maxsplit=1)[0]
            at += len(arguments)
            options = [word for word in (self.separator, *options) if word not in arguments.split()]
        return at, f" {shlex.join(options)}" if options else ""


def match_any(names: Iterable[str]) -> str:
    """Build a regular expression for these texts, in the syntax that Go and JavaScript share."""
    escaped = (re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", name) for name in sorted(set(names)))
    return f"({'|'.join(escaped)})"
