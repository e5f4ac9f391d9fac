"""Flatten a script of package.json into the commands that it runs, through other scripts."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

MAX_STEPS = 100
MAX_SCRIPT_CHARACTERS = 10_000

_WORD = r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|\d?>&\d|[^\s"'\\;&|])++"""
_TOKEN = re.compile(rf"{_WORD}|&&|\|\|?|[;&\n]")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")
# Each only starts another command, perhaps to measure its coverage.
_LAUNCHERS = ("cross-env", "env", "npx", "nyc", "c8")
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SEQUENCERS = ("npm-run-all", "npm-run-all2", "run-s", "run-p")
_OTHER_PACKAGES = re.compile(r"-(r|w|ws|F|C)|--(recursive|filter|workspaces?|prefix|cwd|dir)(=.*)?")
_TAKES_VALUE = re.compile(
    r"-[rxnoei]|--(reporter|require|include|exclude|extension|lines|branches|functions|statements"
    r"|config|nycrc-path|reports?-dir|temp-dir(ectory)?|src)"
)


class Step(NamedTuple):
    """One command. Its words keep their quotes."""

    variables: tuple[str, ...]
    words: tuple[str, ...]
    scripts: tuple[str, ...]  # through which it was reached, the outermost first


class ScriptExpander:
    def __init__(self, scripts: Mapping[str, object], *, runs_hooks: bool = True) -> None:
        texts = ((name, text) for name, text in scripts.items() if isinstance(text, str))
        self._scripts = {name: text.replace("\0", "") for name, text in texts}
        self._hooks = ("pre", "", "post") if runs_hooks else ("",)

    def list_steps(self, name: str) -> list[Step]:
        """List a script's commands in order, with those of its `pre` and `post` scripts."""
        pending, steps = list(self._enter(name, Step((), (), ()))), []
        for _ in range(MAX_STEPS):
            if not pending:
                break
            step = pending.pop(0)
            if calls := list(self._list_calls(step)):
                pending[:0] = [each for call in calls for each in self._enter(*call)]
            else:
                steps.append(step)
        return steps

    def _enter(self, name: str, caller: Step) -> Iterator[Step]:
        """`caller` has the variables and the further arguments that the script is given."""
        for script in (hook + name for hook in self._hooks):
            if script in caller.scripts:
                continue
            commands = _split_commands(self._scripts.get(script, "")[:MAX_SCRIPT_CHARACTERS])
            if commands and script == name:
                commands[-1] += caller.words
            for variables, words in map(_strip_launchers, commands):
                if words:
                    yield Step((*caller.variables, *variables), words, (*caller.scripts, script))

    def _list_calls(self, step: Step) -> Iterator[tuple[str, Step]]:
        program, *rest = (word.strip("'\"") for word in step.words)
        if program in _SEQUENCERS:
            for pattern in rest:
                names = (name for name in self._scripts if fnmatchcase(name, pattern))
                yield from ((name, step._replace(words=())) for name in names)
        elif program in _MANAGERS or (program, rest[:1]) == ("node", ["--run"]):
            verbs = ("run", "run-script")
            at = next((n for n, w in enumerate(rest) if w[:1] != "-" and w not in verbs), None)
            own = rest[: rest.index("--")] if "--" in rest else rest
            options = own if program == "npm" else rest[:at]
            if at is None or any(map(_OTHER_PACKAGES.fullmatch, options)):
                return
            passed = step.words[len(own) + 2 :] if program == "npm" else step.words[at + 2 :]
            caller = step._replace(words=tuple(word for word in passed if word != "--"))
            yield from ((name, caller) for name in self._scripts if _is_named(name, rest[at]))


def _is_named(script: str, word: str) -> bool:
    """pnpm also takes a regular expression, of which only the usual `/^prefix/` is understood."""
    prefix = re.fullmatch(r"/\^([\w:-]+)(\.[*+])?/", word)
    return script.startswith(prefix[1]) if prefix else script == word


def split_words(script: str) -> list[str]:
    """Split it into words, which keep their quotes, and operators."""
    return _TOKEN.findall(script)


def _split_commands(script: str) -> list[list[str]]:
    """Leave out what follows `|` or `||`, which formats the output or handles a failure."""
    commands: list[list[str]] = [[]]
    is_wanted = True
    for token in split_words(script):
        if token in ("&&", ";", "&", "\n", "|", "||"):
            commands.append([])
            is_wanted = not token.startswith("|")
        elif is_wanted:
            commands[-1].append(token)
    return [words for words in commands if words]


def _strip_launchers(command: list[str]) -> tuple[list[str], tuple[str, ...]]:
    variables, words = [], list(command)
    while words:
        if _VARIABLE.match(words[0]):
            variables.append(words.pop(0))
        elif words[0] in _MANAGERS and words[1:2] == ["exec"]:
            words = words[3:] if words[2:3] == ["--"] else words[2:]
        elif words[0] in _LAUNCHERS and words[1:2] not in (["report"], ["check-coverage"]):
            words.pop(0)
            while words and words[0].startswith("-"):
                del words[: 2 if _TAKES_VALUE.fullmatch(words[0]) else 1]
        else:
            break
    return variables, tuple(words)
