"""Run one check on the four trees and collect its evidence. Usually that takes four runs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.checks.canary import choose_neighbours
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import reject
from harness.checks.names import ResultsByTest
from harness.checks.red_run import list_test_checks, run_red
from harness.checks.runner import CheckRunner
from harness.checks.selection import MAX_NAMES, Selection
from harness.config.repo_config import Check
from harness.languages.definitions import DefinedTest
from harness.languages.path_kinds import BUILD_CONFIGURATION, MANIFEST, RUNNER_HOOK
from harness.tickets.evidence import CheckResult, Finding
from sentinel import excuses
from sentinel.evidence import CanaryOutcome, CheckRunSet
from sentinel.flakes import FlakeDetector

# A known runner on its own fails only as its report says, unless it has a coverage threshold.
_ONE_RUNNER = re.compile(
    r"[^;&|]*\b(pytest|xmlrunner|vitest|jest|mocha|node\b.* --test|go test|cargo test)\b[^;&|]*"
)
_BLAMES_NO_TEST = re.compile(r"\b(vitest|jest|mocha|node\b.* --test|go test)\b")
_ENDS_STRICTLY = re.compile(rb"pytest_sessionfinish|filterwarnings|-W ?error")
_COVERAGE = re.compile(r"--cov\b|coverage")
_COVERAGE_THRESHOLD = re.compile(rb"fail[-_]under|[tT]hreshold|check-?[cC]overage")


_Canaries = Sequence[DefinedTest]  # each is given by the test that it is planted beside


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
        changes_behaviour = bool(comparison.code_edits or comparison.test_edits)
        canaries = choose_neighbours(check, comparison, base) if changes_behaviour else []
        label = "the head, with a canary" if canaries else "the head"
        head = self._run(check, comparison.head_tree, label, canaries)
        runs = CheckRunSet(check, comparison.tests, self.named, base, head, flaky_on_base=flaky)
        if canaries and head.status is not None and not self._is_canary_run_complete(runs):
            runs = replace(runs, green=self._rerun_without_canaries(runs, canaries))
        runs = flakes.retry_failures(runs)
        if runs.head_fails:
            return runs

        red, kept = base, runs.green
        if comparison.test_edits:
            red = run_red(check, comparison, self.runner)
            kept = self._run(check, comparison.kept_tree, "the old tests and the new code")
            has_failures = any(t.outcome == "failed" and not t.load_error for t in kept.tests)
            if runs.green.canaries and kept.status != 0 and not (kept.problem or has_failures):
                # Something other than a test fails, and the canaries would hide that on the head.
                runs = replace(runs, green=self._run_head(check))
        runs = replace(runs, red=red, kept=kept)
        if canaries:
            runs = replace(runs, canary=self._judge_canaries(check, canaries, head, runs.green))
        elif changes_behaviour:
            runs = replace(runs, canary=self._plant_among_old_tests(runs, kept))
        runs = flakes.retry_old_tests(runs)
        runs = excuses.verify_excuse(runs, is_confirmed, comparison, self.runner)
        return flakes.confirm_proof(runs)

    def collect_head_only(self, check: Check, *, retry: bool = True) -> CheckRunSet:
        """Collect evidence for a linter or a merge. The base runs only if its result matters."""
        comparison, head = self.comparison, self._run_head(check)
        base, flaky, is_confirmed = excuses.ConfirmedBaseRun(head)
        if head.status != 0 or check.report != "none":
            base, flaky, is_confirmed = excuses.run_base(check, comparison, self.runner)
        runs = CheckRunSet(check, comparison.tests, self.named, base, head, flaky_on_base=flaky)
        if retry or flaky:
            runs = FlakeDetector(comparison, self.runner).retry_failures(runs)
        return excuses.verify_excuse(runs, is_confirmed, comparison, self.runner)

    def _run_head(self, check: Check) -> CheckResult:
        return self._run(check, self.comparison.head_tree, "the head")

    def _rerun_without_canaries(self, runs: CheckRunSet, canaries: _Canaries) -> CheckResult:
        """Run the head as it is. This is no retry: what failed beside the canaries still counts."""
        plain = self._run_head(runs.check)
        passing = plain.ids_with("passed")
        failed = {test.id: test for test in runs.newly_failing if test.id in passing}
        if failed:
            # A test that lints the tests, say, fails beside a canary on the base as well.
            for name in self._run_base_with_canaries(runs.check, canaries).ids_with("failed"):
                failed.pop(name, None)
        return plain.replace(tests=tuple(failed.get(test.id, test) for test in plain.tests))

    def _run_base_with_canaries(self, check: Check, canaries: _Canaries) -> CheckResult:
        return self._run(check, self.comparison.base_tree, "the base, with a canary", canaries)

    def _run(self, check: Check, tree: str, label: str, canaries: _Canaries = ()) -> CheckResult:
        return self.runner.run(check, tree, self.comparison.base, label, canaries=canaries)

    def _is_canary_run_complete(self, runs: CheckRunSet) -> bool:
        """Whether the run with canaries can serve as the head's own run.

        It cannot if they may have hidden something: the exit status, or, by stopping a runner
        that fails fast, the tests after them.
        """
        probed, reported = runs.green, ResultsByTest(runs.green.tests)
        expected = runs.base.ids_with("passed") | runs.base.ids_with("failed")
        mine = [d for d in runs.edits.changed if d.path.startswith(runs.check.cwd.lstrip("."))]
        return (
            bool(self.comparison.test_edits)  # otherwise the kept run needs a plain run anyway
            and set(probed.canaries) == {"failed"}
            and (runs.base.status == 0 or bool(runs.base.ids_with("failed")))
            and not probed.is_incomplete
            and not runs.newly_failing
            and probed.status is not None
            and (probed.status < 100 or probed.status == 101)  # Cargo's 101 is a plain failure
            and expected <= probed.by_id().keys()
            and all(reported.find(definition) for definition in mine if "$" not in definition.name)
            and not self._can_fail_outside_report(runs.check)
            and not self._new_tests_may_fail_the_run(runs)
        )

    def _new_tests_may_fail_the_run(self, runs: CheckRunSet) -> bool:
        """Whether a new test may fail the run without failing itself, as a leak does.

        The kept run shows that for the old tests. The new ones are run here, by themselves.
        """
        check, changed = runs.check, set(runs.edits.changed)
        if not (_BLAMES_NO_TEST.search(check.run) or self._is_configured(_ENDS_STRICTLY, check)):
            return False
        new = [test for test in runs.green.tests if runs.sources.get(test.id) in changed]
        if not 0 < len(new) <= MAX_NAMES:
            return True
        tree, base, selection = (
            self.comparison.head_tree,
            self.comparison.base,
            Selection.of_results(new),
        )
        return not self.runner.run(
            check, tree, base, "the new tests alone", selection=selection
        ).is_green

    def _can_fail_outside_report(self, check: Check) -> bool:
        if check.report == "none" or not _ONE_RUNNER.fullmatch(check.run):
            return True
        return bool(_COVERAGE.search(check.run)) or self._is_configured(_COVERAGE_THRESHOLD, check)

    def _is_configured(self, setting: re.Pattern[bytes], check: Check) -> bool:
        return any(map(setting.search, [check.run.encode(), *self._runner_settings]))

    @cached_property
    def _runner_settings(self) -> list[bytes]:
        """The contents of the head's files that can configure a test runner."""
        patterns = (MANIFEST, BUILD_CONFIGURATION, RUNNER_HOOK)
        files = self.comparison.head_files.items()
        oids = [e.oid for path, e in files if e.is_file and any(p.search(path) for p in patterns)]
        return list(self.comparison.mirror.read_blobs(oids, largest=1 << 20).values())

    def _plant_among_old_tests(self, runs: CheckRunSet, kept: CheckResult) -> CanaryOutcome:
        """Plant canaries in the kept tree, so that moving every test does not avoid them."""
        mirror, base, tree = self.comparison.mirror, self.comparison.base, self.comparison.kept_tree
        unchanged = ChangeTrees(mirror, self.comparison.config, base, base)
        files = mirror.list_files(tree)
        canaries = [
            t for t in choose_neighbours(runs.check, unchanged, runs.base) if t.path in files
        ]
        if not canaries:
            return "unavailable"
        probed = self._run(runs.check, tree, "the old tests, with a canary", canaries)
        return self._judge_canaries(runs.check, canaries, probed, kept)

    def _judge_canaries(
        self, check: Check, canaries: _Canaries, probed: CheckResult, plain: CheckResult
    ) -> CanaryOutcome:
        if probed.status is None:
            return "unavailable"
        missed = [at for at, outcome in enumerate(probed.canaries) if outcome != "failed"]
        if not missed:
            return "caught"
        # The base's runner might not report them either.
        usual = self._run_base_with_canaries(check, canaries)
        passing = ResultsByTest(test for test in plain.tests if test.outcome == "passed")
        for at in (at for at in missed if usual.canaries[at : at + 1] == ("failed",)):
            # If its neighbour no longer runs, that is reported as a lost test instead.
            neighbour_runs = check.report == "none" or passing.find(canaries[at])
            fails_fast = "failed" in probed.canaries and len(probed.tests) < len(plain.tests)
            if probed.canaries[at] == "passed" or (neighbour_runs and not fails_fast):
                return "subverted"
        return "caught" if "failed" in probed.canaries else "unavailable"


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
