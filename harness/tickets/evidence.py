"""The results of checks, and the findings that SENTINEL draws from them."""

from collections.abc import Iterable
from typing import Literal

from harness.base.record import Record

Verdict = Literal["approve", "needs_human", "reject"]
CheckOutcome = Literal["passed", "failed", "skipped"]
Severity = Literal["note", "needs_human", "reject"]


def pick_worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    order: list[Verdict] = ["approve", "needs_human", "reject"]
    return max(verdicts, key=order.index, default="approve")


class TestResult(Record):
    __test__ = False  # not a test, whatever pytest makes of the name

    suite: str
    name: str
    outcome: CheckOutcome
    message: str = ""
    file: str = ""
    # Stands for a file or package that failed to load, and so has no counterpart once it loads.
    load_error: bool = False
    ends_the_run: bool = False  # stands for an interruption, which kept other tests from running
    failed_parts: int = 1  # if it failed: how many of its subtests did, where the report says

    @property
    def id(self) -> str:
        return f"{self.suite}::{self.name}" if self.suite else self.name


class CheckResult(Record):
    status: int | None  # None if it never finished
    tests: tuple[TestResult, ...] = ()
    problem: str = ""  # why there is no usable result
    output: str = ""  # the end of it
    whole_output: str = ""  # of a check with no report, unless it was too long to keep
    seconds: float = 0.0
    tree: str = ""  # that it ran on, before any canary
    # How each canary was reported; None if not at all. They are not among `tests`.
    canaries: tuple[CheckOutcome | None, ...] = ()

    @property
    def is_incomplete(self) -> bool:
        """Whether some tests failed to load, so a missing test may be among them."""
        return bool(self.problem) or any(test.load_error for test in self.tests)

    @property
    def is_green(self) -> bool:
        """Whether it passed. Only meaningful for a run with no canary."""
        return self.status == 0 and not self.problem and not self.ids_with("failed")

    def by_id(self) -> dict[str, TestResult]:
        return {test.id: test for test in self.tests}

    def ids_with(self, outcome: CheckOutcome) -> set[str]:
        return {test.id for test in self.tests if test.outcome == outcome}


class Finding(Record):
    code: str
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    detail: str = ""  # output that shows it
    tests: tuple[str, ...] = ()  # that it is about
    command: str = ""  # that fails because of it


class Observation(Record):
    """A command that the critic chose and the platform ran. It exits 0 if the criterion holds."""

    criterion: str
    command: str
    status: int | None
    output: str
    files: tuple[str, ...]  # globs: the command can be reused while these do not change
    tree: str  # that it was chosen for
    contract: str
    tools: tuple[str, ...] = ()
    standalone: str = ""  # the command with all that it needs around it, such as a server
