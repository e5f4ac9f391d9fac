"""Find the files of a repository that its configured commands run."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import list_test_checks
from harness.git.mirror import TreeEdit
from harness.languages.path_kinds import BUILD_CONFIGURATION, MANIFEST

_INTERPRETER = re.compile(r"(^|/)((ba|da|z)?sh|python[\d.]*|node|ruby|perl|tsx|source|\.)$")
_BEFORE_A_COMMAND = re.compile(r"\w+=|(!|if|then|else|do|exec|env|time)$")
_MAX_COMMANDS = 100
_OWN_FOLDER = re.compile(r"""\$\(dirname "?\$\{?(0|BASH_SOURCE[^)]*?)\}?"?\)"?|\$\{0%/\*\}""")
_NPM_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn)(?: -\S+)* (?:run(?:-script)?(?: -\S+)* )?([\w:.-]+)")
_TASK_FILES = {
    "make": r"(GNU)?[Mm]akefile|.*\.mk",
    "just": r"[Jj]ustfile",
    "rake": r"Rakefile",
    "tox": r"tox\.(ini|toml)",
    "nox": r"noxfile\.py",
    **dict.fromkeys(("npm", "pnpm", "yarn"), r"package\.json"),
}


def find_check_scripts(comparison: ChangeTrees) -> set[str]:
    """Find the files that the checks run, or the `setup` that prepares their sandboxes."""
    config, test_checks = comparison.config, list_test_checks(comparison)
    scripts = {p for p in _find_reachable(config.setup, ".", comparison) if not MANIFEST.search(p)}
    for check in config.checks:
        found = _find_reachable(check.run, check.cwd, comparison)
        found |= _find_reachable(check.changed_run, check.cwd, comparison)
        if check in test_checks:  # the four runs cover a script that lies among the tests
            scripts |= {path for path in found if comparison.kinds.classify(path) != "test"}
        else:  # no canary would show that it now checks nothing
            scripts |= found
            scripts |= {e.path for e in comparison.edits if _alters_tasks(e, check.run, comparison)}
    return scripts


def find_release_scripts(comparison: ChangeTrees, paths: Iterable[str]) -> set[str]:
    """Find which of `paths` a release runs: to deploy, with the operator's secrets, or to judge."""
    if not (release := comparison.config.environment):
        return set()
    return set(_filter_mentioned(f"{release.deploy} {release.smoke} {release.scan}", paths))


def uses_task_runner(shell: str) -> bool:
    """Whether the command runs make, npm or a similar tool."""
    return not _TASK_FILES.keys().isdisjoint(re.findall(r"[\w./-]+", shell))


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


def _find_reachable(shell: str, cwd: str, comparison: ChangeTrees) -> set[str]:
    """Find a command's scripts, following the base's shell scripts and tasks transitively."""
    commands, found = [shell], set[str]()
    for command in commands:  # it grows
        scripts = set(list_scripts(command, cwd)) - found
        found |= scripts
        texts = [_read_shell_script(path, comparison) for path in scripts]
        texts += _expand_tasks(command, cwd, comparison)
        commands += [text for text in texts if text and text not in commands]
        if len(commands) > _MAX_COMMANDS:
            break
    return found


def _read_shell_script(path: str, comparison: ChangeTrees) -> str:
    text = _read_from_base(path, comparison)
    is_one = path.endswith((".sh", ".bash")) or re.match(r"#!.*\b(ba|da|z)?sh\b", text)
    # `"$(dirname "$0")/lint.sh"` is beside it.
    return _OWN_FOLDER.sub(lambda _: posixpath.dirname(path) or ".", text) if is_one else ""


def _expand_tasks(shell: str, cwd: str, comparison: ChangeTrees) -> Iterator[str]:
    """Yield the commands of the npm scripts and make targets that a command names."""
    if names := _NPM_SCRIPT.findall(shell):
        with suppress(ValueError, AttributeError, RecursionError):
            manifest = json.loads(_read_from_base(posixpath.join(cwd, "package.json"), comparison))
            tasks = manifest.get("scripts", {})
            for name in names:
                yield from (str(tasks.get(when + name, "")) for when in ("pre", "", "post"))
    for words in re.findall(r"\bmake ([^;&|\n]+)", shell):
        makefile = _read_from_base(posixpath.join(cwd, "Makefile"), comparison)
        for target in words.split():
            rule = rf"(?m)^{re.escape(target)} *:(?!=)(.*)((?:\n\t.*)*)"
            for needs, recipe in re.findall(rule, makefile):
                yield re.sub(r"(?m)^\t[@-]*", "", f"make {needs}{recipe}")


def _read_from_base(path: str, comparison: ChangeTrees) -> str:
    path = posixpath.normpath(path)
    stored = comparison.mirror.read(comparison.base, path) if path in comparison.base_files else b""
    return (stored or b"").decode(errors="replace")


def _find_programs(words: list[str]) -> Iterator[str]:
    yield from words[:1]
    for at in (at for at, word in enumerate(words) if _INTERPRETER.search(word)):
        options, operands = words[at : at + 3], [w for w in words[at + 1 :] if w[:1] != "-"]
        if "-m" in options:
            yield from (path for module in operands[:1] for path in _list_module_files(module))
        if not {"-c", "--test", "--check", "-n"} & set(options):  # these take no script to run
            yield from operands[:1]


def _list_module_files(module: str) -> list[str]:
    return [f"{module.replace('.', '/')}{end}" for end in (".py", "/__main__.py")]


def _alters_tasks(edit: TreeEdit, shell: str, comparison: ChangeTrees) -> bool:
    name = posixpath.basename(edit.path)
    patterns = (_TASK_FILES[word] for word in _TASK_FILES.keys() & set(re.findall(r"\w+", shell)))
    if not (edit.old and any(re.fullmatch(pattern, name) for pattern in patterns)):
        return False
    if name == "package.json":  # most of its edits are to versions and dependencies
        with suppress(ValueError, AttributeError, RecursionError):
            old, new = (json.loads(comparison.read(side)) for side in (edit.old, edit.new))
            return not old.get("scripts", {}).items() <= new.get("scripts", {}).items()
    return True


def _filter_mentioned(shell: str, paths: Iterable[str]) -> Iterator[str]:
    """Yield the paths that the command names, or that a task runner in it would read."""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", shell)}
    modules = re.findall(r"-m +([\w.]+)", shell)
    names = {*words, *(path for module in modules for path in _list_module_files(module))}
    has_runner = uses_task_runner(shell)
    for path in paths:
        has_tasks = BUILD_CONFIGURATION.search(path) or path.endswith("package.json")
        if any(f"/{path}".endswith(f"/{name}") for name in names) or (has_runner and has_tasks):
            yield path
