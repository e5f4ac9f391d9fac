"""Work out what `setup` must install for a tool, and how a check then calls it."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harness.languages.javascript.managers import PackageManager, choose_manager
from harness.languages.project import get_table, read_manifest
from nexus.onboarding.gates.pre_commit import read_hooks
from nexus.onboarding.gates.records import InstallStep, RepositoryFiles, Script
from nexus.onboarding.gates.requirements import (
    PackageList,
    expand_files,
    get_name,
    is_pinned,
    list_declared,
    read_locked_versions,
)
from nexus.onboarding.gates.tools import Tool

# Tools get a folder of their own, so that their dependencies cannot change what the tests import.
_FOLDER = "~/linters"
_PIP = "pip install --quiet --disable-pip-version-check"
_NPM = f"npm install --prefix {_FOLDER} --no-audit --no-fund"
_INSTALLS_NODE_MODULES = re.compile(r"\bnpm (ci|install)(?! --prefix| -g)|\b(pnpm|yarn|bun)\b")
_NODE_LOCK_FILES = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock")
_NPM_PACKAGE = re.compile(r"(@[\w.-]+/)?\w[\w.-]*(@[\w.^~<>=*-]+)?")  # and no option or address
_STUBS = re.compile(r"^types-|-stubs$")
_UNPINNED = "the repository pins no version"


class ToolInstallation(NamedTuple):
    call: str  # the words that start it
    steps: tuple[InstallStep, ...] = ()
    programs: tuple[str, ...] = ()
    remark: str = ""
    is_the_projects: bool = False  # it is one of the packages of package.json


def extend_setup(setup: str, steps: Iterable[InstallStep]) -> str:
    """Add the steps that `setup` lacks. A package is installed once, as it was first asked for."""
    merged: dict[str, dict[str, str]] = {}
    for step in steps:
        for package in step.packages or [""]:
            merged.setdefault(step.command, {}).setdefault(get_name(package), package)
    commands = [
        f"{command} {shlex.join(filter(None, packages.values()))}".strip()
        for command, packages in merged.items()
    ]
    added = [c for c in commands if not re.search(rf"(^|&& ){re.escape(c)}($| &&)", setup)]
    if added and re.search(r"[\n#;|]|\bcd |&\s*$", setup.strip()):
        setup = f"(\n{setup.strip()}\n)"  # so that it ends where it began, and its status counts
    return " && ".join(filter(None, [setup.strip(), *added])) if added else setup


@dataclass(frozen=True)
class ToolInstaller:
    files: RepositoryFiles
    setup: str  # as it is without any gate

    def plan(self, tool: Tool, script: Script, cwd: str) -> ToolInstallation:
        if tool.origin == "pypi":
            return self._plan_python(tool, script)
        if tool.origin == "npm":
            return self._plan_node(tool, script, cwd)
        return ToolInstallation(tool.program, programs=(tool.program,))

    def plan_own_command(self, script: Script, cwd: str) -> ToolInstallation:
        """Prepare for a task's command that is no known tool. `call` goes before that command."""
        if self._read_node_packages(cwd) and script.runner == "npm":
            path = 'PATH="$PWD/node_modules/.bin:$PATH"'
            return ToolInstallation(path, self._install_node_modules(cwd), ("node",))
        if packages := expand_files(script.requirements, self.files):
            steps = self._install_apart(tuple(packages))
            return ToolInstallation('PATH="$HOME/linters/bin:$PATH"', steps, ("python3",))
        return ToolInstallation("")

    def _plan_node(self, tool: Tool, script: Script, cwd: str) -> ToolInstallation:
        asked = [r for r in script.requirements if script.is_isolated or "@" in r]
        asked = list(filter(_NPM_PACKAGE.fullmatch, asked))
        is_asked = any(get_name(each) == get_name(tool.package_name) for each in asked)
        homes = (f for f in (cwd, ".") if tool.package_name in self._read_node_packages(f))
        # A script's tool that is not listed comes with one of the packages that are.
        if not is_asked and (home := next(homes, cwd if script.runner == "npm" else "")):
            manager, steps = self.choose_manager(home), self._install_node_modules(home)
            call = posixpath.relpath(f"/{home}/node_modules/.bin/{tool.program}", f"/{cwd}")
            call = manager.render_script(tool.program) if manager.is_berry else call
            return ToolInstallation(call, steps, manager.programs, is_the_projects=True)
        packages = tuple(asked if is_asked else [tool.package_name])
        call, remark = f"{_FOLDER}/node_modules/.bin/{tool.program}", "" if is_asked else _UNPINNED
        return ToolInstallation(call, (InstallStep(_NPM, packages),), ("node", "npm"), remark)

    def _read_node_packages(self, folder: str) -> set[str]:
        manifest = read_manifest(self.files.read, posixpath.normpath(f"{folder}/package.json"))
        return {*get_table(manifest, "dependencies"), *get_table(manifest, "devDependencies")}

    def choose_manager(self, folder: str) -> PackageManager:
        root = self._find_node_root(folder)

        def read(name: str) -> str:
            return self.files.read(posixpath.normpath(f"{root}/{name}"))

        locks = [name for name in _NODE_LOCK_FILES if read(name)]
        return choose_manager(read_manifest(read, "package.json"), locks, read)

    def _find_node_root(self, folder: str) -> str:
        """A folder with no lock file of its own is taken for a part of the root's workspace."""
        has_lock = self.files.find(*(f"{folder}/{name}" for name in _NODE_LOCK_FILES))
        return folder if has_lock or "package.json" not in self.files.paths else "."

    def _install_node_modules(self, folder: str) -> tuple[InstallStep, ...]:
        root, command = self._find_node_root(folder), self.choose_manager(folder).setup
        is_installed = _INSTALLS_NODE_MODULES.search(self.setup) and (
            root == "." or root in self.setup
        )
        if is_installed or not command:
            return ()
        return (InstallStep(command if root == "." else f"(cd {shlex.quote(root)} && {command})"),)

    def _plan_python(self, tool: Tool, script: Script) -> ToolInstallation:
        name, own = get_name(tool.package_name), expand_files(script.requirements, self.files)
        lists = [PackageList(own), *([] if script.is_isolated else self._declared)]
        holders = [each for each in lists if name in map(get_name, each.requirements)]
        is_own_pinned = any(get_name(each) == name and is_pinned(each) for each in own)
        option = next((each.option for each in holders if each.option), "")
        if "uv sync" in self.setup and option and name in self._locked and not is_own_pinned:
            uv = self._spell("uv")
            step = InstallStep(f"{uv} sync --frozen --inexact {option}")
            call = f"{uv} run --no-sync {tool.program}"
            return ToolInstallation(call, (step,), ("uv",) if uv == "uv" else ())

        pins = [*own, *self._list_locked(name), *(r for each in holders for r in each.requirements)]
        pins += self._hook_requirements
        package = next((r for r in pins if get_name(r) == name and is_pinned(r)), name)
        # What was installed for this command alone is all needed. Of a longer list, only add-ons.
        takes_all = script.is_isolated or (tool.imports_the_project and script.task)
        beside = [*(own if takes_all else ()), *self._list_add_ons(tool, holders[:1] or lists[:1])]
        others = (self._list_locked(get_name(r)) or [r] for r in beside if get_name(r) != name)
        packages = tuple(dict.fromkeys([package, *(each[0] for each in others)]))
        remark = "" if is_pinned(package) else _UNPINNED
        shared = self._find_environment(tool)
        if tool.imports_the_project and not script.is_isolated and shared:
            install, prefix = shared
            steps = (InstallStep(install, packages),)
            return ToolInstallation(f"{prefix}{tool.program}", steps, remark=remark)
        call = f"{_FOLDER}/bin/{tool.program}"
        return ToolInstallation(call, self._install_apart(packages), ("python3",), remark)

    def _spell(self, manager: str) -> str:
        """Name a package manager as `setup` does, which may have installed it itself."""
        found = re.search(rf"[~\w./-]+/{manager}(?= )", self.setup)
        return found[0] if found else manager

    def _list_add_ons(self, tool: Tool, lists: list[PackageList]) -> list[str]:
        def is_add_on(name: str) -> bool:
            is_a_stub = tool.kind == "type checker" and bool(_STUBS.search(name))
            names_it = tool.program in name.split("-") and not name.startswith("pytest-")
            return is_a_stub or names_it or (tool.program, name) == ("flake8", "pep8-naming")

        return [r for each in lists for r in each.requirements if is_add_on(get_name(r))]

    def _install_apart(self, packages: tuple[str, ...]) -> tuple[InstallStep, ...]:
        if "uv sync" in self.setup:
            uv = self._spell("uv")
            create = InstallStep(f"{uv} venv --quiet --allow-existing {_FOLDER}")
            return create, InstallStep(f"{uv} pip install --quiet --python {_FOLDER}", packages)
        create = InstallStep(f"python3 -m venv {_FOLDER}")
        return create, InstallStep(f"{_FOLDER}/bin/{_PIP}", packages)

    def _find_environment(self, tool: Tool) -> tuple[str, str] | None:
        """How to install into the project's own environment, and what goes before the tool."""
        uv, poetry = self._spell("uv"), self._spell("poetry")
        if "uv sync" in self.setup:
            return f"{uv} pip install --quiet", f"{uv} run --no-sync "
        if "poetry install" in self.setup:
            return f"{poetry} run {_PIP}", f"{poetry} run "
        if not (found := re.search(r"-m venv ([\w~./-]+)", self.setup)):
            return None
        venv = re.sub("^~", "$HOME", found[1])
        activate = f"env VIRTUAL_ENV={venv} PATH={venv}/bin:$PATH "
        return f"{found[1]}/bin/{_PIP}", activate if tool.is_native else f"{found[1]}/bin/"

    def _list_locked(self, name: str) -> list[str]:
        return [f"{name}=={self._locked[name]}"] if self._locked.get(name) else []

    @cached_property
    def _locked(self) -> dict[str, str]:
        return read_locked_versions(self.files)

    @cached_property
    def _declared(self) -> list[PackageList]:
        return list(list_declared(self.files))

    @cached_property
    def _hook_requirements(self) -> list[str]:
        hooks = (hook for hook in read_hooks(self.files) if isinstance(hook, Script))
        return expand_files((r for hook in hooks for r in hook.requirements), self.files)
