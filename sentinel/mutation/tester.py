"""Run tests against mutants, in one workspace for as long as that gives a fresh one's answers.

A mutant's file is laid over a workspace that is already set up. Three things could then mislead:
`setup` may have copied or built the code, a cache may be stale, and one run may spoil the next. So
a kill counts only if its tests pass again without the mutant, and a survivor only if the tests
notice when its file is ruined. Where either fails, each mutant gets a fresh workspace.
"""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

from harness.base.text import one_line
from harness.checks.prepared import PreparedWorkspace
from harness.checks.runner import CheckRunner
from harness.config.repo_config import Check
from harness.git.mirror import TreeEntry
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.tickets.evidence import CheckResult, TestResult
from sentinel.mutation.budget import MutationBudget
from sentinel.mutation.mutants import Mutant
from sentinel.mutation.outcomes import MutantResult, MutantStatus, Suite

_UNPARSABLE = b"\n)( this does not parse\n"
_CONTROL = "the code with no mutant"


class _Reach(Enum):
    """How some tests get at a file."""

    DIRECT = "direct"
    BY_SETUP = "by setup"  # which copied or built it, so that an overlay has no effect
    NONE = "none"


@contextmanager
def open_tester(
    runner: CheckRunner, tree: str, base: str, budget: MutationBudget
) -> Iterator["MutantTester"]:
    """Prepare to try mutants of `tree`. No workspace is opened until one is tried."""
    with ExitStack() as stack:
        # A runner of their own keeps these runs out of the review's count.
        yield MutantTester(replace(runner), tree, base, budget, stack)


@dataclass
class MutantTester:
    runner: CheckRunner
    tree: str
    base: str
    budget: MutationBudget
    _stack: ExitStack
    _outcomes: dict[tuple[str, int, int, str, Suite], MutantResult] = field(default_factory=dict)
    _reach: dict[tuple[str, Suite], _Reach] = field(default_factory=dict)  # of each path
    _sizes: dict[str, set[int]] = field(default_factory=dict)  # that each path has had
    _clean_runs: int = 0  # the latest runs in the workspace that passed, in a row
    _is_repeatable: bool = False  # two runs in a row have passed
    _is_dirty: bool = False

    def run(self, mutant: Mutant, suite: Suite) -> MutantResult:
        key = (mutant.path, mutant.node.start_byte, mutant.node.end_byte, mutant.text, suite)
        if key not in self._outcomes:
            if not self.budget.seconds_left:
                return MutantResult(MutantStatus.UNTRIED)
            self.budget.mutants += 1
            outcome = self._try_overlaid(mutant, suite) or self._try_afresh(mutant, suite)
            is_cut_short = outcome.status is MutantStatus.INVALID and not self.budget.seconds_left
            self._outcomes[key] = MutantResult(MutantStatus.UNTRIED) if is_cut_short else outcome
        return self._outcomes[key]

    def _try_overlaid(self, mutant: Mutant, suite: Suite) -> MutantResult | None:
        """Return None if the shared workspace cannot be trusted with this mutant."""
        place = (mutant.path, suite)
        if self._reach.get(place) is _Reach.NONE:
            return MutantResult(MutantStatus.SURVIVED)
        if self._is_dirty or self._reach.get(place) is _Reach.BY_SETUP:
            return None
        is_first = not self._sizes
        outcome = self._overlay(suite, _label(mutant), mutant.path, mutant.apply())
        if outcome.status is MutantStatus.SURVIVED:
            if place not in self._reach:
                self._reach[place] = self._find_reach(mutant.path, suite)
            return None if self._is_dirty or self._reach[place] is _Reach.BY_SETUP else outcome
        self._run_control(suite, outcome.killers)
        if outcome.killers and not (self._is_dirty or is_first or self._is_repeatable):
            self._run_control(suite, outcome.killers)  # they may fail on every other run
        if outcome.killers:
            self._reach[place] = _Reach.DIRECT
        return None if self._is_dirty else outcome

    def _find_reach(self, path: str, suite: Suite) -> _Reach:
        label = f"a ruined {one_line(path)}, to see that the tests load it"
        if self._overlay(suite, label, path, _UNPARSABLE).status is not MutantStatus.SURVIVED:
            self._run_control(suite)
            return _Reach.DIRECT
        afresh = suite.judge(self._run_afresh(suite, label, self._edit_tree(path, _UNPARSABLE)))
        return _Reach.NONE if afresh.status is MutantStatus.SURVIVED else _Reach.BY_SETUP

    def _run_control(self, suite: Suite, killers: Collection[TestResult] = ()) -> None:
        self._is_dirty |= not suite.is_clean(self._run_shared(suite, _CONTROL, {}), killers)

    def _overlay(self, suite: Suite, label: str, path: str, content: bytes) -> MutantResult:
        # Python takes a file of the same size and second for the one that it has compiled.
        if path not in self._sizes:
            oid = self._files[path].oid
            original = self.runner.clones.mirror.read_blobs([oid], MAX_SOURCE_BYTES).get(oid, b"")
            self._sizes[path] = {len(original)}
        while len(content) in self._sizes[path]:
            content += b"\n"
        self._sizes[path].add(len(content))
        return suite.judge(self._run_shared(suite, label, {path: content}))

    def _run_shared(self, suite: Suite, label: str, files: dict[str, bytes]) -> CheckResult:
        with self.budget.spend():
            check = self._limit_time(suite)
            result = self._workspace.run(check, label, selection=suite.selection, files=files)
        self._clean_runs = self._clean_runs + 1 if suite.is_clean(result) else 0
        self._is_repeatable |= self._clean_runs > 1
        return result

    def _try_afresh(self, mutant: Mutant, suite: Suite) -> MutantResult:
        tree = self._edit_tree(mutant.path, mutant.apply())
        outcome = suite.judge(self._run_afresh(suite, _label(mutant), tree))
        # A selected test may fail only because it needs the others to run before it.
        if outcome.killers and suite.selection:
            control = self._run_afresh(suite, _CONTROL, self.tree)
            if not suite.is_clean(control, outcome.killers):
                return MutantResult(MutantStatus.INVALID)
        return outcome

    def _run_afresh(self, suite: Suite, label: str, tree: str) -> CheckResult:
        if not self.budget.seconds_left:
            return CheckResult(status=None, problem="the time for mutants ran out")
        with self.budget.spend():
            check = self._limit_time(suite)
            return self.runner.run(check, tree, self.base, label, selection=suite.selection)

    def _edit_tree(self, path: str, content: bytes) -> str:
        mirror, mode = self.runner.clones.mirror, self._files[path].mode
        return mirror.edit_tree(self.tree, {path: mirror.write_blob(content, mode)})

    def _limit_time(self, suite: Suite) -> Check:
        """A mutant may never end."""
        seconds = min(10 + 3 * suite.usual.seconds, max(self.budget.seconds_left, 1))
        return suite.check.replace(timeout_seconds=seconds)

    @cached_property
    def _files(self) -> dict[str, TreeEntry]:
        return self.runner.clones.mirror.list_files(self.tree)

    @cached_property
    def _workspace(self) -> PreparedWorkspace:
        return self._stack.enter_context(self.runner.prepare(self.tree, self.base))


def _label(mutant: Mutant) -> str:
    return f"a mutant of {one_line(mutant.path)}"
