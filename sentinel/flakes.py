"""Suspected flakes are run again, alone, on both sides.

A flake that the base already had does not count against a change. Being flaky never helps one.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.checks.comparison import Comparison
from harness.checks.naming import family
from harness.checks.narrowing import only_tests
from harness.checks.runner import CheckRunner
from harness.records.config import Check
from harness.records.evidence import TestResult
from sentinel.evidence import Retries, Runs

MOST_SUSPECTS = 3  # more than this, failing together, is no accident
HEAD_TAKES, BASE_TAKES, BASE_TAKES_IF_UNSURE, PROOF_TAKES = 4, 3, 8, 5

# A clock alone is too common in honest code to be a sign; a clock's last digits are one.
_CHANCE = re.compile(
    r"\b(u?random\w*|rand|randint|getrandbits|token_bytes|uuid4|getpid|process\.pid|RandomState)\b"
    r"|(?i:time|now|nanos?|counter|monotonic)\w*\(\)[\s)*/\de.]*[%&]\s*\d"
)

History = dict[str, list[bool]]


def retry_failures(runs: Runs, comparison: Comparison, runner: CheckRunner) -> Runs:
    """Of tests that passed on the base and fail on the head. A new or edited test gets no retry."""
    passed, changed = runs.base.having("passed"), set(runs.edits.changed)
    if any(t.id not in passed or runs.sources.get(t.id) in changed for t in runs.newly_failing):
        return runs
    return _retry(runs, runs.newly_failing, comparison.head_tree, comparison, runner)


def retry_old_tests(runs: Runs, comparison: Comparison, runner: CheckRunner) -> Runs:
    """Of untouched tests that fail only in the run of the base's tests on the head's code."""
    passed, changed = runs.base.having("passed"), set(runs.edits.changed)
    # One that also fails the other way round has a new expectation, in a constant or a snapshot.
    explained = {*runs.retries, *(test.id for test in runs.turned_green)}
    suspects = [
        test
        for test in (runs.kept.tests if runs.kept else ())
        if test.outcome == "failed" and test.id in passed and test.id not in explained
        if runs.sources.get(test.id) not in changed
    ]
    return _retry(runs, suspects, comparison.kept_tree, comparison, runner)


def confirm_proof(runs: Runs, comparison: Comparison, runner: CheckRunner) -> Runs:
    """Red and then green may be luck, where chance is about or no test is new or edited."""
    proof, changed = runs.turned_green, set(runs.edits.changed)
    by_chance = any(
        _CHANCE.search(line.text) for line in comparison.added_lines if line.kind != "documentation"
    )
    known = runs.base.by_id()
    written_for_it = any(t.id not in known or runs.sources.get(t.id) in changed for t in proof)
    if not proof or (written_for_it and not by_chance):
        return runs
    sample = proof[:20]
    takes = _Takes(only_tests(runs.check, sample), sample, comparison, runner)
    times = PROOF_TAKES if by_chance else 2
    red = takes.on(comparison.red_tree, "the old code", times, until=any)
    green = takes.on(comparison.head_tree, "the head", times, until=lambda passes: not all(passes))
    # Whatever never passes alone needs its neighbours, and says nothing about luck.
    unsteady = {name for name in red if any(red[name]) or len(set(green[name])) == 2}
    if len(unsteady) == len(sample):
        unsteady = {test.id for test in proof}
    return replace(runs, unsteady=frozenset(unsteady))


def _retry(
    runs: Runs,
    suspects: Sequence[TestResult],
    tree: str,
    comparison: Comparison,
    runner: CheckRunner,
) -> Runs:
    steady = {(test.suite, family(test)) for test in suspects if test.id not in runs.unlucky}
    if not suspects or len(steady) > MOST_SUSPECTS:
        return runs
    takes = _Takes(only_tests(runs.check, suspects), suspects, comparison, runner)
    head = takes.on(tree, "the head", HEAD_TAKES, until=any)
    times = BASE_TAKES_IF_UNSURE if all(map(any, head.values())) else BASE_TAKES
    base = takes.on(comparison.base_tree, "the base", times, until=lambda p: len(set(p)) == 2)
    for name in runs.unlucky.intersection(base):
        base[name].append(False)
    found = {name: Retries(tuple(base[name]), tuple(head[name])) for name in head}
    doubtful = {name: r for name, r in found.items() if r.was_flaky_before or any(r.head)}
    return replace(runs, retries={**runs.retries, **doubtful})


class _Takes:
    def __init__(
        self, check: Check, tests: Sequence[TestResult], comparison: Comparison, runner: CheckRunner
    ) -> None:
        self._check, self._base, self._runner = check, comparison.base, runner
        self._base_tree = comparison.base_tree
        self._ids = [test.id for test in tests]

    def on(self, tree: str, side: str, times: int, until: Callable[[list[bool]], bool]) -> History:
        history: History = {name: [] for name in self._ids}
        for take in range(1, times + 1):
            label = f"{side} again, to tell a flake ({take})"
            result = self._runner.run(self._check, tree, self._base, label, take=take)
            if result.problem and tree == self._base_tree:
                continue  # it shows no test to be flaky
            passed = result.having("passed")
            for name, passes in history.items():
                passes.append(name in passed)
            if all(map(until, history.values())):
                break
        return history
