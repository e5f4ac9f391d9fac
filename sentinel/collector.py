"""Run one check on the four trees and collect its evidence. Usually two of the runs are whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.checks.canary import choose_neighbours
from harness.checks.change_trees import ChangeTrees
from harness.checks.commands import make_reader
from harness.checks.findings import reject
from harness.checks.impact import AffectedTests, find_affected_tests
from harness.checks.invocation import Invocation
from harness.checks.names import ResultsByTest
from harness.checks.red_run import RED_LABEL, list_test_checks
from harness.checks.runner import CheckRunner
from harness.checks.selection import Selection
from harness.config.repo_config import Check
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import CheckResult, Finding
from sentinel import excuses
from sentinel.canaries import CanaryRuns
from sentinel.evidence import CanaryOutcome, CheckRunSet
from sentinel.flakes import FlakeDetector
from sentinel.partial_runs import PartialRuns


@dataclass(frozen=True)
class EvidenceCollector:
    comparison: ChangeTrees
    runner: CheckRunner
    named: Sequence[str] = ()  # the tests that the contract names

    def collect(self, check: Check) -> CheckRunSet:
        comparison, flakes = self.comparison, FlakeDetector(self.comparison, self.runner)
        if check not in list_test_checks(comparison):
            return self.collect_head_only(check)
        base, flaky, is_confirmed = excuses.run_base(check, comparison, self.runner)
        canaries = self._choose_canaries(check, base)
        shares_run = bool(canaries.neighbours) and not self._runs_apart(canaries)
        head = (
            canaries.run(comparison.head_tree, "the head") if shares_run else self.run_head(check)
        )
        runs = CheckRunSet(check, comparison.tests, self.named, base, head, flaky_on_base=flaky)
        if shares_run and head.status is not None and self._may_hide_failure(runs, canaries):
            runs = replace(runs, green=self._rerun_without_canaries(runs, canaries))
        runs = flakes.retry_failures(runs)
        if runs.head_fails:
            return runs

        part = self._plan_partial_runs(runs, canaries)
        runs = self._add_kept_run(self._add_red_run(runs, part), part)
        runs = replace(runs, canary=self._judge_canaries(runs, canaries, head, part))
        runs = flakes.retry_old_tests(runs)
        runs = excuses.verify_excuse(runs, is_confirmed, comparison, self.runner)
        return flakes.confirm_proof(runs)

    def collect_head_only(self, check: Check, *, retry: bool = True) -> CheckRunSet:
        """Collect evidence for a linter or a merge. The base runs only if its result matters."""
        comparison, head = self.comparison, self.run_head(check)
        base, flaky, is_confirmed = excuses.ConfirmedBaseRun(head)
        if head.status != 0 or check.report != "none":
            base, flaky, is_confirmed = excuses.run_base(check, comparison, self.runner)
        runs = CheckRunSet(check, comparison.tests, self.named, base, head, flaky_on_base=flaky)
        if retry or flaky:
            runs = FlakeDetector(comparison, self.runner).retry_failures(runs)
        return excuses.verify_excuse(runs, is_confirmed, comparison, self.runner)

    def run_head(self, check: Check) -> CheckResult:
        return self._run(check, self.comparison.head_tree, "the head")

    def _run(
        self, check: Check, tree: str, label: str, selection: Selection | None = None
    ) -> CheckResult:
        return self.runner.run(check, tree, self.comparison.base, label, selection=selection)

    @cached_property
    def _affected(self) -> AffectedTests | None:
        return find_affected_tests(self.comparison)

    @property
    def _changes_behaviour(self) -> bool:
        return bool(self.comparison.code_edits or self.comparison.test_edits)

    def _plan_partial_runs(self, runs: CheckRunSet, canaries: CanaryRuns) -> PartialRuns | None:
        if self._affected is None:
            return None
        affected = self._affected.run_by(canaries.invocation)
        if _may_run_any(runs, self._affected.list_left_out(affected)):
            return None
        sharing = canaries.neighbours if canaries.reach == "test" else ()
        return PartialRuns(self.comparison, self.runner, runs, affected, sharing)

    def _add_red_run(self, runs: CheckRunSet, part: PartialRuns | None) -> CheckRunSet:
        if not self.comparison.test_edits:
            return replace(runs, red=runs.base)
        if part and (red := part.run_red()):
            runs = replace(runs, red=red)
            # Unless no proof was found: a test may fail only among its neighbours.
            if runs.proves_change or not (part.selection and self.comparison.code_edits):
                return runs
        return replace(runs, red=self._run(runs.check, self.comparison.red_tree, RED_LABEL))

    def _add_kept_run(self, runs: CheckRunSet, part: PartialRuns | None) -> CheckRunSet:
        if not self.comparison.test_edits:
            return replace(runs, kept=runs.green)
        if part and (kept := part.run_kept()):
            return replace(runs, kept=kept)
        kept = self._run(runs.check, self.comparison.kept_tree, "the old tests and the new code")
        has_failures = any(t.outcome == "failed" and not t.load_error for t in kept.tests)
        if runs.green.canaries and kept.status != 0 and not (kept.problem or has_failures):
            # Something other than a test fails, and the canaries would hide that on the head.
            runs = replace(runs, green=self.run_head(runs.check))
        return replace(runs, kept=kept)

    def _choose_canaries(self, check: Check, base: CheckResult) -> CanaryRuns:
        comparison = self.comparison
        invocation = Invocation.find(check, make_reader(comparison.mirror, comparison.head_tree))
        neighbours = choose_neighbours(check, comparison, base) if self._changes_behaviour else []
        return CanaryRuns(comparison, self.runner, invocation, neighbours)

    def _runs_apart(self, canaries: CanaryRuns) -> bool:
        """Whether the canaries get a partial run of their own, in place of the head's whole one."""
        return self._affected is not None and canaries.reach != "suite"

    def _may_hide_failure(self, runs: CheckRunSet, canaries: CanaryRuns) -> bool:
        """Whether the head must be run again, since it might fail without its canaries too."""
        if not canaries.left_whole_result(runs):
            return True
        part = self._plan_partial_runs(runs, canaries)
        if part and not canaries.fails_unreported:
            # A few tests without canaries show whether merely loading the code fails the run.
            few = part.selection or Selection.of_definitions(canaries.neighbours)
        elif not part and canaries.fails_unreported and runs.edited:
            # The whole kept run will show such a failure of the old tests, but not of the new.
            few = Selection.of_results(t for t in runs.green.tests if t.id in runs.edited)
        else:
            return canaries.fails_unreported
        label = "the new tests alone" if runs.edited else "a few tests alone"
        return not self._run(runs.check, self.comparison.head_tree, label, few).is_green

    def _rerun_without_canaries(self, runs: CheckRunSet, canaries: CanaryRuns) -> CheckResult:
        """Run the head as it is. This is no retry: what failed beside the canaries still counts."""
        plain = self.run_head(runs.check)
        passing = plain.ids_with("passed")
        failed = {test.id: test for test in runs.newly_failing if test.id in passing}
        if failed:
            # A test that lints the tests, say, fails beside a canary on the base as well.
            for name in canaries.run(self.comparison.base_tree, "the base").ids_with("failed"):
                failed.pop(name, None)
        return plain.replace(tests=tuple(failed.get(test.id, test) for test in plain.tests))

    def _judge_canaries(
        self, runs: CheckRunSet, canaries: CanaryRuns, head: CheckResult, part: PartialRuns | None
    ) -> CanaryOutcome:
        if not self._changes_behaviour:
            return "not judged"
        if not canaries.neighbours:
            return canaries.judge_among_old_tests(runs.base, runs.kept or runs.green)
        if self._runs_apart(canaries):
            return canaries.judge_apart(runs.green, part.selection if part else None)
        return canaries.judge(head, runs.green)


def _may_run_any(runs: CheckRunSet, tests: Sequence[DefinedTest]) -> bool:
    """Whether the check may run tests that seem to be another's, as one with two runners does."""
    if not tests or runs.check.report == "none":
        return bool(tests)
    return any(map(ResultsByTest([*runs.base.tests, *runs.green.tests]).find, tests))


def run_hard_checks(
    checks: Iterable[Check], comparison: ChangeTrees, runner: CheckRunner
) -> Iterator[Finding]:
    """Run the extra checks of one change, such as a goal's. Failing on the base is no excuse."""
    for check in checks:
        result = runner.run(check, comparison.head_tree, comparison.base, "the head")
        if not result.is_green:
            message = f"The hard check `{check.name}` fails on the head."
            detail = f"{result.output}\n{result.problem}".strip()
            yield reject("check-fails", message, detail=detail)
