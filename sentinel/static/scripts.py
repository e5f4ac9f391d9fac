"""Find the files of a repository that its configured commands run."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from harness.checks.change_trees import ChangeTrees
from harness.checks.commands import (
    COMPOSER,
    PACKAGE,
    TASK_FILES,
    follow_command,
    list_module_files,
    list_scripts,
    make_reader,
    uses_task_runner,
)
from harness.checks.red_run import list_test_checks
from harness.git.mirror import TreeEdit
from harness.languages.path_kinds import BUILD_CONFIGURATION, MANIFEST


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


def _find_reachable(shell: str, cwd: str, comparison: ChangeTrees) -> set[str]:
    """Find a command's scripts, following the base's shell scripts and tasks transitively."""
    parts = follow_command(shell, cwd, make_reader(comparison.mirror, comparison.base))
    return {script for part in parts for script in list_scripts(part.commands, cwd)}


def _alters_tasks(edit: TreeEdit, shell: str, comparison: ChangeTrees) -> bool:
    name = posixpath.basename(edit.path)
    words = set(re.findall(r"\.?\w+", shell))  # `--exclude=.tox` does not run tox
    patterns = (TASK_FILES[word] for word in TASK_FILES.keys() & words)
    if not (edit.old and any(re.fullmatch(pattern, name) for pattern in patterns)):
        return False
    if name in (PACKAGE, COMPOSER):  # most of its edits are to versions and dependencies
        with suppress(ValueError, AttributeError, RecursionError):
            old, new = (json.loads(comparison.read(side)) for side in (edit.old, edit.new))
            return not old.get("scripts", {}).items() <= new.get("scripts", {}).items()
    return True


def _filter_mentioned(shell: str, paths: Iterable[str]) -> Iterator[str]:
    """Yield the paths that the command names, or that a task runner in it would read."""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", shell)}
    modules = re.findall(r"-m +([\w.]+)", shell)
    names = {*words, *(path for module in modules for path in list_module_files(module))}
    has_runner = uses_task_runner(shell)
    for path in paths:
        has_tasks = BUILD_CONFIGURATION.search(path) or path.endswith((PACKAGE, COMPOSER))
        if any(f"/{path}".endswith(f"/{name}") for name in names) or (has_runner and has_tasks):
            yield path
