"""Do the red and the kept run with only the tests that changed.

The other tests' results are known: on the base's code from the base's run, and on the head's code
from the head's. A test may act otherwise when it is alone, so a selection is used only where it is
seen to agree with those whole runs. Each method returns None where a whole run is needed.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from harness.checks.change_trees import ChangeTrees
from harness.checks.impact import AffectedTests
from harness.checks.names import ResultsByTest
from harness.checks.red_run import RED_LABEL
from harness.checks.runner import CheckRunner
from harness.checks.selection import Selection
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import CheckResult
from sentinel.evidence import CheckRunSet


@dataclass(frozen=True)
class PartialRuns:
    comparison: ChangeTrees
    runner: CheckRunner
    runs: CheckRunSet  # with the whole runs of the base and the head
    affected: AffectedTests
    canaries: Sequence[DefinedTest] = ()  # that can share the run of the new tests on the head

    @cached_property
    def _old_ids(self) -> set[str]:
        return set(ResultsByTest(self.runs.base.tests).trace(self.affected.old))

    @cached_property
    def _new_ids(self) -> set[str]:
        added = self.runs.green.by_id().keys() - self.runs.base.by_id().keys()
        return added.union(ResultsByTest(self.runs.green.tests).trace(self.affected.new))

    @cached_property
    def _explains_differences(self) -> bool:
        """Whether the edits account for every test that came or went between base and head."""
        base, green = self.runs.base, self.runs.green
        vanished = base.ids_with("passed") - green.by_id().keys() - self._old_ids
        # In Ruby, a new test replaces its namesake in another file of the class.
        replaced = (self._new_ids - self._old_ids) & base.by_id().keys()
        if replaced and any(test.has_open_scope for test in self.affected.new):
            return False
        return not (base.problem or vanished or (self._new_ids and not self.affected.new))

    @cached_property
    def selection(self) -> Selection | None:
        """The new tests, if there are any."""
        return _select(self.affected.new, self.runs.green, self._new_ids)

    def run_red(self) -> CheckResult | None:
        base, green = self.runs.base, self.runs.green
        if not (self._explains_differences and self.selection):
            return base if self._explains_differences else None
        red = self._run(self.comparison.red_tree, RED_LABEL, self.selection)
        if not self._fails_for_the_code(red, green, self._new_ids, self.run_new_tests):
            return None
        return _overlay(base, red, self._old_ids | self._new_ids)

    def run_new_tests(self) -> CheckResult:
        label = "the new tests alone" + (", with a canary" if self.canaries else "")
        return self._run(self.comparison.head_tree, label, self.selection, self.canaries)

    def run_kept(self) -> CheckResult | None:
        """Run the old tests of each file in which one changed, since they may share state."""
        base, green = self.runs.base, self.runs.green.replace(canaries=())
        if not self._explains_differences:
            return None
        files = {test.path for test in self.affected.old}
        neighbours = [test for test in self.runs.edits.old if test.path in files]
        if not (selection := _select(neighbours, base, self._old_ids)):
            return _overlay(green, green.replace(tests=()), self._new_ids)
        kept = self._run(self.comparison.kept_tree, "the old tests that changed", selection)
        label = "those tests and the old code"
        control = partial(self._run, self.comparison.base_tree, label, selection)
        if kept.is_incomplete or not self._fails_for_the_code(kept, base, self._old_ids, control):
            return None
        return _overlay(green, kept, self._old_ids | self._new_ids)

    def _fails_for_the_code(
        self,
        part: CheckResult,
        whole: CheckResult,
        ids: set[str],
        control: Callable[[], CheckResult],
    ) -> bool:
        """Whether what fails in `part` does so for its code, and not for being run alone.

        `whole` ran all tests on the other code, and `control` runs the same selection there.
        """
        if self.runs.check.report == "none":
            return part.status == 0 or control().is_green
        suspects = whole.ids_with("passed") & (ids | part.ids_with("failed"))
        suspects -= part.ids_with("passed")
        return not suspects or suspects <= control().ids_with("passed")

    def _run(
        self,
        tree: str,
        label: str,
        selection: Selection | None,
        canaries: Sequence[DefinedTest] = (),
    ) -> CheckResult:
        check, base = self.runs.check, self.comparison.base
        return self.runner.run(check, tree, base, label, selection=selection, canaries=canaries)


def _select(
    tests: Sequence[DefinedTest], whole: CheckResult, ids: Collection[str]
) -> Selection | None:
    """Select by name if the whole run shows which results these tests give, or else by file."""
    if not tests:
        return None
    reported = ResultsByTest(whole.tests)
    if all(map(reported.find, tests)) and reported.trace(tests).keys() >= set(ids):
        return Selection.of_definitions(tests)
    return Selection.of_files(test.path for test in tests)


def _overlay(whole: CheckResult, part: CheckResult, changed: Collection[str]) -> CheckResult:
    """Complete a partial run from a whole one. Some runners report all the rest as skipped."""
    tests = {test.id: test for test in whole.tests if test.id not in changed}
    tests |= {t.id: t for t in part.tests if t.outcome != "skipped" or t.id in changed}
    return part.replace(tests=tuple(tests.values()))
