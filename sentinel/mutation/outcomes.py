"""Decide from a run of some tests whether a mutant was killed."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum

from harness.checks.selection import Selection
from harness.config.repo_config import Check
from harness.tickets.evidence import CheckResult, TestResult


class MutantStatus(Enum):
    KILLED = "killed"
    SURVIVED = "survived"
    INVALID = "invalid"  # it did not compile, load or finish, or its tests fail without it too
    UNTRIED = "untried"  # the time was up


@dataclass(frozen=True)
class MutantResult:
    status: MutantStatus
    killers: tuple[TestResult, ...] = ()


@dataclass(frozen=True)
class Suite:
    """The tests to run against a mutant."""

    check: Check
    selection: Selection | None
    passing: frozenset[str]  # the ids of the tests whose failure is a kill
    usual: CheckResult = field(compare=False)  # of the whole check, with no mutant

    def judge(self, result: CheckResult) -> MutantResult:
        known = self.usual.ids_with("failed")
        failed = [test for test in result.tests if test.outcome == "failed"]
        if result.problem or any(test.load_error and test.id not in known for test in failed):
            return MutantResult(MutantStatus.INVALID)
        if killers := tuple(test for test in failed if test.id in self.passing):
            return MutantResult(MutantStatus.KILLED, killers)
        is_clean = result.ids_with("passed") & self.passing and result.ids_with("failed") <= known
        return MutantResult(MutantStatus.SURVIVED if is_clean else MutantStatus.INVALID)

    def is_clean(self, control: CheckResult, killers: Collection[TestResult] = ()) -> bool:
        """Whether a run with no mutant passes, and so do the tests that failed with one."""
        passed = control.ids_with("passed")
        survives = self.judge(control).status is MutantStatus.SURVIVED
        return survives and all(test.id in passed for test in killers)
