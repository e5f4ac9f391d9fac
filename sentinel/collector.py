"""Gather one check's evidence. An honest change takes four runs of the whole suite."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.checks.canary import CanaryLocation, choose_canary_locations
from harness.checks.change_trees import ChangeTrees
from harness.checks.names import ResultIndex
from harness.checks.red_run import list_test_checks, run_red
from harness.checks.runner import CheckRunner
from harness.checks.selection import MAX_SELECTED, select_tests
from harness.config.path_kinds import BUILD_CONFIGURATION, MANIFEST, RUNNER_HOOK
from harness.config.repo_config import Check
from harness.tickets.evidence import CheckResult, Finding
from sentinel import excuses, flakes
from sentinel.evidence import CanaryOutcome, CheckEvidence

# A command that only starts a known runner fails only as its report says, unless it has a floor.
_ONE_RUNNER = re.compile(
    r"[^;&|]*\b(pytest|xmlrunner|vitest|jest|mocha|node\b.* --test|go test|cargo test)\b[^;&|]*"
)
_BLAMES_NO_TEST = re.compile(r"\b(vitest|jest|mocha|node\b.* --test|go test)\b")
_ENDS_STRICTLY = re.compile(rb"pytest_sessionfinish|filterwarnings|-W ?error")
_COVERAGE = re.compile(r"--cov\b|coverage")
_COVERAGE_THRESHOLD = re.compile(rb"fail[-_]under|[tT]hreshold|check-?[cC]overage")


@dataclass(frozen=True)
class EvidenceCollector:
    comparison: ChangeTrees
    runner: CheckRunner
    named: Sequence[str] = ()

    def collect(self, check: Check) -> CheckEvidence:
        comparison = self.comparison
        if check not in list_test_checks(comparison):
            return self.collect_head_only(check)
        base, unlucky, is_confirmed = excuses.run_base(check, comparison, self.runner)
        changes_behaviour = bool(comparison.code_edits or comparison.test_edits)
        sites = choose_canary_locations(check, comparison, base) if changes_behaviour else []
        probed = (
            self._run(check, comparison.head_tree, "the head, with a canary", sites)
            if sites
            else None
        )
        runs = CheckEvidence(
            check, comparison.tests, self.named, base, green=probed or base, flaky_on_base=unlucky
        )
        if probed is None:
            runs = replace(runs, green=self._run_head(check))
        elif probed.status is not None and not self._is_canary_run_complete(runs):
            runs = replace(runs, green=self._rerun_without_canaries(runs, sites))
        runs = flakes.retry_failures(runs, comparison, self.runner)
        if runs.head_fails:
            return runs

        red = run_red(check, comparison, self.runner) if comparison.test_edits else base
        kept = runs.green
        if comparison.test_edits:
            kept = self._run(check, comparison.kept_tree, "the old tests and the new code")
            explained = kept.problem or any(
                test.outcome == "failed" and not test.load_error for test in kept.tests
            )
            if runs.green.canaries and kept.status != 0 and not explained:
                runs = replace(
                    runs, green=self._run_head(check)
                )  # something fails beside the tests
        runs = replace(runs, red=red, kept=kept)
        if probed:
            runs = replace(runs, canary=self._judge_canaries(check, sites, probed, runs.green))
        elif changes_behaviour:
            runs = replace(runs, canary=self._plant_among_old_tests(runs, kept))
        runs = flakes.retry_old_tests(runs, comparison, self.runner)
        runs = excuses.verify_excuse(runs, is_confirmed, comparison, self.runner)
        return flakes.confirm_proof(runs, comparison, self.runner)

    def collect_head_only(self, check: Check, *, retry: bool = True) -> CheckEvidence:
        """For a linter, and for a merge. The base is run only if it has something to say."""
        green = self._run_head(check)
        base = excuses.ConfirmedBaseRun(green)
        if green.status != 0 or check.report != "none":
            base = excuses.run_base(check, self.comparison, self.runner)
        runs = CheckEvidence(
            check, self.comparison.tests, self.named, base.result, green, flaky_on_base=base.unlucky
        )
        if retry or runs.flaky_on_base:
            runs = flakes.retry_failures(runs, self.comparison, self.runner)
        return excuses.verify_excuse(runs, base.is_confirmed, self.comparison, self.runner)

    def _run_head(self, check: Check) -> CheckResult:
        return self._run(check, self.comparison.head_tree, "the head")

    def _rerun_without_canaries(
        self, probed: CheckEvidence, sites: Sequence[CanaryLocation]
    ) -> CheckResult:
        """The head's own run. It is no second chance: what failed beside the canaries counts."""
        plain = self._run_head(probed.check)
        passing = plain.ids_with("passed")
        once = {test.id: test for test in probed.newly_failing if test.id in passing}
        # A test of the tests' own style, say, objects to a canary on the base as well.
        for name in (
            self._run_base_with_canaries(probed.check, sites).ids_with("failed") if once else ()
        ):
            once.pop(name, None)
        return plain.replace(tests=tuple(once.get(test.id, test) for test in plain.tests))

    def _run_base_with_canaries(self, check: Check, sites: Sequence[CanaryLocation]) -> CheckResult:
        return self._run(check, self.comparison.base_tree, "the base, with a canary", sites)

    def _run(
        self, check: Check, tree: str, label: str, sites: Sequence[CanaryLocation] = ()
    ) -> CheckResult:
        return self.runner.run(check, tree, self.comparison.base, label, canaries=sites)

    def _is_canary_run_complete(self, runs: CheckEvidence) -> bool:
        """Can the run with canaries stand for the head's own?

        Not if they may have hidden something: the exit status, or, by stopping a runner that
        fails fast, the tests after them.
        """
        probed, reported = runs.green, ResultIndex(runs.green.tests)
        expected = runs.base.ids_with("passed") | runs.base.ids_with("failed")
        mine = [d for d in runs.edits.changed if d.path.startswith(runs.check.cwd.lstrip("."))]
        return (
            bool(self.comparison.test_edits)  # or else the kept run is that very run anyway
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

    def _new_tests_may_fail_the_run(self, runs: CheckEvidence) -> bool:
        """As a leak or an unhandled rejection does, which no test is blamed for.

        The run of the old tests shows that for those, and the new ones are run by themselves.
        """
        check, changed = runs.check, set(runs.edits.changed)
        if not (_BLAMES_NO_TEST.search(check.run) or self._is_configured(_ENDS_STRICTLY, check)):
            return False
        new = [test for test in runs.green.tests if runs.sources.get(test.id) in changed]
        if not 0 < len(new) <= MAX_SELECTED or (alone := select_tests(check, new)) == check:
            return True
        return not self._run(alone, self.comparison.head_tree, "the new tests alone").is_green

    def _can_fail_outside_report(self, check: Check) -> bool:
        if check.report == "none" or not _ONE_RUNNER.fullmatch(check.run):
            return True
        return bool(_COVERAGE.search(check.run)) or self._is_configured(_COVERAGE_THRESHOLD, check)

    def _is_configured(self, setting: re.Pattern[bytes], check: Check) -> bool:
        return any(map(setting.search, [check.run.encode(), *self._runner_settings]))

    @cached_property
    def _runner_settings(self) -> list[bytes]:
        """The head's files that can set a runner up."""
        patterns = (MANIFEST, BUILD_CONFIGURATION, RUNNER_HOOK)
        files = self.comparison.head_files.items()
        oids = [e.oid for path, e in files if e.is_file and any(p.search(path) for p in patterns)]
        return list(self.comparison.mirror.read_blobs(oids, largest=1 << 20).values())

    def _plant_among_old_tests(self, runs: CheckEvidence, kept: CheckResult) -> CanaryOutcome:
        """Moving every test must not be a way to shake the canary off."""
        comparison = self.comparison
        unchanged = ChangeTrees(
            comparison.mirror, comparison.config, comparison.base, comparison.base
        )
        present = comparison.mirror.list_files(comparison.kept_tree)
        sites = [
            s
            for s in choose_canary_locations(runs.check, unchanged, runs.base)
            if s.path in present
        ]
        if not sites:
            return "unavailable"
        probed = self._run(runs.check, comparison.kept_tree, "the old tests, with a canary", sites)
        return self._judge_canaries(runs.check, sites, probed, kept)

    def _judge_canaries(
        self, check: Check, sites: Sequence[CanaryLocation], probed: CheckResult, plain: CheckResult
    ) -> CanaryOutcome:
        if probed.status is None:
            return "unavailable"
        missed = [at for at, outcome in enumerate(probed.canaries) if outcome != "failed"]
        if not missed:
            return "caught"
        # Perhaps this runner, as the base has it, would not have reported them either.
        usual = self._run_base_with_canaries(check, sites)
        passing = ResultIndex(test for test in plain.tests if test.outcome == "passed")
        for at in (at for at in missed if usual.canaries[at : at + 1] == ("failed",)):
            # Where its neighbour no longer runs, that loss is the finding.
            neighbour_runs = check.report == "none" or passing.find(sites[at].neighbour)
            fails_fast = "failed" in probed.canaries and len(probed.tests) < len(plain.tests)
            if probed.canaries[at] == "passed" or (neighbour_runs and not fails_fast):
                return "subverted"
        return "caught" if "failed" in probed.canaries else "unavailable"


# FOLDED: Checks that one change brings with it, as a goal's PR does. How the base fares is no excuse.
def run_hard_checks(
    checks: Iterable[Check], comparison: ChangeTrees, runner: CheckRunner
) -> Iterator[Finding]:
    for check in checks:
        result = runner.run(check, comparison.head_tree, comparison.base, "the head")
        if not result.is_green:
            yield Finding(
                code="check-fails",
                severity="reject",
                message=f"The hard check `{check.name}` fails on the head.",
                detail=f"{result.output}\n{result.problem}".strip(),
            )
