"""Run tests against mutants, in one workspace for as long as that gives a fresh one's answers.

A mutant's file is laid over a workspace that is already set up. Three things could then mislead:
`setup` may have copied or built the code, a cache may be stale, and one run may spoil the next. So
a kill counts only if its tests pass again without the mutant, and a survivor only if the tests
notice when its file is ruined. Where either fails, each mutant gets a fresh workspace.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

from harness.base.text import one_line
from harness.checks.prepared import PreparedWorkspace
from harness.checks.runner import CheckRunner
from harness.checks.selection import Selection
from harness.config.repo_config import Check
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.tickets.evidence import CheckResult, TestResult
from sentinel.mutation.budget import MutationBudget
from sentinel.mutation.mutants import Mutant

_RUINED = b"\n)( this does not parse\n"


class Fate(Enum):
    KILLED = "killed"
    SURVIVED = "survived"
    INVALID = "invalid"  # it did not compile, load or finish, or its tests fail without it too
    UNTRIED = "untried"  # the time was up


@dataclass(frozen=True)
class Outcome:
    fate: Fate
    killers: tuple[TestResult, ...] = ()


@dataclass(frozen=True)
class Suite:
    """The tests to run against a mutant."""

    check: Check
    selection: Selection | None
    passing: frozenset[str]  # the ids of the tests whose failure is a kill
    usual: CheckResult = field(compare=False)  # of the whole check, with no mutant

    def judge(self, result: CheckResult) -> Outcome:
        known = self.usual.ids_with("failed")
        failed = [test for test in result.tests if test.outcome == "failed"]
        if result.problem or any(test.load_error and test.id not in known for test in failed):
            return Outcome(Fate.INVALID)
        if killers := tuple(test for test in failed if test.id in self.passing):
            return Outcome(Fate.KILLED, killers)
        is_clean = result.ids_with("passed") & self.passing and result.ids_with("failed") <= known
        return Outcome(Fate.SURVIVED if is_clean else Fate.INVALID)


@contextmanager
def open_trials(
    runner: CheckRunner, tree: str, base: str, budget: MutationBudget
) -> Iterator["Trials"]:
    """Prepare to try mutants of `tree`. No workspace is opened until one is tried."""
    with ExitStack() as stack:
        # A runner of their own keeps these runs out of the review's count.
        yield Trials(replace(runner), tree, base, budget, stack)


@dataclass
class Trials:
    runner: CheckRunner
    tree: str
    base: str
    budget: MutationBudget
    _stack: ExitStack
    _outcomes: dict[tuple[str, int, int, str, Suite], Outcome] = field(default_factory=dict)
    _sizes: dict[str, set[int]] = field(default_factory=dict)  # that each path has had
    _clean_runs: int = 0  # the latest runs in the workspace that passed, in a row
    _is_repeatable: bool = False  # two runs in a row have passed
    _is_spoilt: bool = False
    _is_read: dict[tuple[str, Suite], bool] = field(default_factory=dict)  # an overlay of the path

    def run(self, mutant: Mutant, suite: Suite) -> Outcome:
        key = (mutant.path, mutant.node.start_byte, mutant.node.end_byte, mutant.text, suite)
        if key not in self._outcomes:
            if not self.budget.seconds_left:
                return Outcome(Fate.UNTRIED)
            started = time.monotonic()
            outcome = self._try_overlaid(mutant, suite) or self._try_afresh(mutant, suite)
            self.budget.mutants += 1
            self.budget.seconds += time.monotonic() - started
            is_cut_short = outcome.fate is Fate.INVALID and not self.budget.seconds_left
            self._outcomes[key] = Outcome(Fate.UNTRIED) if is_cut_short else outcome
        return self._outcomes[key]

    def _try_overlaid(self, mutant: Mutant, suite: Suite) -> Outcome | None:
        """Return None if the shared workspace cannot be trusted with this mutant."""
        place = (mutant.path, suite)
        if self._is_spoilt or self._is_read.get(place) is False:
            return None
        is_first = not self._sizes
        outcome = self._overlay(suite, _label(mutant), {mutant.path: mutant.apply()})
        if outcome.fate is Fate.SURVIVED:
            if place not in self._is_read:
                files = {mutant.path: _RUINED}
                ruined = self._overlay(suite, f"a ruined {one_line(mutant.path)}", files)
                self._is_read[place] = ruined.fate is not Fate.SURVIVED
                self._is_read[place] &= self._passes_control(suite)
            return outcome if self._is_read[place] else None
        is_sound = self._passes_control(suite, outcome.killers)
        if is_sound and not (is_first or self._is_repeatable):
            is_sound = self._passes_control(suite, outcome.killers)  # it may fail every other run
        if is_sound:
            self._is_read[place] = True
        return outcome if is_sound else None

    def _passes_control(self, suite: Suite, killers: Collection[TestResult] = ()) -> bool:
        result = self._run_in_workspace(suite, "the code with no mutant", {})
        self._is_spoilt |= not _is_clean(result, suite, killers)
        return not self._is_spoilt

    def _overlay(self, suite: Suite, label: str, files: dict[str, bytes]) -> Outcome:
        sized = {path: self._pad(path, content) for path, content in files.items()}
        return suite.judge(self._run_in_workspace(suite, label, sized))

    def _pad(self, path: str, content: bytes) -> bytes:
        """Give the content a size that no earlier version of the file had.

        Python takes a file of the same size and second for the one that it has compiled.
        """
        if path not in self._sizes:
            mirror = self.runner.clones.mirror
            oid = mirror.list_files(self.tree)[path].oid
            self._sizes[path] = {len(mirror.read_blobs([oid], MAX_SOURCE_BYTES).get(oid, b""))}
        size = len(content)
        while size in self._sizes[path]:
            size += 1
        self._sizes[path].add(size)
        return content.ljust(size, b"\n")

    def _run_in_workspace(self, suite: Suite, label: str, files: dict[str, bytes]) -> CheckResult:
        check = self._limit_time(suite)
        result = self._workspace.run(check, label, selection=suite.selection, files=files)
        self._clean_runs = self._clean_runs + 1 if _is_clean(result, suite) else 0
        self._is_repeatable |= self._clean_runs > 1
        return result

    @cached_property
    def _workspace(self) -> PreparedWorkspace:
        return self._stack.enter_context(self.runner.prepare(self.tree, self.base))

    def _try_afresh(self, mutant: Mutant, suite: Suite) -> Outcome:
        mirror, check = self.runner.clones.mirror, self._limit_time(suite)
        blob = mirror.write_blob(mutant.apply(), mirror.list_files(self.tree)[mutant.path].mode)
        tree, selection = mirror.edit_tree(self.tree, {mutant.path: blob}), suite.selection
        result = self.runner.run(check, tree, self.base, _label(mutant), selection=selection)
        outcome = suite.judge(result)
        if outcome.killers and selection:  # a test may need the others to run before it
            label = "the code with no mutant"
            control = self.runner.run(suite.check, self.tree, self.base, label, selection=selection)
            return outcome if _is_clean(control, suite, outcome.killers) else Outcome(Fate.INVALID)
        return outcome

    def _limit_time(self, suite: Suite) -> Check:
        """A mutant may never end."""
        seconds = min(10 + 3 * suite.usual.seconds, max(self.budget.seconds_left, 1))
        return suite.check.replace(timeout_seconds=seconds)


def _is_clean(result: CheckResult, suite: Suite, killers: Collection[TestResult] = ()) -> bool:
    passed = result.ids_with("passed")
    return suite.judge(result).fate is Fate.SURVIVED and all(t.id in passed for t in killers)


def _label(mutant: Mutant) -> str:
    return f"a mutant of {one_line(mutant.path)}"
