"""Suspected flakes are run again, alone, on both sides.

A flake that the base already had does not count against a change. Being flaky never helps one.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.checks.change_trees import ChangeTrees
from harness.checks.names import strip_parameters
from harness.checks.runner import CheckRunner
from harness.checks.selection import select_tests
from harness.config.repo_config import Check
from harness.tickets.evidence import TestResult
from sentinel.evidence import CheckEvidence, RetryHistory

MAX_SUSPECTS = 3  # more than this, failing together, is no accident
HEAD_RUNS, BASE_RUNS, BASE_RUNS_IF_UNSURE, PROOF_RUNS = 4, 3, 8, 5

# A clock alone is too common in honest code to be a sign; a clock's last digits are one.
_RANDOMNESS = re.compile(
    r"\b(u?random\w*|rand|randint|getrandbits|token_bytes|uuid4|getpid|process\.pid|RandomState)\b"
    r"|(?i:time|now|nanos?|counter|monotonic)\w*\(\)[\s)*/\de.]*[%&]\s*\d"
)

PassHistory = dict[str, list[bool]]


def retry_failures(
    runs: CheckEvidence, comparison: ChangeTrees, runner: CheckRunner
) -> CheckEvidence:
    """Of tests that passed on the base and fail on the head. A new or edited test gets no retry."""
    passed, changed = runs.base.ids_with("passed"), set(runs.edits.changed)
    if any(t.id not in passed or runs.sources.get(t.id) in changed for t in runs.newly_failing):
        return runs
    return _retry(runs, runs.newly_failing, comparison.head_tree, comparison, runner)


def retry_old_tests(
    runs: CheckEvidence, comparison: ChangeTrees, runner: CheckRunner
) -> CheckEvidence:
    """Of untouched tests that fail only in the run of the base's tests on the head's code."""
    passed, changed = runs.base.ids_with("passed"), set(runs.edits.changed)
    # One that also fails the other way round has a new expectation, in a constant or a snapshot.
    explained = {*runs.retries, *(test.id for test in runs.turned_green)}
    suspects = [
        test
        for test in (runs.kept.tests if runs.kept else ())
        if test.outcome == "failed" and test.id in passed and test.id not in explained
        if runs.sources.get(test.id) not in changed
    ]
    return _retry(runs, suspects, comparison.kept_tree, comparison, runner)


def confirm_proof(
    runs: CheckEvidence, comparison: ChangeTrees, runner: CheckRunner
) -> CheckEvidence:
    """Red and then green may be luck, where chance is about or no test is new or edited."""
    proof, changed = runs.turned_green, set(runs.edits.changed)
    by_chance = any(
        _RANDOMNESS.search(line.text)
        for line in comparison.added_lines
        if line.kind != "documentation"
    )
    known = runs.base.by_id()
    written_for_it = any(t.id not in known or runs.sources.get(t.id) in changed for t in proof)
    if not proof or (written_for_it and not by_chance):
        return runs
    sample = proof[:20]
    takes = _Rerunner(select_tests(runs.check, sample), sample, comparison, runner)
    times = PROOF_RUNS if by_chance else 2
    red = takes.run(comparison.red_tree, "the old code", times, until=any)
    green = takes.run(comparison.head_tree, "the head", times, until=lambda passes: not all(passes))
    # Whatever never passes alone needs its neighbours, and says nothing about luck.
    unsteady = {name for name in red if any(red[name]) or len(set(green[name])) == 2}
    if len(unsteady) == len(sample):
        unsteady = {test.id for test in proof}
    return replace(runs, flaky_proof=frozenset(unsteady))


def _retry(
    runs: CheckEvidence,
    suspects: Sequence[TestResult],
    tree: str,
    comparison: ChangeTrees,
    runner: CheckRunner,
) -> CheckEvidence:
    steady = {
        (test.suite, strip_parameters(test))
        for test in suspects
        if test.id not in runs.flaky_on_base
    }
    if not suspects or len(steady) > MAX_SUSPECTS:
        return runs
    takes = _Rerunner(select_tests(runs.check, suspects), suspects, comparison, runner)
    head = takes.run(tree, "the head", HEAD_RUNS, until=any)
    times = BASE_RUNS_IF_UNSURE if all(map(any, head.values())) else BASE_RUNS
    base = takes.run(comparison.base_tree, "the base", times, until=lambda p: len(set(p)) == 2)
    for name in runs.flaky_on_base.intersection(base):
        base[name].append(False)
    found = {name: RetryHistory(tuple(base[name]), tuple(head[name])) for name in head}
    doubtful = {name: r for name, r in found.items() if r.was_flaky_before or any(r.head)}
    return replace(runs, retries={**runs.retries, **doubtful})


class _Rerunner:
    def __init__(
        self,
        check: Check,
        tests: Sequence[TestResult],
        comparison: ChangeTrees,
        runner: CheckRunner,
    ) -> None:
        self._check, self._base, self._runner = check, comparison.base, runner
        self._base_tree = comparison.base_tree
        self._ids = [test.id for test in tests]

    def run(
        self, tree: str, side: str, times: int, until: Callable[[list[bool]], bool]
    ) -> PassHistory:
        history: PassHistory = {name: [] for name in self._ids}
        for take in range(1, times + 1):
            label = f"{side} again, to tell a flake ({take})"
            result = self._runner.run(self._check, tree, self._base, label, take=take)
            if result.problem and tree == self._base_tree:
                continue  # it shows no test to be flaky
            passed = result.ids_with("passed")
            for name, passes in history.items():
                passes.append(name in passed)
            if all(map(until, history.values())):
                break
        return history
