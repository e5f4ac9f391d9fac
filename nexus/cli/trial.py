"""Try a repository's configuration in a sandbox, and work out what that sandbox lacks."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.checks.runner import CheckRunner
from harness.config.egress import parse_egress_rule
from harness.config.repo_config import RepoConfig
from harness.git.mirror import GitIdentity
from harness.languages.catalog import TOOLCHAINS
from harness.languages.project import DetectedProject
from harness.sandbox.providers.bubblewrap_sandbox import is_always_shown
from harness.tickets.evidence import CheckResult
from harness.workspaces.clones import SetupFailure, WorkspaceCloneFactory


class RequiredSandboxAccess(NamedTuple):
    mounts: tuple[str, ...] = ()
    egress: tuple[str, ...] = ()


def required_programs(projects: list[DetectedProject], config: RepoConfig) -> tuple[str, ...]:
    """The toolchains that the commands call by name, and those on which these depend."""
    commands = " ".join([config.setup, *(check.run for check in config.checks)])
    words = set(re.findall(r"[\w./~-]+", commands))
    words -= {program for p in projects if p.setup in config.setup for program in p.installs}
    used = (project.programs for project in projects if words & set(project.programs))
    named = (
        (toolchain.program, word)
        for toolchain in TOOLCHAINS.values()
        for word in (toolchain.program, *toolchain.dependents)
        if word in words
    )
    return tuple(dict.fromkeys(name for programs in (*used, *named) for name in programs))


def missing_mounts(
    projects: list[DetectedProject], config: RepoConfig, clones: WorkspaceCloneFactory
) -> tuple[str, ...]:
    """Return the user's toolchains that are neither the system's nor mounted yet."""
    if clones.policy.provider != "bubblewrap":
        return ()  # the image has its own
    mounts = [Path(mount) for mount in clones.policy.mounts]
    for program in required_programs(projects, config):
        if not has_program(mounts, program) and (on_path := shutil.which(program)):
            homes = _install_paths(program, Path(on_path), clones.mirror.source)
            mounts += [home for home in homes if not _is_system_path(home) and home not in mounts]
        mounts += [path for path in _find_system_paths(program) if path not in mounts]
    return tuple(map(str, mounts[len(clones.policy.mounts) :]))


def _find_system_paths(program: str) -> list[Path]:
    patterns = TOOLCHAINS[program].system_paths if program in TOOLCHAINS else ()
    found = (path for pattern in patterns for path in Path("/").glob(pattern.lstrip("/")))
    return sorted(path for path in found if path.exists() and not is_always_shown(path))


def has_program(mounts: Iterable[str | Path], program: str) -> bool:
    """Whether one of these puts the program on a sandbox's PATH."""
    for mount in map(Path, mounts):
        place = (
            mount if mount.is_file() else mount / ("" if mount.name == "bin" else "bin") / program
        )
        if place.name == program and place.exists():
            return True
    return False


def _is_system_path(path: Path) -> bool:
    return path.is_relative_to("/usr") and not path.is_relative_to("/usr/local")


def _install_paths(program: str, on_path: Path, repository: str) -> list[Path]:
    real = on_path.resolve()
    # These hold a person's keys and history as well as programs.
    private = (Path("/"), Path.home(), Path.home() / ".local")
    if program in TOOLCHAINS and (query := TOOLCHAINS[program].home_query):
        home = _query_home(query, repository)
        return [home if home and home not in private else real]
    if (real.parent.parent / "pyvenv.cfg").exists():
        venv = real.parent.parent
        homes = [venv, (venv / "bin/python").resolve().parent.parent]
        return [home for home in homes if home not in private]
    if "node_modules" in real.parts and not _is_system_path(real):
        # The package cannot run without its neighbours, and only the link to it has its name.
        modules = Path(*real.parts[: real.parts.index("node_modules") + 1])
        link = on_path.parent.resolve() / on_path.name  # a sandbox lacks the links on the way
        return [modules, link if link.is_relative_to(modules) else link.parent]
    return [real if _is_system_path(real) or real.name == program else on_path]


def _query_home(query: tuple[str, ...], folder: str) -> Path | None:
    """Run the query in the repository, since a file there may choose the version."""
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(query, cwd=folder, capture_output=True, text=True, timeout=60)
        if done.returncode == 0 and done.stdout.startswith("/"):
            return Path(done.stdout.strip())
    return None


def try_setup(
    clones: WorkspaceCloneFactory, commit: str, config: RepoConfig, projects: list[DetectedProject]
) -> tuple[SetupFailure | None, RequiredSandboxAccess]:
    usual = {host for project in projects if "npm" in project.programs for host in project.hosts}
    with clones.open(commit, "trial", GitIdentity.for_role("nexus")) as clone:
        if usual <= set(clones.policy.egress):
            failure = clone.set_up(config, commit, trusted=True)
        else:  # a refusal is likely, and npm would try again for over a minute
            failure = clone.set_up(
                config.replace(env={"npm_config_fetch_retries": "0"} | config.env)
            )
    hosts = list(filter(_is_valid_host, failure.refused if failure else ()))
    for project in projects:
        if set(project.hosts) & set(hosts):
            hosts += project.hosts
    return failure, RequiredSandboxAccess(
        egress=tuple(h for h in dict.fromkeys(hosts) if h not in clones.policy.egress)
    )


def _is_valid_host(host: str) -> bool:
    """The name came from inside a sandbox, where anything can be asked for."""
    with suppress(ValueError):
        return not set(host) & set("*/") and bool(parse_egress_rule(host))
    return False


def try_checks(
    clones: WorkspaceCloneFactory, commit: str, config: RepoConfig
) -> dict[str, CheckResult]:
    runner, tree = CheckRunner(clones, config), clones.mirror.get_tree(commit)
    return {check.name: runner.run(check, tree, commit, "the base") for check in config.checks}
