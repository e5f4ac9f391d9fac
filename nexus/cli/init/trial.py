"""Try a configuration in sandboxes, and ask the operator for what those lack."""

import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import typer

from harness.checks.change_trees import ChangeTrees
from harness.checks.commands import make_reader
from harness.checks.missing_tests import count_tests
from harness.checks.red_run import list_test_checks
from harness.checks.runner import CheckRunner
from harness.checks.self_test import BreakingEdit, is_usable, run_self_test
from harness.config.registry import load_registry
from harness.config.repo_config import RepoConfig
from harness.languages.project import DetectedProject
from harness.workspaces.clones import SetupFailure, WorkspaceCloneFactory
from nexus.cli.init.output import print_list, print_result, show_progress
from nexus.cli.terminal import say
from nexus.onboarding import access
from nexus.onboarding.gate_trial import GateTrial
from nexus.onboarding.gates.records import Gate, LeftOutGate, RepositoryFiles
from nexus.onboarding.package_hosts import list_downloads
from nexus.onboarding.summary import TrialResults
from nexus.onboarding.toolchains import required_programs

_Result = TypeVar("_Result")
_MAX_SETUPS = 6  # an unknown package manager asks for its hosts one after another
_NONE_RAN = "The source has tests, and no check runs any of them."
_OTHER_VERSIONS = (
    "This machine's versions may be why those fail. They could then fail a good change too, so "
    "the repository's own packages must be installed: mend what stopped the first try, above."
)


class AccessDeclinedError(Exception):
    """The operator has not allowed what the sandbox needs."""


class TrialFailedError(Exception):
    """`setup` or a check does not work. That has been printed, and the message repeats it."""

    def __init__(self, message: str, checks: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.checks = frozenset(checks)  # with none, it was `setup`


class _SetupFailedError(Exception):
    def __init__(self, failure: SetupFailure) -> None:
        self.failure = failure


def confirm(question: str) -> bool:
    return sys.stdin.isatty() and typer.confirm(question)


@dataclass
class ConfigTrial:
    clones: WorkspaceCloneFactory
    base: str
    tip: str
    projects: list[DetectedProject]
    accepts_all: bool
    _warned: set[str] = field(default_factory=set)

    @cached_property
    def files(self) -> RepositoryFiles:
        mirror = self.clones.mirror
        return RepositoryFiles(mirror.list_files(self.tip), make_reader(mirror, self.tip))

    def predict_access(
        self, config: RepoConfig, programs: Iterable[str] = ()
    ) -> access.RequiredSandboxAccess:
        every = dict.fromkeys([*required_programs(self.projects, config), *programs])
        return access.predict_access(self.clones, self.files, self.projects, config.setup, every)

    def request(self, needs: access.RequiredSandboxAccess) -> None:
        """Ask the operator to widen the sandbox, and save that in the registry if they agree."""
        for warning in (each for each in needs.warnings if each not in self._warned):
            self._warned.add(warning)
            say(warning)
        if not needs.describe():
            return
        settings = self.clones.settings
        print_list("The sandbox needs:", needs.describe())
        question = f"Allow that for every repository, in {settings.registry}?"
        if not (self.accepts_all or confirm(question)):
            say(f"To allow that in {settings.registry}, run `openflows init --yes`.")
            raise AccessDeclinedError
        access.save_access(settings, self.clones.policy, needs)
        self.clones = replace(self.clones, policy=load_registry(settings).workspace)
        say(f"Added to {settings.registry}.")

    def try_gates(self, config: RepoConfig, gates: list[Gate]) -> list[Gate | LeftOutGate]:
        if not gates:
            return []
        say(f"\nTrying the repository's own gates in a sandbox, on {self.base} at {self.tip[:10]}.")
        return self._ask_for_refused_hosts(lambda: self._run_gates(config, gates))

    def try_config(self, config: RepoConfig, edit: BreakingEdit | None = None) -> TrialResults:
        """Run every check as a review would, and plant a failure in those that run tests."""
        say(f"\nTrying it in a sandbox, on {self.base} at {self.tip[:10]}.")
        return self._ask_for_refused_hosts(lambda: self._run_checks(config, edit))

    def _ask_for_refused_hosts(self, work: Callable[[], _Result]) -> _Result:
        """Start `work` again for as long as its `setup` fails on a host that is then allowed."""
        for tries_left in reversed(range(_MAX_SETUPS)):
            try:
                return work()
            except _SetupFailedError as error:
                failure = error.failure
            needs = access.learn_from_refusals(failure.refused, self.projects, self.clones.policy)
            if not (needs.egress and tries_left):
                break
            self.request(needs)
        say("\n".join([str(failure), *sorted(self._warned)]))
        raise TrialFailedError(str(failure))

    def _make_runner(self, config: RepoConfig) -> CheckRunner:
        usual = {host for each in self.projects if "npm" in each.programs for host in each.hosts}
        if not (list_downloads(config.setup) or usual <= set(self.clones.policy.egress)):
            # A script may hide an npm, which would try a refused host again for over a minute.
            config = config.replace(env={"npm_config_fetch_retries": "0"} | config.env)
        return CheckRunner(self.clones, config, to_error=_SetupFailedError)

    def _run_gates(self, config: RepoConfig, gates: list[Gate]) -> list[Gate | LeftOutGate]:
        tree = self.clones.mirror.get_tree(self.tip)
        with ExitStack() as stack:
            with show_progress("Running `setup`") if config.setup else nullcontext():
                workspace = stack.enter_context(self._make_runner(config).prepare(tree, self.tip))
            return list(GateTrial(workspace.clone, config, show_progress).try_gates(gates))

    def _run_checks(self, config: RepoConfig, edit: BreakingEdit | None) -> TrialResults:
        runner, tip = self._make_runner(config), self.tip
        running = "Running `setup`, and then" if config.setup else "Running"
        trees, results = ChangeTrees(self.clones.mirror, config, tip, tip), {}
        if sum(check.lint for check in config.checks) > 1:
            with show_progress(f"{running} the linters"):
                runner.run_linters_together(trees.base_tree, tip, "the base")
        started = time.monotonic()
        alone = [check for check in config.checks if not runner.get_cached(check, trees.base_tree)]
        for check in alone:
            with show_progress(f"{running} `{check.name}`"):
                runner.run(check, trees.base_tree, tip, "the base")
        elapsed = time.monotonic() - started
        for check in config.checks:
            results[check.name] = runner.run(check, trees.base_tree, tip, "the base")
            print_result(check, results[check.name])
        if broken := [name for name in results if not is_usable(results[name])]:
            outputs = (
                f"`{name}`: {results[name].problem}\n{results[name].output}" for name in broken
            )
            raise TrialFailedError("\n".join(outputs), broken)
        is_a_stand_in = any(project.has_other_versions for project in self.projects)
        if is_a_stand_in and (failing := [n for n in results if results[n].ids_with("failed")]):
            say(_OTHER_VERSIONS)
            raise TrialFailedError(_OTHER_VERSIONS, failing)
        census, self_tests = count_tests(trees, results), {}
        reporting = [check.name for check in config.checks if check.report != "none"]
        has_tests = census.defined or census.unnamed
        if reporting and has_tests and not any(results[name].tests for name in reporting):
            say(_NONE_RAN)
            raise TrialFailedError(_NONE_RAN, reporting)
        missing = census.describe() if census.lacks_many else ""
        for check in list_test_checks(trees):
            with show_progress(f"Planting a failure in `{check.name}`"):
                self_tests[check.name] = run_self_test(runner, check, tip, edit)
        overhead = elapsed - sum(results[check.name].seconds for check in alone)
        setup_seconds = overhead / max(1, len(alone))
        unnamed = [test.key for test in census.unnamed]
        return TrialResults(config, results, self_tests, setup_seconds, missing, unnamed)
