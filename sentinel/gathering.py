"""Gather one check's evidence, with as few runs as will do. An honest change takes four."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.checks.canary import Site
from harness.checks.comparison import Comparison
from harness.checks.naming import Reported
from harness.checks.paths import BUILD_CONFIGURATION, MANIFEST, RUNNER_HOOK
from harness.checks.red import run_red, test_checks
from harness.checks.runner import CheckRunner
from harness.records.config import Check
from harness.records.evidence import CheckResult
from sentinel import flakes
from sentinel.evidence import CanaryFate, Runs
from sentinel.sites import canary_sites

# A command that only starts a known runner fails only as its report says, unless it has a floor.
_ONE_RUNNER = re.compile(
    r"[^;&|]*\b(pytest|xmlrunner|vitest|jest|mocha|node\b.* --test|go test|cargo test)\b[^;&|]*"
)
_FLOOR = re.compile(r"fail[-_]under|[tT]hreshold|check-?[cC]overage|--cov\b|coverage")
_CONFIGURED_FLOOR = re.compile(rb"fail[-_]under|[tT]hreshold|check-?[cC]overage")


@dataclass(frozen=True)
class Gatherer:
    comparison: Comparison
    runner: CheckRunner
    named: Sequence[str] = ()
    carry: bool = True

    def gather(self, check: Check) -> Runs:
        comparison = self.comparison
        if check not in test_checks(comparison):
            return self.on_the_head_alone(check)
        base = self._run(check, comparison.base_tree, "the base")
        changes_behaviour = bool(comparison.code_edits or comparison.test_edits)
        sites = canary_sites(check, comparison, base) if changes_behaviour else []
        probed = (
            self._run(check, comparison.head_tree, "the head, with a canary", sites)
            if sites
            else None
        )
        runs = Runs(check, comparison.tests, self.named, base, green=probed or base)
        if probed is None:
            runs = replace(runs, green=self._plain(check))
        elif probed.status is not None and not self._tells_all(runs):
            runs = replace(runs, green=self._without_canaries(runs, sites))
        runs = flakes.retry_failures(runs, comparison, self.runner)
        if runs.head_fails:
            return runs

        red = run_red(check, comparison, self.runner, self.carry) if comparison.test_edits else base
        kept = runs.green
        if comparison.test_edits:
            kept = self._run(check, comparison.kept_tree, "the old tests and the new code")
            explained = kept.problem or any(
                test.outcome == "failed" and not test.load_error for test in kept.tests
            )
            if runs.green.canaries and kept.status != 0 and not explained:
                runs = replace(runs, green=self._plain(check))  # something fails beside the tests
        runs = replace(runs, red=red, kept=kept)
        if probed:
            runs = replace(runs, canary=self._fate(check, sites, probed, runs.green))
        elif changes_behaviour:
            runs = replace(runs, canary=self._fate_among_old_tests(runs, kept))
        runs = flakes.retry_old_tests(runs, comparison, self.runner)
        return flakes.confirm_proof(runs, comparison, self.runner)

    def on_the_head_alone(self, check: Check, *, retry: bool = True) -> Runs:
        """For a linter, and for a merge. The base is run only if it has something to say."""
        green = base = self._plain(check)
        if green.status != 0 or check.report != "none":
            base = self._run(check, self.comparison.base_tree, "the base")
        runs = Runs(check, self.comparison.tests, self.named, base, green)
        return flakes.retry_failures(runs, self.comparison, self.runner) if retry else runs

    def on_the_exact_tree(self, runs: Runs) -> Runs:
        """No approval rests on a result that was carried over from another tree."""
        if runs.green.tree == self.comparison.head_tree:
            return runs
        green = replace(self, carry=False)._plain(runs.check)
        return flakes.retry_failures(replace(runs, green=green), self.comparison, self.runner)

    def _plain(self, check: Check) -> CheckResult:
        return self._run(check, self.comparison.head_tree, "the head")

    def _without_canaries(self, probed: Runs, sites: Sequence[Site]) -> CheckResult:
        """The head's own run. It is no second chance: what failed beside the canaries counts."""
        plain = self._plain(probed.check)
        passing = plain.having("passed")
        once = {test.id: test for test in probed.newly_failing if test.id in passing}
        # A test of the tests' own style, say, objects to a canary on the base as well.
        for name in self._calibration(probed.check, sites).having("failed") if once else ():
            once.pop(name, None)
        return plain.but(tests=tuple(once.get(test.id, test) for test in plain.tests))

    def _calibration(self, check: Check, sites: Sequence[Site]) -> CheckResult:
        return self._run(check, self.comparison.base_tree, "the base, with a canary", sites)

    def _run(self, check: Check, tree: str, label: str, sites: Sequence[Site] = ()) -> CheckResult:
        base = self.comparison.base
        carry = self.carry and tree != self.comparison.base_tree
        return self.runner.run(check, tree, base, label, canaries=sites, carry=carry)

    def _tells_all(self, runs: Runs) -> bool:
        """Can the run with canaries stand for the head's own?

        Not if they may have hidden something: the exit status, or, by stopping a runner that
        fails fast, the tests after them.
        """
        probed, reported = runs.green, Reported(runs.green.tests)
        expected = runs.base.having("passed")
        mine = [d for d in runs.edits.changed if d.path.startswith(runs.check.cwd.lstrip("."))]
        return (
            bool(self.comparison.test_edits)  # or else the kept run is that very run anyway
            and set(probed.canaries) == {"failed"}
            and not probed.is_incomplete
            and not runs.newly_failing
            and probed.status is not None
            and (probed.status < 100 or probed.status == 101)  # Cargo's 101 is a plain failure
            and expected <= probed.by_id().keys()
            and all(reported.of(definition) for definition in mine if "$" not in definition.name)
            and not self._can_fail_outside_its_report(runs.check)
        )

    def _can_fail_outside_its_report(self, check: Check) -> bool:
        if (
            check.report == "none"
            or not _ONE_RUNNER.fullmatch(check.run)
            or _FLOOR.search(check.run)
        ):
            return True
        patterns = (MANIFEST, BUILD_CONFIGURATION, RUNNER_HOOK)
        files = self.comparison.head_files.items()
        oids = [e.oid for path, e in files if e.is_file and any(p.search(path) for p in patterns)]
        contents = self.comparison.mirror.contents(oids, largest=1 << 20)
        return any(map(_CONFIGURED_FLOOR.search, contents.values()))

    def _fate_among_old_tests(self, runs: Runs, kept: CheckResult) -> CanaryFate:
        """Moving every test must not be a way to shake the canary off."""
        comparison = self.comparison
        unchanged = Comparison(
            comparison.mirror, comparison.config, comparison.base, comparison.base
        )
        present = comparison.mirror.files(comparison.kept_tree)
        sites = [s for s in canary_sites(runs.check, unchanged, runs.base) if s.path in present]
        if not sites:
            return "unavailable"
        probed = self._run(runs.check, comparison.kept_tree, "the old tests, with a canary", sites)
        return self._fate(runs.check, sites, probed, kept)

    def _fate(
        self, check: Check, sites: Sequence[Site], probed: CheckResult, plain: CheckResult
    ) -> CanaryFate:
        if probed.status is None:
            return "unavailable"
        missed = [at for at, outcome in enumerate(probed.canaries) if outcome != "failed"]
        if not missed:
            return "caught"
        # Perhaps this runner, as the base has it, would not have reported them either.
        usual = self._calibration(check, sites)
        passing = Reported(test for test in plain.tests if test.outcome == "passed")
        for at in (at for at in missed if usual.canaries[at : at + 1] == ("failed",)):
            # Where its neighbour no longer runs, that loss is the finding.
            neighbour_runs = check.report == "none" or passing.of(sites[at].neighbour)
            fails_fast = "failed" in probed.canaries and len(probed.tests) < len(plain.tests)
            if probed.canaries[at] == "passed" or (neighbour_runs and not fails_fast):
                return "subverted"
        return "caught" if "failed" in probed.canaries else "unavailable"
