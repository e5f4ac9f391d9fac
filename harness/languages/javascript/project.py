"""Detect a Node project, and turn its `test` script into checks that run only its tests."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from harness.config.repo_config import Check
from harness.languages.javascript import preparation, workspaces
from harness.languages.javascript.managers import (
    PackageManager,
    choose_manager,
    render_npm_install,
)
from harness.languages.javascript.reporters import (
    JEST_JUNIT,
    RunnerCall,
    add_reporter,
    find_runner_call,
)
from harness.languages.javascript.scripts import ScriptExpander, Step
from harness.languages.project import (
    DetectedProject,
    FileReader,
    get_table,
    name_apart,
    read_manifest,
)

MAX_CHECKS = 4
_OTHER_TEST_SCRIPTS = ("test:unit", "unit", "tests", "test:ci", "test:run")


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    manifest = read_manifest(read, "package.json")
    project = _NodeProject(manifest, choose_manager(manifest, paths, read), paths, read)
    if not (found := project.detect_workspace() or project.detect_runners()):
        return project.detect_script(drops_linters=True)
    # Not every version of a runner can give a report.
    has_fallback = found.check.report != "none" and project.script_starts_a_runner
    whole = project.detect_script(drops_linters=False) if has_fallback else None
    return replace(found, fallback=whole, fallback_way="the `test` script, with no report")


@dataclass(frozen=True)
class _NodeProject:
    manifest: dict[str, Any]
    manager: PackageManager
    paths: Collection[str]
    read: FileReader

    @cached_property
    def _packages(self) -> dict[str, str]:
        """Each with its range of versions."""
        lists = (get_table(self.manifest, key) for key in ("dependencies", "devDependencies"))
        return {name: str(versions) for each in lists for name, versions in each.items()}

    @cached_property
    def _script(self) -> str:
        return workspaces.get_test_script(self.manifest)

    @cached_property
    def _unscripted(self) -> list[Step]:
        """The runners among the dependencies that need no arguments to find the tests."""
        return [Step((), (name,), ()) for name in ("vitest", "jest") if name in self._packages]

    @property
    def script_starts_a_runner(self) -> bool:
        return bool(_choose_calls(self._list_steps("test")))

    def _list_steps(self, script: str) -> list[Step]:
        scripts = get_table(self.manifest, "scripts")
        return ScriptExpander(scripts, runs_hooks=not self.manager.is_berry).list_steps(script)

    def detect_workspace(self) -> DetectedProject | None:
        if self.manager.name != "pnpm" or "pnpm-workspace.yaml" not in self.paths:
            return None
        script = self._script or ("" if self._unscripted else "pnpm -r test")
        each = workspaces.build_workspace_prefix(self.manifest, script, self.manager)
        if not each or not (runner := workspaces.find_shared_runner(self.paths, self.read)):
            return None
        # Each package's own script has its options, and pnpm finds packages added later.
        own, report = add_reporter(
            runner, "pnpm run --if-present test", has_jest_junit="jest-junit" in self._packages
        )
        own = own.replace("{report}", '"{report_dir}$PWD/report.xml"').replace("'", '"')
        check = Check(name=runner, run=f"{each} sh -c '{own}'", report=report)
        return self._describe(f"{runner} (pnpm workspace)", [check])

    def detect_runners(self) -> DetectedProject | None:
        """The scripts say which runner is meant. Failing that, the dependencies do."""
        scripted = map(self._list_steps, ("test", *_OTHER_TEST_SCRIPTS))
        for steps in (*scripted, self._unscripted[:1]):
            if calls := _choose_calls(steps):
                checks = [self._build_check(call, steps[:at]) for at, call in calls]
                return self._describe(f"{checks[0].name} ({self.manager.name})", checks)
        return None

    def detect_script(self, *, drops_linters: bool) -> DetectedProject | None:
        """With a runner that is not known, all that can be done is to leave the linters out."""
        if not self._script:
            return None
        manager, steps = self.manager, self._list_steps("test")
        run = f"{manager.variables}{manager.name} test"
        if drops_linters and any(preparation.is_checker(step, self.read) for step in steps):
            run = " && ".join(preparation.render_preparation(steps, manager, self.read)) or run
        return self._describe(manager.name, [Check(name=manager.name, run=run)])

    def _build_check(self, call: RunnerCall, earlier: Sequence[Step]) -> Check:
        program = f"{call.program} run" if call.runner == "vitest" else call.program
        program += call.arguments
        if call.runner == "mocha" and re.match(r"\D*6\b", self._packages.get("mocha", "")):
            program += " --no-diff"  # or its report breaks off at values of two different types
        command = preparation.render_command(call.variables, program, self.manager)
        run, report = add_reporter(
            call.runner, command, has_jest_junit="jest-junit" in self._packages
        )
        if call.runner == "vitest" or "ts-jest" in self._packages:  # they compile for themselves
            earlier = [step for step in earlier if step.words[0] != "tsc" or step.scripts[1:]]
        first = preparation.render_preparation(earlier, self.manager, self.read)
        if not first and preparation.needs_build(
            self.manifest, call.arguments, self.paths, self.read
        ):
            first = [self.manager.render_script("build")]
        return Check(name=call.runner, run=" && ".join([*first, run]), report=report)

    def _describe(self, name: str, checks: Sequence[Check]) -> DetectedProject:
        setup, programs = [self.manager.setup], self.manager.programs
        # Jest has no usable reporter built in.
        if any(check.name == "jest" for check in checks) and "jest-junit" not in self._packages:
            setup.append(render_npm_install(JEST_JUNIT, self.read))
            programs = tuple(dict.fromkeys([*programs, "npm"]))
        first, *others = name_apart(checks)
        return DetectedProject(
            name,
            " && ".join(filter(None, setup)),
            first,
            programs,
            self.manager.hosts,
            other_checks=tuple(others),
            installs=(self.manager.name,) if self.manager.is_installed_by_setup else (),
        )


def _choose_calls(steps: Sequence[Step]) -> list[tuple[int, RunnerCall]]:
    """Choose the call that runs all the tests, or else each call that runs some others."""
    calls: dict[tuple[str, ...], tuple[int, RunnerCall]] = {}
    for at, step in enumerate(steps):
        needs_more = any(re.search("browser|e2e", script) for script in step.scripts)
        if not needs_more and (call := find_runner_call(step)):
            calls.setdefault(call.operands, (at, call))
    return [calls[()]] if () in calls else list(calls.values())[:MAX_CHECKS]
