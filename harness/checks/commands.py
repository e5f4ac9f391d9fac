"""Follow a shell command into the scripts and the tasks, such as make targets, that it starts."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from harness.git.mirror import GitMirror
from harness.languages.php.scripts import read_scripts
from harness.languages.project import FileReader

PACKAGE, COMPOSER, MAKEFILE = "package.json", "composer.json", "Makefile"
_INTERPRETER = re.compile(r"(^|/)((ba|da|z)?sh|python[\d.]*|node|ruby|php|perl|tsx|source|\.)$")
_BEFORE_A_COMMAND = re.compile(r"\w+=|(!|if|then|else|do|exec|env|time)$")
_MAX_COMMANDS = 100
_OWN_FOLDER = re.compile(r"""\$\(dirname "?\$\{?(0|BASH_SOURCE[^)]*?)\}?"?\)"?|\$\{0%/\*\}""")
_NPM_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn)(?: -\S+)* (?:run(?:-script)?(?: -\S+)* )?([\w:.-]+)")
_COMPOSER_SCRIPT = re.compile(r"\bcomposer(?: -\S+)* (?:run(?:-script)?(?: -\S+)* )?([\w:.-]+)")
TASK_FILES = {
    "make": r"(GNU)?[Mm]akefile|.*\.mk",
    "just": r"[Jj]ustfile",
    "composer": r"composer\.json",
    "rake": r"Rakefile",
    "tox": r"tox\.(ini|toml)",
    "nox": r"noxfile\.py",
    **dict.fromkeys(("npm", "pnpm", "yarn"), r"package\.json"),
}


class ShellText(NamedTuple):
    """A check's command, or a script or task that it starts."""

    commands: str  # as a shell would be given them
    path: str = ""  # of the file that holds them, if any
    source: str = ""  # as that file spells them


def make_reader(mirror: GitMirror, tree: str) -> FileReader:
    files = mirror.list_files(tree)

    def read(path: str) -> str:
        return ((path in files and mirror.read(tree, path)) or b"").decode(errors="replace")

    return read


def follow_command(shell: str, cwd: str, read: FileReader) -> list[ShellText]:
    """List the command, and then all that it starts, transitively."""
    found, seen = [ShellText(shell, source=shell)], set[str]()
    for part in found:  # it grows
        scripts = sorted(set(list_scripts(part.commands, cwd)) - seen)
        seen.update(scripts)
        started = [*_read_shell_scripts(scripts, read), *_expand_tasks(part.commands, cwd, read)]
        found += [each for each in started if each.commands and each not in found]
        if len(found) > _MAX_COMMANDS:
            break
    return found


def _read_shell_scripts(paths: list[str], read: FileReader) -> Iterator[ShellText]:
    for path in paths:
        text = read(path)
        if path.endswith((".sh", ".bash")) or re.match(r"#!.*\b(ba|da|z)?sh\b", text):
            # `"$(dirname "$0")/lint.sh"` is beside it.
            folder = posixpath.dirname(path) or "."
            yield ShellText(_OWN_FOLDER.sub(folder.replace("\\", "\\\\"), text), path, text)


def _expand_tasks(shell: str, cwd: str, read: FileReader) -> Iterator[ShellText]:
    """Yield the commands of the npm or Composer scripts and make targets that a command names."""
    package, makefile = (posixpath.normpath(f"{cwd}/{name}") for name in (PACKAGE, MAKEFILE))
    if names := _NPM_SCRIPT.findall(shell):
        with suppress(ValueError, AttributeError, RecursionError):
            tasks = json.loads(read(package)).get("scripts", {})
            for name in (when + name for name in names for when in ("", "pre", "post")):
                yield ShellText(script := str(tasks.get(name, "")), package, script)
    # They have no source, since a runner's options cannot be written into them.
    yield from (ShellText(step, COMPOSER) for step in _list_composer_commands(shell, cwd, read))
    for words in re.findall(r"\bmake ([^;&|\n]+)", shell):
        rules = read(makefile)
        for target in words.split():
            rule = rf"(?m)^{re.escape(target)} *:(?!=)(.*)((?:\n\t.*)*)"
            for found in re.finditer(rule, rules):
                needs = f"make {found[1]}" if found[1].strip() else ""
                yield ShellText(needs + re.sub(r"(?m)^\t[@-]*", "", found[2]), makefile, found[0])


def _list_composer_commands(shell: str, cwd: str, read: FileReader) -> Iterator[str]:
    """Yield the commands of the Composer scripts that a command names, and of those they name."""
    names = _COMPOSER_SCRIPT.findall(shell)
    tasks = read_scripts(read, posixpath.normpath(f"{cwd}/{COMPOSER}")) if names else {}
    for name in names:  # it grows
        for step in tasks.pop(name, []):
            names += re.findall(r"^@([\w:.-]+)", step) + _COMPOSER_SCRIPT.findall(step)
            yield step.removeprefix("@")


def uses_task_runner(shell: str) -> bool:
    """Whether the command runs make, npm or a similar tool."""
    return not TASK_FILES.keys().isdisjoint(re.findall(r"[\w./-]+", shell))


def list_scripts(shell: str, cwd: str = ".") -> Iterator[str]:
    """Yield the programs that a command starts, and the scripts that it gives an interpreter."""
    folders = [cwd]  # a `cd` may or may not outlast its line
    for command in re.split(r"[;&|()\n]+", shell):
        words = [w.strip("'\"") for w in command.split() if not _BEFORE_A_COMMAND.match(w)]
        if words[:1] == ["cd"]:
            folders += [posixpath.join(place, *words[1:2]) for place in {cwd, folders[-1]}]
            continue
        for script in _find_programs(words):
            yield from (posixpath.normpath(posixpath.join(place, script)) for place in folders)


def _find_programs(words: list[str]) -> Iterator[str]:
    yield from words[:1]
    for at in (at for at, word in enumerate(words) if _INTERPRETER.search(word)):
        options, operands = words[at : at + 3], [w for w in words[at + 1 :] if w[:1] != "-"]
        if "-m" in options:
            yield from (path for module in operands[:1] for path in list_module_files(module))
        if not {"-c", "--test", "--check", "-n"} & set(options):  # these take no script to run
            yield from operands[:1]


def list_module_files(module: str) -> list[str]:
    return [f"{module.replace('.', '/')}{end}" for end in (".py", "/__main__.py")]
