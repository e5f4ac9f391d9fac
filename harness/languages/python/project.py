"""Detect a Python project: its package manager, its test runner, and what the tests need."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.config.repo_config import Check
from harness.languages.project import DetectedProject, FileReader, get_table
from harness.languages.python import django
from harness.languages.python.declarations import Declarations
from harness.languages.python.requirements import (
    ChosenRequirements,
    choose_least,
    choose_requirements,
    get_package_name,
    list_plugins,
    pick_test_lists,
)
from harness.languages.python.suite import Suite

_PYPI = ("pypi.org", "files.pythonhosted.org")
# Otherwise one file that does not import yet keeps every other test from running.
_PYTEST = "-m pytest --continue-on-collection-errors --junitxml={report}"
# pip would ask PyPI about itself even where the project names an index of its own.
_PIP_INSTALL = "pip install --quiet --disable-pip-version-check"
# As under `uv run`, a test may start `python` or the project's own command by its name.
_VENV_PYTHON = "PATH=~/venv/bin:$PATH ~/venv/bin/python"
_SETS_UP_DJANGO = re.compile(r"DJANGO_SETTINGS_MODULE|--ds\b|settings\.configure\(")


class _Environment(NamedTuple):
    manager: str
    setup: str
    python: str
    programs: tuple[str, ...] = ()


def detect_project(paths: Collection[str], read: FileReader) -> DetectedProject | None:
    declared, suite = Declarations(paths, read), Suite(paths, read)
    if not suite.files and "pytest" not in read("pyproject.toml"):
        return None
    needs, plugins = choose_requirements(declared, suite), list_plugins(declared, suite)
    known = {*needs.names, *plugins, *_list_locked(declared)}
    uses_plugin = "pytest-django" in known
    if start := None if uses_plugin else django.find_django_start(declared, suite):
        tools = [*([django.XMLRUNNER] if start.has_report else []), *{"django"} - known]
    else:
        tools = ["pytest", *sorted({*plugins, *known & {"pytest-django"}})]

    def describe(environment: _Environment) -> DetectedProject:
        manager, setup, python, programs = environment
        if start:
            name, check = "Django", start.build_check(python)
        else:
            variables = _list_variables(declared, suite, uses_django=uses_plugin)
            options = suite.list_pytest_options(declared.pytest_settings)
            run = " ".join([*variables, python, _PYTEST, *options])
            name, check = "pytest", Check(name="pytest", run=run, report="junit")
        return DetectedProject(f"{name} ({manager})", setup, check, ("python3", *programs), _PYPI)

    project = describe(environment := _choose_environment(declared, needs, tools))
    if environment.programs:
        way = f"with the latest {environment.manager}, from PyPI"
        return replace(project, fallback=describe(_install_manager(environment)), fallback_way=way)
    least = describe(_use_pip(declared, choose_least(declared, suite), tools))
    if declared.is_package and least != project:
        way = "with only the packages that the project needs and the tests import"
        return replace(project, fallback=least, fallback_way=way)
    return project


def _install_manager(environment: _Environment) -> _Environment:
    """Install uv or Poetry in `setup`, for a host that lacks it. The lock file still holds."""
    [program] = environment.programs
    setup, python = (
        re.sub(rf"(^|&& ){program} ", rf"\1~/manager/bin/{program} ", text)
        for text in (environment.setup, environment.python)
    )
    install = f"python3 -m venv ~/manager && ~/manager/bin/{_PIP_INSTALL} {program}"
    return _Environment(environment.manager, f"{install} && {setup}", python)


def _list_variables(declared: Declarations, suite: Suite, *, uses_django: bool) -> list[str]:
    settings, variables = declared.pytest_settings, []
    has_source_folder = any(re.fullmatch(r"src/.*\.py", path) for path in declared.paths)
    if has_source_folder and not (declared.is_package or "pythonpath" in settings):
        variables.append("PYTHONPATH=src")
    is_configured = _SETS_UP_DJANGO.search(f"{settings}{suite.text}")
    if uses_django and not is_configured and (module := django.find_settings_module(declared)):
        variables.append(f"DJANGO_SETTINGS_MODULE={module}")
    return variables


def _list_locked(declared: Declarations) -> set[str]:
    locks = declared.read("uv.lock") + declared.read("poetry.lock")
    poetry = get_table(declared.manifest, "tool", "poetry")
    tables = [poetry, *map(get_table, get_table(poetry, "group").values())]
    keys = ("dependencies", "dev-dependencies")
    named = [name for table in tables for key in keys for name in get_table(table, key)]
    return set(map(get_package_name, [*re.findall(r'(?m)^name = "(.*)"', locks), *named]))


def _choose_environment(
    declared: Declarations, needs: ChosenRequirements, tools: Sequence[str]
) -> _Environment:
    """`tools` are the packages that the check's command needs."""
    poetry = get_table(declared.manifest, "tool", "poetry")
    is_uv = "uv.lock" in declared.paths
    if not (is_uv or poetry or "poetry.lock" in declared.paths):
        return _use_pip(declared, needs, tools)
    # A lock file has one version of everything, so more of its lists can be taken with no conflict.
    guessed = set(map(get_package_name, needs.packages))
    extras = {*needs.extras, *pick_test_lists(declared.extras)[:1]}
    for name, lines in declared.extras.items():
        if lines and guessed.issuperset(map(get_package_name, lines)):
            extras.add(name)
    groups = list(dict.fromkeys([*pick_test_lists(declared.groups), *needs.groups]))
    chosen = [*(declared.extras[n] for n in extras), *(declared.groups[n] for n in groups)]
    known = _list_locked(declared) | {get_package_name(line) for each in chosen for line in each}
    lacking = shlex.join(name for name in tools if name not in known)
    if is_uv:
        options = [*(f"--extra {n}" for n in sorted(extras)), *(f"--group {n}" for n in groups)]
        if get_table(declared.manifest, "tool", "uv", "workspace"):
            options.append("--all-packages")
        setup = " ".join(["uv sync --frozen", *options])
        setup += f" && uv pip install {lacking}" if lacking else ""
        return _Environment("uv", setup, "uv run --no-sync python", ("uv",))
    groups = list(dict.fromkeys([*pick_test_lists(get_table(poetry, "group")), *groups]))
    extras.update(pick_test_lists(get_table(poetry, "extras"))[:1])
    options = [*(f"--extras {n}" for n in sorted(extras)), *(f"--with {n}" for n in groups)]
    setup = " ".join(["poetry install --no-interaction", *options])
    setup += f" && poetry run pip install {lacking}" if lacking else ""
    return _Environment("Poetry", setup, "poetry run python", ("poetry",))


def _use_pip(
    declared: Declarations, needs: ChosenRequirements, tools: Sequence[str]
) -> _Environment:
    lacking = [name for name in tools if name == "pytest" or name not in needs.names]
    words = list(dict.fromkeys([*lacking, *needs.packages]))
    # Beside one package with a hash, pip refuses any that has none.
    hashed = [path for path in needs.files if "--hash=" in declared.read(path)]
    words += [word for path in needs.files if path not in hashed for word in ("-r", path)]
    if declared.is_package:
        words += ["-e", f".[{','.join(needs.extras)}]" if needs.extras else "."]
    words += [word for name in needs.groups for word in ("--group", name)]
    installs = [["pip>=25.1"] if needs.groups else [], *(["-r", path] for path in hashed), words]
    commands = (f"~/venv/bin/{_PIP_INSTALL} {shlex.join(each)}" for each in installs if each)
    setup = " && ".join(["python3 -m venv ~/venv", *commands])
    return _Environment("pip", setup, _VENV_PYTHON)
