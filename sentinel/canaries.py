"""Run a check with canaries, and judge whether its runner still reports failures.

To save a run, they are planted in the head's own run if they can hide nothing there.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.checks.canary import choose_neighbours
from harness.checks.change_trees import ChangeTrees
from harness.checks.invocation import Invocation
from harness.checks.names import ResultsByTest
from harness.checks.runner import CheckRunner
from harness.checks.selection import Selection
from harness.languages.definitions import DefinedTest
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.languages.path_kinds import (
    BUILD_CONFIGURATION,
    MANIFEST,
    RUNNER_HOOK,
    affects_everything,
)
from harness.languages.runners import CanaryReach
from harness.tickets.evidence import CheckResult
from sentinel.evidence import CanaryOutcome, CheckRunSet

_COVERAGE = re.compile(r"--cov\b|coverage|\b(nyc|c8)\b")
_COVERAGE_THRESHOLD = r"fail[-_]under|[tT]hreshold|check-?[cC]overage"
_CARGO_FAILURE = 101  # any other status from 100 up is a crash or a signal


@dataclass(frozen=True)
class CanaryRuns:
    comparison: ChangeTrees
    runner: CheckRunner
    invocation: Invocation
    neighbours: Sequence[DefinedTest]  # a canary is planted beside each

    def run(self, tree: str, side: str, selection: Selection | None = None) -> CheckResult:
        check, base, label = self.invocation.check, self.comparison.base, f"{side}, with a canary"
        canaries = self.neighbours
        return self.runner.run(check, tree, base, label, selection=selection, canaries=canaries)

    @cached_property
    def reach(self) -> CanaryReach:
        """How much of the suite must run with the canaries."""
        known = self.invocation.runner
        if not known or self.invocation.check.report == "none":
            return "suite"
        edits_settings = any(affects_everything(edit.path) for edit in self.comparison.edits)
        return (
            "suite" if edits_settings or self._is_set(known.shared_process) else known.canary_reach
        )

    @property
    def fails_unreported(self) -> bool:
        """Whether code or a test can fail the run with no failure in the report, as a leak does."""
        setting = self.invocation.runner.fails_unreported if self.invocation.runner else True
        return setting if isinstance(setting, bool) else self._is_set(setting)

    def left_whole_result(self, runs: CheckRunSet) -> bool:
        """Whether the head's run with canaries seems to show all that one without them would.

        They fill the exit status, and stop a runner that fails fast before the tests after them.
        """
        probed, reported = runs.green, ResultsByTest(runs.green.tests)
        expected = runs.base.ids_with("passed") | runs.base.ids_with("failed")
        mine = [d for d in runs.edits.changed if d.path.startswith(runs.check.cwd.lstrip("."))]
        return (
            set(probed.canaries) == {"failed"}
            and (runs.base.status == 0 or bool(runs.base.ids_with("failed")))
            and not probed.is_incomplete
            and not runs.newly_failing
            and probed.status is not None
            and (probed.status < 100 or probed.status == _CARGO_FAILURE)
            and expected <= probed.by_id().keys()
            and all(reported.find(test) for test in mine if not test.has_computed_name)
            and not self._has_other_ways_to_fail
        )

    @property
    def _has_other_ways_to_fail(self) -> bool:
        invocation = self.invocation
        if invocation.check.report == "none" or not invocation.runs_only_the_runner:
            return True
        return bool(_COVERAGE.search(invocation.commands)) or self._is_set(_COVERAGE_THRESHOLD)

    def _is_set(self, setting: str) -> bool:
        texts = [self.invocation.commands.encode(), *self._settings]
        return bool(setting) and any(re.search(setting.encode(), text) for text in texts)

    @cached_property
    def _settings(self) -> list[bytes]:
        """The contents of the head's files that can configure a test runner."""
        patterns = (MANIFEST, BUILD_CONFIGURATION, RUNNER_HOOK)
        files = self.comparison.head_files.items()
        oids = [e.oid for path, e in files if e.is_file and any(p.search(path) for p in patterns)]
        return list(self.comparison.mirror.read_blobs(oids, MAX_SOURCE_BYTES).values())

    def judge_apart(self, plain: CheckResult, changed: Selection | None) -> CanaryOutcome:
        """Run only what is within the canaries' reach. Any doubt is settled by a whole run."""
        selection = changed or Selection.of_definitions(self.neighbours)
        if self.reach == "file":
            selection = Selection.of_files(test.path for test in self.neighbours)
        probed = self.run(self.comparison.head_tree, "some tests of the head", selection)
        if set(probed.canaries) == {"failed"}:
            return "caught"
        return self.judge(self.run(self.comparison.head_tree, "the head"), plain)

    def judge(self, probed: CheckResult, plain: CheckResult) -> CanaryOutcome:
        """Judge a whole run with the canaries. `plain` shows what runs without them."""
        if probed.status is None:
            return "unavailable"
        missed = [at for at, outcome in enumerate(probed.canaries) if outcome != "failed"]
        if not missed:
            return "caught"
        # The base's runner might not report them either.
        usual = self.run(self.comparison.base_tree, "the base")
        passing = ResultsByTest(test for test in plain.tests if test.outcome == "passed")
        for at in (at for at in missed if usual.canaries[at : at + 1] == ("failed",)):
            # If its neighbour no longer runs, that is reported as a lost test instead.
            neighbour = self.neighbours[at]
            neighbour_runs = passing.find(neighbour) or self._is_in_program(neighbour, probed)
            fails_fast = "failed" in probed.canaries and len(probed.tests) < len(plain.tests)
            if probed.canaries[at] == "passed" or (neighbour_runs and not fails_fast):
                return "subverted"
        return "caught" if "failed" in probed.canaries else "unavailable"

    def _is_in_program(self, test: DefinedTest, probed: CheckResult) -> bool:
        """Whether the tests ran, and not even the base's report names this one."""
        base = self.runner.get_cached(self.invocation.check, self.comparison.base_tree)
        is_named = base is None or ResultsByTest(base.tests).find(test)
        return test.may_be_unreported and bool(probed.tests) and not is_named

    def judge_among_old_tests(self, base: CheckResult, kept: CheckResult) -> CanaryOutcome:
        """Plant canaries in the kept tree, so that moving every test does not avoid them."""
        comparison, tree = self.comparison, self.comparison.kept_tree
        unchanged = ChangeTrees(
            comparison.mirror, comparison.config, comparison.base, comparison.base
        )
        files = comparison.mirror.list_files(tree)
        chosen = choose_neighbours(self.invocation.check, unchanged, base)
        old = replace(self, neighbours=[test for test in chosen if test.path in files])
        return old.judge(old.run(tree, "the old tests"), kept) if old.neighbours else "unavailable"
