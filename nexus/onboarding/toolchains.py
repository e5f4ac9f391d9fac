"""Find the programs that a configuration calls, and what a sandbox must be shown to run them."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.base.errors import InputError
from harness.config.parsing import parse_toml, read_text
from harness.config.repo_config import RepoConfig
from harness.languages.catalog import TOOLCHAINS
from harness.languages.project import DetectedProject
from harness.sandbox.programs import has_program
from harness.sandbox.providers.bubblewrap_sandbox import is_always_shown
from harness.workspaces.clones import WorkspaceCloneFactory

_VERSION_FILES = (
    *("rust-toolchain", "rust-toolchain.toml", ".tool-versions", ".*-version"),
    *("*mise*.toml", "*mise/config.toml", ".config/mise*.toml", ".config/mise/*.toml"),
)


def required_programs(projects: list[DetectedProject], config: RepoConfig) -> tuple[str, ...]:
    """The toolchains that the commands call by name, and those on which these depend."""
    commands = " ".join([config.setup, *(check.run for check in config.checks)])
    words = set(re.findall(r"[\w./~-]+", commands))
    words -= {program for p in projects if p.setup in config.setup for program in p.installs}
    # A wrapper such as `mvnw` names none of the programs that it starts.
    used = (p.programs for p in projects if words & set(p.programs) or p.check.run in commands)
    named = (
        (toolchain.program, word)
        for toolchain in TOOLCHAINS.values()
        for word in (toolchain.program, *toolchain.dependents)
        if word in words
    )
    return tuple(dict.fromkeys(name for programs in (*used, *named) for name in programs))


def missing_mounts(programs: Iterable[str], clones: WorkspaceCloneFactory) -> tuple[str, ...]:
    """Return the user's toolchains that are neither the system's nor mounted yet."""
    if clones.policy.provider != "bubblewrap":
        return ()  # the image has its own
    mounts = [Path(mount) for mount in clones.policy.mounts]
    for program in programs:
        if not has_program(mounts, program) and (on_path := shutil.which(program)):
            homes = _install_paths(program, Path(on_path), clones.mirror.source)
            mounts += [home for home in homes if not _is_system_path(home) and home not in mounts]
        mounts += [path for path in _find_system_paths(program) if path not in mounts]
    return tuple(map(str, mounts[len(clones.policy.mounts) :]))


def _find_system_paths(program: str) -> list[Path]:
    patterns = TOOLCHAINS[program].system_paths if program in TOOLCHAINS else ()
    found = (path for pattern in patterns for path in Path("/").glob(pattern.lstrip("/")))
    return sorted(path for path in found if path.exists() and not is_always_shown(path))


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
        files = (file for name in _VERSION_FILES for file in Path(folder).glob(name))
        folder = "/" if any(map(_may_name_a_program, files)) else folder
        done = subprocess.run(query, cwd=folder, capture_output=True, text=True, timeout=60)
        if done.returncode == 0 and done.stdout.startswith("/"):
            return Path(done.stdout.strip())
    return None


def _may_name_a_program(version_file: Path) -> bool:
    """rustup, asdf and their like take a path for a version, and run what the repository has."""
    try:
        text = read_text(version_file)
    except InputError:
        return True
    try:
        text = str(parse_toml(text, ""))  # without its comments and escapes
    except InputError:
        text = re.sub(r"(?m)^#.*", "", text)
    return "/" in text or "path:" in text
