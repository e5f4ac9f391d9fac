"""Run a declared check on a tree, in a fresh sandbox with no harness socket.

Results are cached only for the life of the runner, which serves one step or one `review`. A check
depends on the clock, the toolchain and whatever `setup` fetched, and no cache key covers those.
"""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.base.metrics import CACHE, CHECK_SECONDS
from harness.checks.canary import plant_canaries
from harness.checks.prepared import PreparedWorkspace
from harness.checks.selection import Selection
from harness.config.repo_config import Check, RepoConfig
from harness.git.mirror import GitIdentity
from harness.languages.definitions import DefinedTest
from harness.sandbox.protocol import ignore
from harness.tickets.evidence import CheckResult
from harness.workspaces.build_cache import BuildCache
from harness.workspaces.clones import SetupFailure, WorkspaceCloneFactory


class RunSpec(NamedTuple):
    """All that tells one run of a check from another."""

    tree: str
    selection: Selection | None = None  # None for the whole suite
    canaries: tuple[DefinedTest, ...] = ()  # one is planted beside each of these tests
    repeat: int = 0  # a new number forces a new run


class RunTime(NamedTuple):
    seconds: float  # with `setup`
    is_whole: bool
    summary: str = ""  # what ran and how it went, for people


@dataclass
class CheckRunner:
    clones: WorkspaceCloneFactory
    config: RepoConfig
    tell: Callable[[str], None] = ignore
    to_error: Callable[[SetupFailure], Exception] = SetupFailure.to_error  # for one on the base
    runs: list[RunTime] = field(default_factory=list, init=False)
    _cache: dict[Hashable, CheckResult] = field(default_factory=dict, init=False)

    def run(
        self,
        check: Check,
        tree: str,
        base: str,
        label: str,
        *,
        selection: Selection | None = None,
        canaries: Sequence[DefinedTest] = (),
        repeat: int = 0,
    ) -> CheckResult:
        """Run `check` on `tree`, a change to the commit `base`. `label` names it for people."""
        spec = RunSpec(tree, selection, tuple(canaries), repeat)
        key = _make_key(check, spec)
        self.clones.count(CACHE.sample("result", "hit" if key in self._cache else "miss"))
        if key not in self._cache:
            self.tell(f"Running `{check.name}` on {label}")
            started = time.monotonic()
            self._record(
                check, spec, label, self._run(check, spec, base).replace(tree=tree), started
            )
        return self._cache[key]

    def run_linters_together(self, tree: str, base: str, label: str) -> None:
        """Save a `setup` for each `lint` check, by running them all in one workspace.

        Only passes are kept. One that fails, or comes after one that changed a file, is left for
        `run`, which gives it a workspace of its own.
        """
        due = [c for c in self.config.checks if c.lint and not self.get_cached(c, tree)]
        if len(due) < 2:
            return
        started = time.monotonic()
        with self.prepare(tree, base) as workspace:
            untouched = workspace.clone.list_uncommitted()
            for check in () if workspace.failure else due:
                result = workspace.run(check, label).replace(tree=tree)
                if result.is_green:
                    self._record(check, RunSpec(tree), label, result, started)
                    started = time.monotonic()
                if result.problem or workspace.clone.list_uncommitted() != untouched:
                    break

    def _record(
        self, check: Check, spec: RunSpec, label: str, result: CheckResult, started: float
    ) -> None:
        self._cache[_make_key(check, spec)] = result
        summary = f"`{check.name}` on {label}: {_describe_result(result)}"
        self.runs.append(RunTime(time.monotonic() - started, spec.selection is None, summary))
        self.clones.count(CHECK_SECONDS.sample(amount=self.runs[-1].seconds))

    def get_cached(self, check: Check, tree: str) -> CheckResult | None:
        """Return the result of the first whole run without canaries, if there has been one."""
        return self._cache.get(_make_key(check, RunSpec(tree)))

    @contextmanager
    def prepare(self, tree: str, base: str) -> Iterator[PreparedWorkspace]:
        """Set up a workspace for several runs. They are not cached, and one may affect the next."""
        with self._set_up_with_retry(tree, base) as workspace:
            BuildCache(self.clones, workspace.clone, self.config, tree, base).restore()
            yield workspace

    @contextmanager
    def _set_up_with_retry(self, tree: str, base: str) -> Iterator[PreparedWorkspace]:
        for is_last_try in False, True:
            with self._set_up(tree, base) as workspace:
                failure = workspace.failure
                if is_last_try or not failure or not failure.had_network or failure.refused:
                    yield workspace
                    return
            # A package registry may be down. Then `setup` fails on the base too, which raises.
            with self._set_up(self.clones.mirror.get_tree(base), base):
                pass

    def _run(self, check: Check, spec: RunSpec, base: str) -> CheckResult:
        planted = plant_canaries(self.clones.mirror, spec.tree, spec.canaries)
        selection = spec.selection and spec.selection.including(planted.tests)
        with self._set_up_with_retry(planted.tree, base) as workspace:
            if workspace.failure:
                return workspace.execute(check, selection)
            builds = BuildCache(self.clones, workspace.clone, self.config, planted.tree, base)
            with builds.around_run(check, is_whole=selection is None):
                return planted.extract_from(workspace.execute(check, selection), check)

    @contextmanager
    def _set_up(self, tree: str, base: str) -> Iterator[PreparedWorkspace]:
        mirror = self.clones.mirror
        commit = mirror.commit(tree, [base], "The tree under test")
        with self.clones.open(commit, "under-test", GitIdentity.for_role("nexus")) as clone:
            is_the_base = tree == mirror.get_tree(base)
            failure = clone.set_up(self.config, tree, trusted=is_the_base)
            if failure and is_the_base:
                raise self.to_error(failure)
            yield PreparedWorkspace(clone, mirror, tree, self.config, failure, self.tell)


def _describe_result(result: CheckResult) -> str:
    if result.tests:
        return f"{len(result.ids_with('passed'))} passed, {len(result.ids_with('failed'))} failed"
    return "it did not finish" if result.status is None else f"exit status {result.status}"


def _make_key(check: Check, spec: RunSpec) -> Hashable:
    return check, spec._replace(canaries=()), tuple(test.key for test in spec.canaries)
