"""The named tasks of package.json, composer.json, a Makefile and a justfile."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from harness.languages.php.scripts import read_scripts
from harness.languages.project import get_table, read_manifest
from nexus.onboarding.gates.records import RepositoryFiles
from nexus.onboarding.gates.tools import find_tool

_ASSIGNMENT = re.compile(r"(?m)^(?:export +)?([\w-]+)[ \t]*(\?|:{0,2})=[ \t]*(.*)")
_MAKE_RULE = re.compile(r"(?m)^([\w./% -]+?) *::?(?![:=])([^\n=]*)\n((?:\t.*\n|#.*\n|[ ]*\n)*)")
_MAKE_VARIABLE = re.compile(r"(?<!\$)\$[({]([\w-]+)[)}]")
_JUST_RECIPE = re.compile(r"(?m)^@?([\w-]++)([^:\n]*):(?!=)(.*)\n((?:[ \t]+.*\n|\n)*)")
_JUST_VARIABLE = re.compile(r"\{\{ *([\w-]+) *\}\}")
_MAX_NESTING = 5  # of variables in variables
_MAX_CHARACTERS = 20_000  # of a line, once they are filled in


class Task(NamedTuple):
    path: str
    steps: tuple[str, ...]  # each runs in a shell of its own
    requirements: tuple[str, ...] = ()


def read_npm_scripts(files: RepositoryFiles, cwd: str) -> dict[str, Task]:
    path = posixpath.normpath(f"{cwd}/package.json")
    scripts = get_table(read_manifest(files.read, path), "scripts")
    texts = {name: text for name, text in scripts.items() if isinstance(text, str)}
    return {
        name: Task(path, tuple(texts[n] for n in (f"pre{name}", name, f"post{name}") if n in texts))
        for name in texts
    }


def read_composer_scripts(files: RepositoryFiles, cwd: str) -> dict[str, Task]:
    path = posixpath.normpath(f"{cwd}/composer.json")
    scripts = read_scripts(files.read, path)
    return {name: Task(path, tuple(map(_from_composer, steps))) for name, steps in scripts.items()}


def _from_composer(step: str) -> str:
    """Composer has its packages' programs on the PATH, and `@` starts PHP or another script."""
    step = re.sub(r"^@(?!php |composer )", "composer ", step).removeprefix("@")
    known = find_tool(step.split() or [""])
    return f"vendor/bin/{step}" if known and known[0].origin == "project" else step


def read_make_targets(files: RepositoryFiles, cwd: str) -> dict[str, Task]:
    names = ("GNUmakefile", "makefile", "Makefile")
    path = files.find(*(posixpath.normpath(f"{cwd}/{name}") for name in names))
    text = re.sub(r"\\\n\s*", " ", files.read(path).replace("\r\n", "\n")) + "\n"
    variables = {"MAKE": "make", "CURDIR": "."} | _read_variables(text)
    tasks: dict[str, Task] = {}
    for targets, needs, recipe in _MAKE_RULE.findall(text):
        lines = (line for line in recipe.splitlines() if line.startswith("\t"))
        steps = [f"make {needs.partition('#')[0]}", *map(_to_shell, lines)]
        filled = (_fill_in(step, _MAKE_VARIABLE, variables).replace("$$", "$") for step in steps)
        task = Task(path, tuple(step for step in filled if step.strip() != "make"))
        tasks |= dict.fromkeys(targets.split(), task) if task.steps else {}
    return tasks


def read_just_recipes(files: RepositoryFiles, cwd: str) -> dict[str, Task]:
    names = ("justfile", "Justfile", ".justfile")
    path = files.find(*(posixpath.normpath(f"{cwd}/{name}") for name in names))
    text = re.sub(r"\\\n\s*", " ", files.read(path).replace("\r\n", "\n")) + "\n"
    variables = {
        name: value[1:-1]
        for name, value in _read_variables(text).items()
        if re.fullmatch(r"""'[^']*'|"[^"]*\"""", value)
    }
    tasks = {}
    for name, parameters, needs, body in _JUST_RECIPE.findall(text):
        known = variables | dict(_read_defaults(parameters))
        steps = [f"just {need}" for need in re.findall(r"[\w-]+", needs.partition("#")[0])]
        steps += [body] if body.lstrip().startswith("#!") else map(_to_shell, body.splitlines())
        filled = (_fill_in(step, _JUST_VARIABLE, known) for step in steps if step.strip())
        tasks[name] = Task(path, tuple(re.sub(r"\{\{.*?\}\}", "${UNKNOWN}", x) for x in filled))
    return tasks


def _read_defaults(parameters: str) -> Iterator[tuple[str, str]]:
    for star, name, value in re.findall(r"""(\*?)([\w-]+)(?:=("[^"]*"|'[^']*'))?""", parameters):
        if star or value:
            yield name, value[1:-1]


def _read_variables(text: str) -> dict[str, str]:
    variables: dict[str, str] = {}
    for name, operator, value in _ASSIGNMENT.findall(text):
        if operator != "?" or name not in variables:
            variables[name] = value.partition(" #")[0].strip()
    return variables


def _to_shell(line: str) -> str:
    """In a recipe, `@` hides a line and `-` ignores its failure."""
    command = line.lstrip("@+- \t")
    return f"{command} || true" if "-" in line.removesuffix(command) else command


def _fill_in(text: str, variable: re.Pattern[str], values: Mapping[str, str]) -> str:
    for _ in range(_MAX_NESTING):
        if len(text) <= _MAX_CHARACTERS:
            text = variable.sub(lambda found: values.get(found[1], found[0])[:1000], text)
    return text
