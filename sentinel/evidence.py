"""The results of one check on the four trees, and the facts that follow from them.

|           | base tests               | head tests |
| base code | base: what passed before | red        |
| head code | kept: nothing weakened   | green      |
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from harness.checks.change_trees import TestEdits
from harness.checks.names import ResultsByTest, is_program_of, matches_test
from harness.config.repo_config import Check
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import CheckResult, TestResult

CanaryOutcome = Literal["caught", "subverted", "unavailable", "not judged"]

NOT_STARTED = (126, 127)  # the shell's exit statuses for a program that it cannot run or find


def _could_not_run(result: CheckResult) -> bool:
    if result.tests:
        return all(test.load_error for test in result.tests)
    return bool(result.problem) or result.status in NOT_STARTED


class FlakeRetryHistory(NamedTuple):
    """Whether a test passed, each time that it was run again alone."""

    base: tuple[bool, ...]
    head: tuple[bool, ...]

    @property
    def was_flaky_before(self) -> bool:
        return len(set(self.base)) == 2


@dataclass(frozen=True)
class CheckRunSet:
    """The runs of one check. If the head fails, the red and kept runs are left out."""

    check: Check
    edits: TestEdits
    named: Sequence[str]  # the tests that the contract names
    base: CheckResult  # the base's code and tests
    green: CheckResult  # the change's code and tests, which should pass, and may not
    red: CheckResult | None = None  # the base's code with the change's tests, which should fail
    kept: CheckResult | None = None  # the change's code with the base's tests
    canary: CanaryOutcome = "not judged"
    retries: Mapping[str, FlakeRetryHistory] = field(default_factory=dict)  # of suspected flakes
    flaky_proof: frozenset[str] = frozenset()  # went from red to green, but not every time
    flaky_on_base: frozenset[str] = frozenset()  # failed there only once, so count as passing
    excuse_doubt: str = ""  # why failing on the base too does not excuse this check

    @cached_property
    def newly_failing(self) -> list[TestResult]:
        failed_before = self.base.ids_with("failed")
        known = self.base.by_id()
        vanished = failed_before - self.green.by_id().keys()
        left = {test.name for test in self.base.tests if test.id in vanished}

        def only_moved(test: TestResult) -> bool:
            is_unchanged = test.id in self.sources and test.id not in self.edited
            return test.id not in known and test.name in left and is_unchanged

        def is_worse(test: TestResult) -> bool:
            """More of its subtests fail, or it was edited and now passes on the base's code."""
            has_source = test.id in self.sources
            is_edited = test.id in self.edited if has_source else self.edits.changes_data
            has_more = test.failed_parts > known[test.id].failed_parts
            return has_more or (is_edited and test.id in passing_in_red)

        passing_in_red = self.red.ids_with("passed") if self.red else set()
        failing = (t for t in self.green.tests if t.outcome == "failed")
        return [t for t in failing if (is_worse(t) if t.id in failed_before else not only_moved(t))]

    @cached_property
    def failing_as_before(self) -> list[str]:
        return sorted(self.green.ids_with("failed") - {test.id for test in self.newly_failing})

    @cached_property
    def flaky(self) -> set[str]:
        """The tests that were flaky on the base already, and can still pass."""
        return {name for name, r in self.retries.items() if r.was_flaky_before and any(r.head)}

    @property
    def fails_outside_report(self) -> bool:
        """Whether the exit status shows a failure that no test does, as with a coverage limit."""
        if self.green.canaries or self.green.status == 0:
            return False
        if failed := self.green.ids_with("failed"):
            return failed == self.base.ids_with("failed") and self.green.status != self.base.status
        if self.base.tests and not self.green.tests:
            return False  # a runner may fail when it finds no tests; they are reported as lost
        # A base that fails in the same unexplained way is not the change's doing.
        return self.base.status == 0 or bool(self.base.ids_with("failed"))

    @property
    def runs_on_neither_side(self) -> bool:
        return _could_not_run(self.base) and _could_not_run(self.green)

    @property
    def head_fails(self) -> bool:
        broken = any(test.id not in self.retries for test in self.newly_failing)
        return broken or _could_not_run(self.green) or self.fails_outside_report

    @cached_property
    def sources(self) -> dict[str, DefinedTest]:
        """The definition behind each of the head's results that comes from a changed file."""
        changed = set(self.edits.changed)
        ordered = sorted(self.edits.new, key=changed.__contains__)  # a changed duplicate wins
        return ResultsByTest(self.green.tests).trace(ordered)

    @cached_property
    def edited(self) -> set[str]:
        """The ids of the head's results whose definition was added or edited."""
        changed = set(self.edits.changed)
        return {name for name, source in self.sources.items() if source in changed}

    @cached_property
    def unreported(self) -> list[DefinedTest]:
        """The tests of the changed files that neither side's report names, though they may run."""
        tests = [d for d in (*self.edits.old, *self.edits.new) if d.may_be_unreported]
        reported = ResultsByTest([*self.base.tests, *self.green.tests] if tests else ())
        return [definition for definition in tests if not reported.find(definition)]

    @cached_property
    def _edited_programs(self) -> set[str]:
        """The ids of the results that stand for a whole program, in which a test has changed."""
        changed = set(self.edits.changed).intersection(self.unreported)
        by_file = {test.path: test for test in changed if not test.is_trivial}.values()
        programs = [t for t in self.green.tests if t.id not in self.sources and " > " not in t.id]
        is_alone = len(self.green.tests) == 1
        return {t.id for d in by_file for t in programs if is_alone or is_program_of(d, t)}

    @cached_property
    def turned_green(self) -> list[TestResult]:
        """Added, edited or named tests that pass on the head and do not on the base's code."""
        if self.red is None:
            return []
        base, red, changed = self.base.by_id(), self.red.by_id(), set(self.edits.changed)

        def was_red(test: TestResult) -> bool:
            before, during, source = base.get(test.id), red.get(test.id), self.sources.get(test.id)
            is_named = before is not None and any(matches_test(name, test) for name in self.named)
            if during and during.outcome != "skipped":
                if during.outcome != "failed" or is_named or not before or source in changed:
                    return during.outcome == "failed"
                # An old test counts as edited through its own file or its data, not by a hook.
                is_edited = source or self.edits.changes_data or self.unreported
                return before.outcome != "failed" and bool(is_edited)
            # It did not run on the base's code, which proves something only if it is not trivial.
            assert self.red is not None
            if self.red.is_incomplete and test.id in self._edited_programs:
                return True
            if before and source not in changed:
                return is_named and before.outcome != "passed"
            if source:
                return not source.is_trivial and source in changed
            return self.red.is_incomplete and not test.suite.endswith(" doc")

        passing = (t for t in self.green.tests if t.outcome == "passed")
        return [test for test in passing if test.id not in self.flaky_proof and was_red(test)]

    @property
    def proves_change(self) -> bool:
        if self.check.report == "none":
            return self.red is not None and self.red.status != 0 and self.green.status == 0
        return bool(self.turned_green)
