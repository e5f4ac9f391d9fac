"""The tasks of tox, nox and Poe the Poet. A noxfile is parsed, and never run."""

import ast
import re
import shlex
from collections.abc import Iterator
from typing import Any

from harness.languages.project import get_table, list_strings, read_manifest
from harness.languages.python.declarations import Declarations
from nexus.onboarding.documents import get_list, parse_ini
from nexus.onboarding.gates.records import RepositoryFiles
from nexus.onboarding.gates.requirements import join_options, list_members
from nexus.onboarding.gates.tasks import Task

_NOXFILE = "noxfile.py"
_UNKNOWN = "${UNKNOWN}"
_TOX_LISTS = ("deps", "dependency_groups", "extras")
_SUBSTITUTIONS = (
    (r"\{posargs(?::([^{}]*))?\}", r"\1"),
    (r"\{(toxinidir|tox_root)\}", "."),
    (r"\{env_?python\}", "python"),
    (r"\{env_?bin_?dir\}/", ""),
    (r"\{/\}", "/"),
    (r"(?<!\$)\{[^{}]*\}", _UNKNOWN),
)
_FOR_FACTORS = re.compile(r"([\w,-]+): +(.*)")


def read_tox_environments(files: RepositoryFiles, cwd: str) -> dict[str, Task]:
    if cwd != ".":
        return {}
    declared = Declarations(files.paths, files.read)
    if tasks := _read_tox_ini(files, declared):
        return tasks
    path = files.find("tox.toml") or "pyproject.toml"
    document = read_manifest(files.read, path)
    tox = document if path == "tox.toml" else get_table(document, "tool", "tox")
    for name in get_table(tox, "env"):
        own = get_table(tox, "env", name)
        commands = (c for c in get_list(own.get("commands")) if isinstance(c, list))
        steps = (" ".join(word for part in c for word in _render_part(part)) for c in commands)
        deps, groups, extras = (list_strings(own.get(key)) for key in _TOX_LISTS)
        tasks[name] = Task(path, tuple(steps), (*deps, *list_members(declared, groups, extras)))
    return tasks


def _render_part(part: object) -> list[str]:
    if isinstance(part, str):
        return [
            word if _UNKNOWN in word else shlex.quote(word) for word in [_substitute(part)] if word
        ]
    if get_table(part).get("replace") != "posargs":
        return [_UNKNOWN]
    return [shlex.quote(word) for word in list_strings(get_table(part).get("default"))]


def _read_tox_ini(files: RepositoryFiles, declared: Declarations) -> dict[str, Task]:
    sections = parse_ini(files.read("tox.ini"))

    def read_lines(section: str, key: str) -> list[str]:
        text = sections.get(section, {}).get(key, "").replace("\\\n", " ")
        text = re.sub(
            r"\{\[([^\]]+)\](\w+)\}", lambda ref: sections.get(ref[1], {}).get(ref[2], ""), text
        )
        return [_substitute(line.strip()) for line in text.splitlines() if line.strip()]

    def read_task(section: str, name: str) -> Task:
        commands = _select(read_lines(section, "commands"), name)
        steps = (f"{c[1:]} || true" if c.startswith("-") else c for c in commands)
        deps, groups, extras = (
            _select(read_lines(section, key), name) or _select(read_lines("testenv", key), name)
            for key in _TOX_LISTS
        )
        return Task("tox.ini", tuple(steps), (*deps, *list_members(declared, groups, extras)))

    conditions = filter(None, map(_FOR_FACTORS.fullmatch, read_lines("testenv", "commands")))
    places = {factor: "testenv" for found in conditions for factor in found[1].split(",")}
    places |= {s.removeprefix("testenv:"): s for s in sections if s.startswith("testenv:")}
    # `py{311,312}-mypy` stands for several environments, of which one will do.
    names = {re.sub(r"\{([^,}]*)[^}]*\}", r"\1", name): place for name, place in places.items()}
    return {name: read_task(section, name) for name, section in names.items()}


def _select(lines: list[str], name: str) -> list[str]:
    """Keep the lines that are for every environment, and those marked as for this one."""
    marked = ((line, _FOR_FACTORS.fullmatch(line)) for line in lines)
    return [m[2] if m else line for line, m in marked if not m or name in m[1].split(",")]


def _substitute(text: str) -> str:
    for pattern, replacement in _SUBSTITUTIONS:
        text = re.sub(pattern, replacement, text)
    return text


def read_poe_tasks(files: RepositoryFiles, cwd: str) -> dict[str, Task]:
    manifest = read_manifest(files.read, "pyproject.toml") if cwd == "." else {}
    tasks = get_table(manifest, "tool", "poe", "tasks")
    return {name: Task("pyproject.toml", tuple(_list_poe_steps(tasks[name]))) for name in tasks}


def _list_poe_steps(task: object) -> Iterator[str]:
    """A text is a command, but in a sequence it names another task."""
    if isinstance(task, str):
        yield task
    table = get_table(task)
    yield from list_strings([table.get("cmd"), table.get("shell")])
    for item in (
        task if isinstance(task, list) else get_list(table.get("sequence", table.get("ref")))
    ):
        yield from [f"poe {item}"] if isinstance(item, str) else _list_poe_steps(item)


def read_nox_sessions(files: RepositoryFiles, cwd: str) -> dict[str, Task]:
    try:
        module = ast.parse(files.read(_NOXFILE) if cwd == "." else "")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    constants, tasks = _read_constants(module.body, {}), {}
    for function in (node for node in module.body if isinstance(node, ast.FunctionDef)):
        if not (decorators := [d for d in function.decorator_list if "session" in ast.dump(d)]):
            continue
        known = _read_constants(function.body, constants)
        options = getattr(decorators[0], "keywords", [])
        names = (_evaluate(option.value, known) for option in options if option.arg == "name")
        steps = (
            " ".join(word if word == _UNKNOWN else shlex.quote(word) for word in words)
            for words in _list_calls(function, "run", known)
        )
        installed = (r for c in _list_calls(function, "install", known) for r in join_options(c))
        name = "".join(next(names, [function.name]))
        tasks[name] = Task(_NOXFILE, tuple(steps), tuple(installed))
    return tasks


def _read_constants(body: list[ast.stmt], outer: dict[str, list[str]]) -> dict[str, list[str]]:
    known = dict(outer)
    for node in body:
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            known[target.id] = _evaluate(node.value, known)[:100]
    return known


def _list_calls(function: ast.AST, method: str, known: dict[str, Any]) -> Iterator[list[str]]:
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == method:
            yield [word for argument in node.args for word in _evaluate(argument, known)]


def _evaluate(node: ast.expr, known: dict[str, list[str]]) -> list[str]:
    """Work out the words that an expression stands for, when nox is given no arguments."""
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.Name(name):
            return known.get(name, [_UNKNOWN])
        case ast.Starred(value):
            return _evaluate(value, known)
        case ast.List(items) | ast.Tuple(items):
            return [word for item in items for word in _evaluate(item, known)]
        case ast.Attribute(attr="posargs"):
            return []
        case ast.BoolOp(ast.Or(), values):
            return next(filter(None, (_evaluate(value, known) for value in values)), [])
    return [_UNKNOWN]
