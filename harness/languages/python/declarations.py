"""Collect the lists of packages that a Python project declares, in whichever of its files."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.languages.project import FileReader, get_table, list_strings, read_manifest
from harness.languages.python.tox import ToxEnvironment, read_sections, read_tox

MAX_REQUIREMENT_FILES = 20
_REQUIREMENT_FILE = re.compile(
    r"((tests?|testing|ci)/)?[\w.-]*requirements[\w.-]*\.txt|(requirements|reqs)/[\w.-]+\.txt"
)


@dataclass(frozen=True)
class Declarations:
    paths: Collection[str]
    read: FileReader

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return read_manifest(self.read, "pyproject.toml")

    @cached_property
    def tox(self) -> ToxEnvironment:
        return read_tox(self.read)

    @cached_property
    def _setup_cfg(self) -> dict[str, Any]:
        return read_sections(self.read("setup.cfg"))

    @cached_property
    def _setup_script(self) -> "_SetupScript":
        return _SetupScript(self.read("setup.py"))

    @property
    def is_package(self) -> bool:
        is_named = "name" in get_table(self._setup_cfg, "metadata") and bool(self.manifest)
        has_tables = "project" in self.manifest or "build-system" in self.manifest
        return "setup.py" in self.paths or has_tables or is_named

    @cached_property
    def extras(self) -> dict[str, list[str]]:
        configured = get_table(self._setup_cfg, "options.extras_require")
        flit = get_table(self.manifest, "tool", "flit", "metadata", "requires-extra")
        declared = flit | get_table(self.manifest, "project", "optional-dependencies")
        return _keep_plain_names(
            self._setup_script.read_extras()
            | {name: _split_lines(text) for name, text in configured.items()}
            | {name: list_strings(each) for name, each in declared.items()}
        )

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        declared = get_table(self.manifest, "dependency-groups")
        return _keep_plain_names({name: list_strings(each) for name, each in declared.items()})

    @cached_property
    def files(self) -> dict[str, list[str]]:
        """The lines of each requirements file."""
        paths = sorted(filter(_REQUIREMENT_FILE.fullmatch, self.paths))[:MAX_REQUIREMENT_FILES]
        return {path: _split_lines(self.read(path)) for path in paths}

    @cached_property
    def runtime(self) -> list[str]:
        """What installing the package brings."""
        return [
            *list_strings(get_table(self.manifest, "project").get("dependencies")),
            *_split_lines(get_table(self._setup_cfg, "options").get("install_requires", "")),
            *self._setup_script.read_list("install_requires"),
        ]

    @cached_property
    def tool_lists(self) -> dict[str, list[str]]:
        """The lists that pip does not read, by names such as `test`: Hatch's, PDM's and so on."""
        tools = get_table(self.manifest, "tool")
        pipfile = get_table(_read_pipfile(self.read), "dev-packages")
        found = {
            "tests_require": self._setup_script.read_list("tests_require")
            + _split_lines(get_table(self._setup_cfg, "options").get("tests_require", "")),
            "dev": _list_pipfile(pipfile)
            + list_strings(get_table(tools, "uv").get("dev-dependencies"))
            + list_strings(get_table(tools, "rye").get("dev-dependencies")),
        }
        for name, each in get_table(tools, "pdm", "dev-dependencies").items():
            found.setdefault(name, []).extend(list_strings(each))
        for name, table in get_table(tools, "hatch", "envs").items():
            for key in ("dependencies", "extra-dependencies"):
                own = list_strings(get_table(table).get(key))
                found.setdefault({"default": "dev"}.get(name, name), []).extend(own)
        return {name: each for name, each in found.items() if each}

    @property
    def pipfile_packages(self) -> list[str]:
        return _list_pipfile(get_table(_read_pipfile(self.read), "packages"))

    @cached_property
    def pytest_settings(self) -> dict[str, str]:
        """The settings in the first file that pytest would take them from."""
        own = get_table(self.manifest, "tool", "pytest")
        tables = (
            *(read_manifest(self.read, n).get("pytest") for n in ("pytest.toml", ".pytest.toml")),
            *(read_sections(self.read(n)).get("pytest") for n in ("pytest.ini", ".pytest.ini")),
            own.get("ini_options", own),
            read_sections(self.read("tox.ini")).get("pytest"),
            self._setup_cfg.get("tool:pytest"),
        )
        settings = get_table(next(filter(None, tables), None))
        return {key: " ".join(list_strings(value)) or str(value) for key, value in settings.items()}


def _keep_plain_names(lists: dict[str, list[str]]) -> dict[str, list[str]]:
    return {name: each for name, each in lists.items() if re.fullmatch(r"\w[\w.-]*", name)}


def _split_lines(text: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*|\\$", "", line).strip() for line in text.splitlines())
    return [line for line in lines if line]


def _read_pipfile(read: FileReader) -> dict[str, Any]:
    return read_manifest(read, "Pipfile")


def _list_pipfile(packages: dict[str, Any]) -> list[str]:
    """Leave out those that come from a folder or from git."""
    tables = {n: v if isinstance(v, dict) else {"version": v} for n, v in packages.items()}
    versions = {name: str(table["version"]) for name, table in tables.items() if "version" in table}
    return [name + ("" if version == "*" else version) for name, version in versions.items()]


class _SetupScript:
    """Reads setup.py without running it, through the variables that it assigns."""

    def __init__(self, source: str) -> None:
        self._values: dict[str, ast.expr] = {}
        self._arguments: dict[str, ast.expr] = {}
        self._items: list[tuple[str, ast.expr, ast.expr]] = []  # of `name[key] = value`
        try:
            with warnings.catch_warnings(action="ignore"):
                nodes = list(ast.walk(ast.parse(source)))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            nodes = []
        for node in nodes:
            match node:
                case ast.Assign([ast.Name(name)], value):
                    self._values.setdefault(name, value)
                case ast.Assign([ast.Subscript(ast.Name(name), key)], value):
                    self._items.append((name, key, value))
                case ast.keyword(str(name), value):
                    self._arguments[name] = value
                case ast.Dict():  # as in `setup(**arguments)`
                    self._arguments = dict(_list_pairs(node)) | self._arguments

    def read_list(self, argument: str) -> list[str]:
        return self._list_strings(self._arguments.get(argument))

    def read_extras(self) -> dict[str, list[str]]:
        given = self._arguments.get("extras_require")
        variable = given.id if isinstance(given, ast.Name) else ""
        later = [(key, value) for name, key, value in self._items if name == variable]
        added = ast.Dict([key for key, _ in later], [value for _, value in later])
        pairs = (*_list_pairs(self._values.get(variable, given)), *_list_pairs(added))
        return {name: self._list_strings(value) for name, value in pairs}

    def _list_strings(self, start: ast.expr | None) -> list[str]:
        found, pending, seen = list[str](), [start], set[str]()
        for node in pending:  # it grows
            match node:
                case ast.Constant(str(text)):
                    found += _split_lines(text)
                case ast.List(items) | ast.Tuple(items):
                    pending += items
                case ast.BinOp(left, ast.Add(), right):
                    pending += [left, right]
                case ast.Starred(value):
                    pending.append(value)
                case ast.Name(name) if name not in seen:
                    seen.add(name)
                    pending.append(self._values.get(name))
        return found


def _list_pairs(node: ast.expr | None) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            yield from ((str(k.value), v) for k, v in pairs if isinstance(k, ast.Constant))
        case ast.Call(ast.Name("dict"), _, keywords):
            yield from ((each.arg, each.value) for each in keywords if each.arg)
