"""Follow a script through the tasks and shell scripts that it starts, down to simple commands."""

import fnmatch
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nexus.onboarding.gates.launchers import strip_launchers
from nexus.onboarding.gates.python_tasks import (
    read_nox_sessions,
    read_poe_tasks,
    read_tox_environments,
)
from nexus.onboarding.gates.records import RepositoryFiles, Script
from nexus.onboarding.gates.shell import SimpleCommand, split_commands, unquote
from nexus.onboarding.gates.tasks import (
    Task,
    read_composer_scripts,
    read_just_recipes,
    read_make_targets,
    read_npm_scripts,
)
from nexus.onboarding.gates.workflows import MAY_FAIL

TASK_READERS: dict[str, Callable[[RepositoryFiles, str], dict[str, Task]]] = {
    "npm": read_npm_scripts,
    "composer": read_composer_scripts,
    "make": read_make_targets,
    "just": read_just_recipes,
    "tox": read_tox_environments,
    "nox": read_nox_sessions,
    "poe": read_poe_tasks,
}
MAX_COMMANDS = 5000  # in all of a repository's scripts
_MAX_DEPTH = 8
_NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_RUNS_NPM_SCRIPTS = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")
_IN_OTHER_PACKAGES = re.compile(r"-r|--recursive|-F|--filter.*|-w|-ws|--workspaces?(=.*)?|--prefix")
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|da|z)?sh\b")


class FoundCommand(NamedTuple):
    command: SimpleCommand  # without its launchers
    written: SimpleCommand
    script: Script  # in which it stands


class _TaskCall(NamedTuple):
    runner: str
    names: list[str]
    cwd: str
    arguments: tuple[str, ...] = ()


@dataclass
class ScriptExpander:
    files: RepositoryFiles
    _tasks: dict[tuple[str, str], dict[str, Task]] = field(default_factory=dict)
    _seen: int = 0

    def get_tasks(self, runner: str, cwd: str = ".") -> dict[str, Task]:
        if (runner, cwd) not in self._tasks:
            self._tasks[runner, cwd] = TASK_READERS[runner](self.files, cwd)
        return self._tasks[runner, cwd]

    def expand(self, script: Script, depth: int = 0) -> Iterator[FoundCommand]:
        if depth >= _MAX_DEPTH or self._seen > MAX_COMMANDS:
            return
        commands = split_commands(script.text, script.cwd)
        if len(commands) > 1:
            script = replace(script, alias="")
        for written in commands:
            self._seen += 1
            if self._seen > MAX_COMMANDS:
                return
            command, packages = strip_launchers(written)
            own = replace(
                script,
                requirements=(*packages, *script.requirements),
                variables=(*script.variables, *command.variables),
                objection=script.objection or (MAY_FAIL if command.is_optional else None),
            )
            if started := self._list_started(command, own):
                for each in started:
                    yield from self.expand(each, depth + 1)
            else:
                yield FoundCommand(self._strip_manager(command), written, own)

    def _list_started(self, command: SimpleCommand, script: Script) -> list[Script]:
        script = replace(script, alias="", cwd=command.cwd)
        if call := self._parse_task_call(command):
            return [each for name in call.names for each in self._open_task(call, name, script)]
        words = [unquote(word) for word in command.words]
        if command.program in ("sh", "bash") and words[1:2] == ["-c"]:
            return [replace(script, text=text) for text in words[2:3]]
        path, text = self._read_shell_script(command)
        name = posixpath.splitext(posixpath.basename(path))[0]
        return [replace(script, text=_fill_in_constants(text), task=name)] if text else []

    def _read_shell_script(self, command: SimpleCommand) -> tuple[str, str]:
        """Return the path and the text of the repository's shell script that is run, if any."""
        at = 1 if command.program in ("sh", "bash") and len(command.words) > 1 else 0
        path = posixpath.normpath(posixpath.join(command.cwd, unquote(command.words[at])))
        text = self.files.read(path) if path in self.files.paths else ""
        return (path, text) if text and (at or _SHELL_SCRIPT.match(text)) else ("", "")

    def _open_task(self, call: _TaskCall, name: str, script: Script) -> Iterator[Script]:
        if not (task := self.get_tasks(call.runner, call.cwd).get(name)):
            return
        is_plain = call.runner == "npm" and len(task.steps) == 1 and not call.arguments
        # tox and nox make environments of their own.
        inherited = () if call.runner in ("tox", "nox") else script.requirements
        for step in task.steps:
            yield replace(
                script,
                text=" ".join([step, *call.arguments]),
                source=script.source or task.path,
                cwd=call.cwd,
                task=name,
                runner=call.runner,
                requirements=(*task.requirements, *inherited),
                alias=name if is_plain and re.fullmatch(r"[\w:.-]+", name) else "",
            )

    def _parse_task_call(self, command: SimpleCommand) -> _TaskCall | None:
        program, cwd = command.program, command.cwd
        words = [unquote(word) for word in command.words[1:]]
        operands = [word for word in words if not word.startswith("-")]
        names = [word for word in operands[:2] if word not in ("run", "run-script")][:1]
        if program == "composer":
            return _TaskCall(program, names, cwd)
        if program in _NODE_MANAGERS and not any(map(_IN_OTHER_PACKAGES.fullmatch, words)):
            rest = command.words[words.index(names[0]) + 2 :] if names else ()
            if program == "npm":  # which keeps for itself what comes before `--`
                rest = rest[rest.index("--") :] if "--" in rest else ()
            return _TaskCall("npm", names, cwd, tuple(word for word in rest if word != "--"))
        if program in _RUNS_NPM_SCRIPTS:
            patterns = [re.sub(r"^(npm|pnpm|yarn)(:| run | )", "", word) for word in operands]
            scripts = self.get_tasks("npm", cwd)
            return _TaskCall("npm", [n for p in patterns for n in fnmatch.filter(scripts, p)], cwd)
        if program == "make":
            folder = _find_values(words, "-C", "--directory")
            return _TaskCall("make", operands, posixpath.normpath(posixpath.join(cwd, *folder)))
        if program in ("just", "poe"):
            return _TaskCall(program, operands, cwd)
        if program in ("tox", "nox"):
            values = _find_values(words, "-e", "-s", "--session", "--sessions")
            return _TaskCall(program, [name for value in values for name in value.split(",")], cwd)
        return None

    def _strip_manager(self, command: SimpleCommand) -> SimpleCommand:
        """`yarn eslint` runs a package's program, where there is no script of that name."""
        words = [word for word in command.words[1:2] if word != "run"] + list(command.words[2:])
        is_a_call = command.program in ("pnpm", "yarn", "bun") and words
        return replace(command, words=tuple(words)) if is_a_call else command


def _find_values(words: list[str], *options: str) -> list[str]:
    """Find what is given to these options, as `-e lint`, `-elint` or `--session=lint`."""
    pattern = rf"(?:^| )(?:{'|'.join(sorted(options, key=len, reverse=True))})[ =]?(\S+)"
    return re.findall(pattern, " ".join(words))


def _fill_in_constants(text: str) -> str:
    """Fill in a script's variables that are plain text. Of two values, the first holds."""
    assignments = re.findall(r"""(?m)^(?:export )?(\w+)=("[^"$`\n]*"|'[^'\n]*'|[\w./-]*)$""", text)
    values = {name: unquote(value) for name, value in reversed(assignments)} | {"@": ""}
    variable = r'"\$(@)"|\$\{(\w+)\}|\$(\w+|@)'
    return re.sub(variable, lambda found: values.get(found[found.lastindex or 0], found[0]), text)
