"""`init`: write `openflows.toml`, try it in a real sandbox, and offer what it turns out to need."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import tomli_w
import typer

from harness.base.errors import InputError, PlatformError
from harness.base.settings import Settings
from harness.base.text import format_list, pluralise, tail
from harness.checks.base_rules import detect_projects_at
from harness.checks.change_trees import ChangeTrees
from harness.checks.missing_tests import count_tests
from harness.config.parsing import read_text
from harness.config.registry import (
    WorkspacePolicy,
    build_registry,
    load_registry,
    read_operator_registry,
)
from harness.config.repo_config import CONFIG_FILE, Check, RepoConfig, parse_config
from harness.git.command import Git
from harness.hosts.local import LocalCodeHost
from harness.hosts.local_repo import find_default_branch, find_repo_root
from harness.languages.catalog import DETECTED_KINDS
from harness.languages.project import DetectedProject, propose_config
from harness.sandbox.providers.factory import create_provider
from harness.tickets.evidence import CheckResult
from harness.workspaces.clones import WorkspaceCloneFactory
from nexus.cli import env, trial
from nexus.cli.options import Repo
from nexus.cli.terminal import say

_MAX_TRIALS = 6  # a package manager asks for its hosts one after another
_AGAIN = "run `openflows init` again"
_HEADER = "# How OpenFlows sets up and checks this repository. It is read from the base branch.\n"


def init(
    repo: Repo = ".",
    yes: Annotated[bool, typer.Option("--yes", help="Accept the mounts and hosts.")] = False,
) -> int:
    settings, root = env.load_settings(), find_repo_root(repo)
    if Git(root)("rev-parse", "--is-bare-repository") == "true":
        raise InputError(f"{root} is a bare repository. Run `openflows init` in a clone of it.")
    registry = load_registry(settings)
    policy = registry.workspace
    host, base = LocalCodeHost(settings, str(root)), find_default_branch(root)
    tip = host.fetch(base)
    projects = detect_projects_at(host.mirror, tip)
    path = root / CONFIG_FILE
    if path.exists() or path.is_symlink():
        config = parse_config(read_text(path), str(path))
        if not config.checks:
            raise InputError(
                f"{path} declares no checks. Add a `[[checks]]` table with `name` and `run`, or "
                f"delete the file and {_AGAIN}."
            )
        say(f"Keeping {path}:")
    elif projects:
        config = propose_config(projects)
        path.write_text(_as_toml(config), encoding="utf-8")
        say(f"Found {', '.join(project.name for project in projects)}. Wrote {path}:")
    else:
        kinds = f"{', '.join(DETECTED_KINDS[:-1])} or {DETECTED_KINDS[-1]}"
        raise InputError(
            f"Found no {kinds} tests on {base} in {root}. Write "
            f"{CONFIG_FILE} yourself: a `[[checks]]` table with `name` and `run` is enough."
        )
    for name, command in [("setup", config.setup), *((c.name, c.run) for c in config.checks)]:
        if command:
            say(f"  {name}: {command}")
    create_provider(settings, policy).check(policy.mounts)
    clones = WorkspaceCloneFactory(settings, policy, host.mirror, tools=registry.tools)
    status = _try_config(clones, tip, config, projects, yes)
    if status == 1:
        # Only now, since `setup` may have been meant to install it.
        uses_host_programs = policy.provider == "bubblewrap"
        for program in trial.required_programs(projects, config) if uses_host_programs else ():
            if not (shutil.which(program) or trial.has_program(policy.mounts, program)):
                raise PlatformError(f"`{program}` is not on PATH. Install it, and {_AGAIN}.")
        say(f"\nMend {CONFIG_FILE}, and {_AGAIN}.")
    elif status == 0 and host.mirror.read(tip, CONFIG_FILE) != path.read_bytes():
        say(f"\nCommit {CONFIG_FILE} to {base}: OpenFlows reads it from there.")
    return status


def _try_config(
    clones: WorkspaceCloneFactory,
    tip: str,
    config: RepoConfig,
    projects: list[DetectedProject],
    yes: bool,
) -> int:
    needs = trial.RequiredSandboxAccess(mounts=trial.missing_mounts(projects, config, clones))
    for _ in range(_MAX_TRIALS):
        if needs.mounts or needs.egress:
            if not _offer_access(clones.settings, clones.policy, needs, yes):
                return 3
            clones = replace(clones, policy=load_registry(clones.settings).workspace)
        say(f"\nTrying it in a sandbox, on commit {tip[:10]}.")
        failure, needs = trial.try_setup(clones, tip, config, projects)
        if failure is None:
            results = trial.try_checks(clones, tip, config)
            usable = [_report_check(check, results[check.name]) for check in config.checks]
            if all(usable):
                census = count_tests(ChangeTrees(clones.mirror, config, tip, tip), results)
                if census.lacks_many:
                    say(f"{census.describe()} To run them, mend `setup` or `run` in {CONFIG_FILE}.")
            return 0 if all(usable) else 1
        if not needs.egress:
            break
    say(str(failure))
    return 1


def _offer_access(
    settings: Settings, policy: WorkspacePolicy, needs: trial.RequiredSandboxAccess, yes: bool
) -> bool:
    """Ask the operator to widen the sandbox, and save that in the registry if they agree."""
    say("\nThe sandbox needs:")
    for mount in needs.mounts:
        say(f"  to read   {mount}")
    for host in needs.egress:
        say(f"  to reach  {host}")
    question = f"Allow that for every repository, in {settings.registry}?"
    if not (yes or (sys.stdin.isatty() and typer.confirm(question))):
        say(f"To allow that in {settings.registry}, run `openflows init --yes`.")
        return False
    own = read_operator_registry(settings)
    workspace = own.setdefault("workspace", {})
    for key, more in needs._asdict().items():
        if more:  # the operator's own spelling stays: `~/tools`, say
            workspace[key] = [*workspace.get(key, getattr(policy, key)), *more]
    build_registry({"workspace": workspace}, "What the sandbox needs")
    _write_registry(settings.registry.resolve(), {"version": 1} | own)
    say(f"Added to {settings.registry}.")
    return True


def _write_registry(path: Path, document: object) -> None:
    """Write atomically, and keep the file's mode: it may hold secrets for MCP servers."""
    draft = path.with_name(f"{path.name}.new")
    draft.touch(0o600)
    draft.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)


def _report_check(check: Check, result: CheckResult) -> bool:
    """Print a check's result, and return whether it works. Failing tests do not prevent that."""
    passed, failed = result.ids_with("passed"), sorted(result.ids_with("failed"))
    skipped = sorted(result.ids_with("skipped"))
    if result.problem or not (passed or result.status == 0):
        why = result.problem or f"exit status {result.status}"
        why += "" if result.problem or check.report == "none" else ", and no test passed"
        say(f"`{check.name}` does not work: {why}.\n{tail(result.output, 1500)}".rstrip())
        return False
    if check.report == "none":
        say(
            f"`{check.name}` passes. It has no `report`, so OpenFlows sees only its exit status "
            "and cannot tell when a change removes or skips a test."
        )
    elif not result.tests:
        say(f"`{check.name}` works, but found no tests.")
    else:
        counts = f"{pluralise(len(passed), 'test')} passed, {len(failed)} failed"
        say(f"`{check.name}` works: {counts}, {len(skipped)} skipped, in {result.seconds:.1f} s.")
    if skipped:
        say(
            f"Skipped, so they guard nothing: {format_list(skipped)}. If they lack a package or a "
            f"server, add it to `setup` or `services` in {CONFIG_FILE}."
        )
    if failed:
        say(f"Failing already, so not held against a change: {format_list(failed)}.")
    return True


def _as_toml(config: RepoConfig) -> str:
    data = config.model_dump(exclude_defaults=True)
    checks = [f"\n[[checks]]\n{tomli_w.dumps(check)}" for check in data.pop("checks")]
    return "".join([_HEADER, tomli_w.dumps(data), *checks])
