"""Try a repository's configuration in a sandbox, and work out what that sandbox lacks."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.checks.projects import Project
from harness.checks.runner import CheckRunner
from harness.records.config import RepoConfig
from harness.records.egress import parse_rule
from harness.records.evidence import CheckResult
from harness.workspaces.clones import Clones, SetupFailure
from harness.workspaces.mirror import Identity

# Version managers put a shim on PATH, so ask each program where it really lives.
_ASK_FOR_ITS_HOME = {
    "python3": ["python3", "-I", "-c", "import sys; print(sys.base_prefix)"],
    "node": ["node", "-p", "path.resolve(process.execPath, '../..')"],
    "go": ["go", "env", "GOROOT"],
    "cargo": ["rustc", "--print", "sysroot"],
}


class Needs(NamedTuple):
    mounts: tuple[str, ...] = ()
    egress: tuple[str, ...] = ()


def mounts_for(projects: list[Project], config: RepoConfig, clones: Clones) -> tuple[str, ...]:
    """The person's own toolchains, where they are not the system's and not yet mounted."""
    commands = " ".join([config.setup, *(check.run for check in config.checks)])
    used = (p for p in projects if any(re.search(rf"\b{n}\b", commands) for n in p.programs))
    programs = dict.fromkeys(name for project in used for name in project.programs)
    found: list[Path] = []
    for home in (home for name in programs for home in _homes(name, clones.mirror.source)):
        shown = home.is_relative_to("/usr") and not home.is_relative_to("/usr/local")
        if not shown and not any(
            map(home.is_relative_to, [*map(Path, clones.policy.mounts), *found])
        ):
            found.append(home)
    return tuple(map(str, found))


def _homes(program: str, repository: str) -> Iterator[Path]:
    if not (on_path := shutil.which(program)):
        return
    real = Path(on_path).resolve()
    home = real
    if question := _ASK_FOR_ITS_HOME.get(program):
        with suppress(OSError, subprocess.SubprocessError):
            said = subprocess.check_output(question, cwd=repository, text=True, timeout=60)
            home = Path(said.strip())
    elif (venv := real.parent.parent / "pyvenv.cfg").exists():
        home = venv.parent
        yield (home / "bin/python").resolve().parent.parent
    elif "node_modules" in real.parts:
        modules = Path(*real.parts[: real.parts.index("node_modules")])
        home = modules.parent if modules.name == "lib" else modules / "node_modules"
    # These hold a person's keys and history as well as programs.
    yield real if home in (Path("/"), Path.home(), Path.home() / ".local") else home


def try_setup(
    clones: Clones, commit: str, config: RepoConfig, projects: list[Project]
) -> tuple[SetupFailure | None, Needs]:
    with clones.open(commit, "trial", Identity.of("nexus")) as clone:
        failure = clone.set_up(config)
    hosts = list(filter(_is_a_rule, failure.refused if failure else ()))
    for project in projects:
        if set(project.hosts) & set(hosts):
            hosts += project.hosts
    return failure, Needs(
        egress=tuple(h for h in dict.fromkeys(hosts) if h not in clones.policy.egress)
    )


def _is_a_rule(host: str) -> bool:
    """The name came from inside a sandbox, where anything can be asked for."""
    with suppress(ValueError):
        return not set(host) & set("*/") and bool(parse_rule(host))
    return False


def try_checks(clones: Clones, commit: str, config: RepoConfig) -> dict[str, CheckResult]:
    runner, tree = CheckRunner(clones, config, cache=None), clones.mirror.tree_of(commit)
    return {check.name: runner.run(check, tree, commit, "the base") for check in config.checks}
