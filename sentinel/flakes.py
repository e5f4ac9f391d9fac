"""Suspected flakes are run again, alone, on both sides.

A flake that the base already had does not count against a change. Being flaky never helps one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from harness.checks.change_trees import ChangeTrees
from harness.checks.impact import select_results
from harness.checks.names import ResultsByTest, get_case_group
from harness.checks.runner import CheckRunner
from harness.config.repo_config import Check
from harness.languages.catalog import blank_comments
from harness.tickets.evidence import TestResult
from sentinel.evidence import CheckRunSet, FlakeRetryHistory

MAX_SUSPECTS = 3  # more than this, failing together, is no accident
HEAD_RUNS, BASE_RUNS, BASE_RUNS_IF_UNSURE, PROOF_RUNS = 4, 3, 8, 5

# Reading a clock is too common to count as randomness, but taking its last digits does.
_RANDOMNESS = re.compile(
    r"\b(u?random\w*|rand|randint|getrandbits|token_bytes|uuid4|getpid|process\.pid|RandomState)\b"
    r"|(?i:time|now|nanos?|counter|monotonic)\w*\(\)[\s)*/\de.]*[%&]\s*\d"
)

_Stop = Callable[[list[bool]], bool]


@dataclass(frozen=True)
class FlakeDetector:
    comparison: ChangeTrees
    runner: CheckRunner

    def retry_failures(self, runs: CheckRunSet) -> CheckRunSet:
        """Retry tests that passed on the base and fail on the head, unless any is new or edited."""
        passed = runs.base.ids_with("passed")
        if any(test.id not in passed or test.id in runs.edited for test in runs.newly_failing):
            return runs
        return self._retry(runs, runs.newly_failing, self.comparison.head_tree)

    def retry_old_tests(self, runs: CheckRunSet) -> CheckRunSet:
        """Retry unedited tests that fail only when the base's tests run on the head's code."""
        # One that also fails the other way round has a new expectation, such as a snapshot.
        explained = {*runs.retries, *runs.edited, *(test.id for test in runs.turned_green)}
        # A deleted test is lost whether or not it was flaky.
        sources, gone = ResultsByTest(runs.base.tests).trace(runs.edits.old), set(runs.edits.gone)
        explained |= {name for name, source in sources.items() if source in gone}
        candidates = runs.base.ids_with("passed") - explained
        kept = runs.kept.tests if runs.kept else ()
        suspects = [test for test in kept if test.outcome == "failed" and test.id in candidates]
        return self._retry(runs, suspects, self.comparison.kept_tree)

    def confirm_proof(self, runs: CheckRunSet) -> CheckRunSet:
        """Repeat the red-to-green tests if the change adds randomness, or edits none of them."""
        proof, comparison, known = runs.turned_green, self.comparison, runs.base.by_id()
        is_random = bool(proof) and _adds_randomness(comparison)
        has_own_test = any(test.id not in known or test.id in runs.edited for test in proof)
        if not proof or (has_own_test and not is_random):
            return runs
        sample, times = proof[:20], PROOF_RUNS if is_random else 2
        rerun = partial(self._rerun, runs.check, sample)
        red = rerun(comparison.red_tree, "the old code", times, until=any)
        green = rerun(comparison.head_tree, "the head", times, until=lambda p: not all(p))
        # A test that never passes alone depends on its neighbours, which is not flakiness.
        flaky = {name for name in red if any(red[name]) or _is_mixed(green[name])}
        if len(flaky) == len(sample):
            flaky = {test.id for test in proof}
        return replace(runs, flaky_proof=frozenset(flaky))

    def _retry(self, runs: CheckRunSet, tests: list[TestResult], tree: str) -> CheckRunSet:
        groups = {get_case_group(test) for test in tests if test.id not in runs.flaky_on_base}
        if not tests or len(groups) > MAX_SUSPECTS:
            return runs
        rerun = partial(self._rerun, runs.check, tests)
        head = rerun(tree, "the head", HEAD_RUNS, until=any)
        times = BASE_RUNS_IF_UNSURE if all(map(any, head.values())) else BASE_RUNS
        base = rerun(self.comparison.base_tree, "the base", times, until=_is_mixed)
        for name in runs.flaky_on_base.intersection(base):
            base[name].append(False)
        found = {name: FlakeRetryHistory(tuple(base[name]), tuple(head[name])) for name in head}
        doubtful = {name: r for name, r in found.items() if r.was_flaky_before or any(r.head)}
        return replace(runs, retries={**runs.retries, **doubtful})

    def _rerun(
        self, check: Check, tests: list[TestResult], tree: str, side: str, times: int, until: _Stop
    ) -> dict[str, list[bool]]:
        """Run the tests alone, until each one's passes satisfy `until`. Return those passes."""
        history: dict[str, list[bool]] = {test.id: [] for test in tests}
        selection = select_results(self.comparison, tests)
        for repeat in range(1, times + 1):
            label = f"{side} again, to tell a flake ({repeat})"
            result = self.runner.run(
                check, tree, self.comparison.base, label, selection=selection, repeat=repeat
            )
            if result.problem and tree == self.comparison.base_tree:
                continue  # a run that broke does not show that a test is flaky
            passed = result.ids_with("passed")
            for name, passes in history.items():
                passes.append(name in passed)
            if all(map(until, history.values())):
                break
        return history


def _adds_randomness(comparison: ChangeTrees) -> bool:
    @cache
    def read_code(path: str) -> list[str]:
        source = comparison.read(comparison.head_files[path])
        return blank_comments(path, source, docstrings=True).decode(errors="replace").split("\n")

    added = (line for line in comparison.added_lines if line.kind != "documentation")
    suspects = (line for line in added if _RANDOMNESS.search(line.text))
    return any(_RANDOMNESS.search(read_code(line.path)[line.number - 1]) for line in suspects)


def _is_mixed(passes: list[bool]) -> bool:
    return len(set(passes)) == 2
