"""Run only some of a check's tests: hide the other test files, and name the tests to the runner.

Hiding files works behind any command, and with any number of them.
"""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from harness.checks.commands import make_reader
from harness.checks.invocation import Invocation
from harness.checks.names import get_runner_name, strip_repeat_number
from harness.config.repo_config import Check, RepoConfig
from harness.git.mirror import GitMirror
from harness.languages.catalog import (
    detect_language,
    find_tests,
    has_separable_tests,
    may_hold_tests,
)
from harness.languages.definitions import DefinedTest
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.languages.path_kinds import (
    RUNNER_HOOK,
    PathClassifier,
    affects_everything,
    has_test_name,
)
from harness.languages.runners import SelectedName
from harness.tickets.evidence import TestResult

MAX_NAMES = 200  # a runner tries each name on each test, so more are selected only by file
_MAX_FILE_CHARACTERS = 50_000  # in a `changed_run`
_WORD = re.compile(rb"[\w-]+(?:\.(?:test|spec)\b)?")


@dataclass(frozen=True)
class Selection:
    """The tests to run. More may run, such as those of a file that one of these imports."""

    files: frozenset[str] = frozenset()  # if there are none, any file's
    names: frozenset[SelectedName] = frozenset()  # if there are none, all in the files

    @classmethod
    def of_files(cls, paths: Iterable[str]) -> "Selection":
        return cls(frozenset(paths))

    @classmethod
    def of_definitions(cls, tests: Collection[DefinedTest]) -> "Selection":
        files = frozenset(test.path for test in tests)
        if any(test.has_computed_name for test in tests):
            return cls(files)
        titles = (title for test in tests for title in test.titles)
        return cls(files, frozenset(SelectedName(t, t, is_qualified=False) for t in titles))

    @classmethod
    def of_results(cls, tests: Iterable[TestResult], files: Iterable[str] = ()) -> "Selection":
        names = (SelectedName(get_runner_name(test), strip_repeat_number(test)) for test in tests)
        return cls(frozenset(files), frozenset(names))

    def including(self, tests: Collection[DefinedTest]) -> "Selection":
        more = Selection.of_definitions(tests)
        return Selection(
            self.files and self.files | more.files, self.names and self.names | more.names
        )


class NarrowedCheck(NamedTuple):
    check: Check
    files: Mapping[str, bytes | None]  # to overlay; None hides one


def narrow_check(
    check: Check, selection: Selection, mirror: GitMirror, tree: str, config: RepoConfig
) -> NarrowedCheck:
    read, by_files = make_reader(mirror, tree), _use_changed_run(check, selection.files)
    invocation = Invocation.find(by_files or check, read)
    names = sorted(selection.names) if len(selection.names) <= MAX_NAMES else []
    narrowed, edited = invocation.select(names, read)
    if by_files or not selection.files:
        return NarrowedCheck(narrowed, edited)
    hidden = _list_hidden_files(selection.files, invocation.commands, mirror, tree, config)
    return NarrowedCheck(narrowed, dict.fromkeys(hidden) | edited)


def _use_changed_run(check: Check, paths: Collection[str]) -> Check | None:
    inside = [path for path in map(PurePosixPath, sorted(paths)) if path.is_relative_to(check.cwd)]
    files = shlex.join(f"./{path.relative_to(check.cwd)}" for path in inside)
    if not (check.changed_run and 0 < len(files.encode()) <= _MAX_FILE_CHARACTERS):
        return None
    return check.replace(run=check.changed_run.replace("{changed}", files))


def _list_hidden_files(
    selected: Collection[str], commands: str, mirror: GitMirror, tree: str, config: RepoConfig
) -> list[str]:
    files = {path: entry for path, entry in mirror.list_files(tree).items() if entry.is_file}
    kinds = PathClassifier(config, files=files)
    tests = {path for path in files if kinds.classify(path) == "test" and has_separable_tests(path)}
    relevant = [p for p in files if p in tests or may_hold_tests(p) or _is_settings(p)]
    blobs = mirror.read_blobs([files[path].oid for path in relevant], MAX_SOURCE_BYTES)
    sources = {path: blobs.get(files[path].oid, b"") for path in relevant}
    candidates = {
        path
        for path in tests
        if not RUNNER_HOOK.search(path) and (has_test_name(path) or find_tests(path, sources[path]))
    }
    return choose_hidden_files(candidates, selected, sources, commands)


def _is_settings(path: str) -> bool:
    return bool(RUNNER_HOOK.search(path)) or affects_everything(path)


def choose_hidden_files(
    candidates: Collection[str],
    selected: Collection[str],
    sources: Mapping[str, bytes],
    commands: str,
) -> list[str]:
    """Choose the unselected test files that no remaining file refers to."""
    folders = {posixpath.dirname(path) for path in selected if _shares_folder(path)}
    # Another file may import a selected one, to inherit its tests.
    imported = {_get_stem(path) for path in selected if has_test_name(path)}
    by_stem: dict[bytes, list[str]] = defaultdict(list)
    for path in candidates:
        is_needed = _shares_folder(path) and posixpath.dirname(path) in folders
        if not (is_needed or path in selected or imported & _list_words(sources[path])):
            by_stem[_get_stem(path)].append(path)
    unused = {path for paths in by_stem.values() for path in paths}
    staying = [commands.encode(), *(text for path, text in sources.items() if path not in unused)]
    for text in staying:  # it grows
        for stem in _list_words(text) & by_stem.keys():
            staying += [sources[path] for path in by_stem.pop(stem)]
    hidden = {path for paths in by_stem.values() for path in paths}
    return sorted(hidden - _find_placeholders(hidden, candidates, commands))


def _find_placeholders(hidden: set[str], candidates: Collection[str], commands: str) -> set[str]:
    """Keep a file in each folder that the command names, since runners refuse an empty one."""
    words = re.findall(r"[\w./-]+", commands)
    named = {posixpath.normpath(word) + "/" for word in words}
    by_folder: dict[str, list[str]] = defaultdict(list)
    for path in candidates:
        for folder in named.intersection(f"{parent}/" for parent in PurePosixPath(path).parents):
            by_folder[folder].append(path)
    return {min(paths) for paths in by_folder.values() if hidden.issuperset(paths)}


def _shares_folder(path: str) -> bool:
    return bool((language := detect_language(path)) and language.shares_folder)


def _get_stem(path: str) -> bytes:
    return PurePosixPath(path).stem.encode(errors="replace")


def _list_words(text: bytes) -> set[bytes]:
    return set(_WORD.findall(text))
