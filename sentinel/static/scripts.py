"""Which of a repository's files its configured commands run."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import list_test_checks
from harness.config.path_kinds import BUILD_CONFIGURATION, MANIFEST
from harness.git.mirror import TreeEdit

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
    """And by `setup`, which prepares each check's sandbox."""
    config, with_four_runs = comparison.config, list_test_checks(comparison)
    scripts = {
        path for path in _find_reachable(config.setup, ".", comparison) if not MANIFEST.search(path)
    }
    for check in config.checks:
        for command in check.run, check.changed_run:
            scripts |= {
                path
                for path in _find_reachable(command, check.cwd, comparison)
                # One among the tests is kept apart like them, if this check gets the four runs.
                if check not in with_four_runs or comparison.kinds.classify(path) != "test"
            }
        if check not in with_four_runs:  # no canary would show that it now checks nothing
            scripts |= {e.path for e in comparison.edits if _alters_tasks(e, check.run, comparison)}
    return scripts


def find_release_scripts(comparison: ChangeTrees, paths: Iterable[str]) -> set[str]:
    """The deploy command runs with the operator's secrets, and the others judge a release."""
    ways = comparison.config.environment
    return (
        set(_filter_mentioned(f"{ways.deploy} {ways.smoke} {ways.scan}", paths)) if ways else set()
    )


def uses_task_runner(shell: str) -> bool:
    """Through make, npm or the like."""
    return not _TASK_FILES.keys().isdisjoint(re.findall(r"[\w./-]+", shell))


def list_scripts(shell: str, cwd: str = ".") -> Iterator[str]:
    """The programs that some shell starts, and the scripts that it gives an interpreter."""
    folders = [cwd]  # a `cd` may or may not outlast its line
    for command in re.split(r"[;&|()\n]+", shell):
        words = [w.strip("'\"") for w in command.split() if not _BEFORE_A_COMMAND.match(w)]
        if words[:1] == ["cd"]:
            folders += [posixpath.join(place, *words[1:2]) for place in {cwd, folders[-1]}]
            continue
        for script in _find_programs(words):
            yield from (posixpath.normpath(posixpath.join(place, script)) for place in folders)


def _find_reachable(shell: str, cwd: str, comparison: ChangeTrees) -> set[str]:
    """Its scripts, and in turn those that the base's shell scripts and tasks among them run."""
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
    """The commands of the npm scripts and make targets that it names."""
    if names := _NPM_SCRIPT.findall(shell):
        with suppress(ValueError, AttributeError, RecursionError):
            manifest = json.loads(_read_from_base(posixpath.join(cwd, "package.json"), comparison))
            tasks = manifest.get("scripts", {})
            yield from (
                str(tasks.get(f"{when}{n}", "")) for n in names for when in ("pre", "", "post")
            )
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
        if not {"-c", "--test", "--check", "-n"} & set(options):  # or it is no script of theirs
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
    """Those that it has as a word or a module, or that a task runner in it would read."""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", shell)}
    modules = re.findall(r"-m +([\w.]+)", shell)
    names = {*words, *(path for module in modules for path in _list_module_files(module))}
    has_runner = uses_task_runner(shell)
    for path in paths:
        has_tasks = BUILD_CONFIGURATION.search(path) or path.endswith("package.json")
        if any(f"/{path}".endswith(f"/{name}") for name in names) or (has_runner and has_tasks):
            yield path
