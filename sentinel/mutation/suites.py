"""Choose the tests to run against a mutant."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from harness.base.globs import GlobSet
from harness.checks.change_trees import ChangeTrees
from harness.checks.selection import Selection
from harness.languages.catalog import detect_language
from harness.languages.grammar import MAX_SOURCE_BYTES
from sentinel.evidence import CheckRunSet
from sentinel.mutation.outcomes import Suite


def list_in_scope(suites: Iterable[Suite], path: str) -> list[Suite]:
    return [suite for suite in suites if path in GlobSet(suite.check.scope or ["**"])]


def select_new_tests(all_runs: Iterable[CheckRunSet], *, generated: bool = False) -> list[Suite]:
    """Select the tests that the change adds or edits, or that it turns green.

    `generated` adds those that only a report shows to be new, such as the tests that a macro makes.
    """
    suites = []
    for runs in all_runs:
        new = runs.edited | {test.id for test in runs.turned_green}
        if generated:
            new |= runs.green.by_id().keys() - runs.base.by_id().keys()
        if passing := new & runs.green.ids_with("passed") - runs.retries.keys():
            tests = [test for test in runs.green.tests if test.id in passing]
            has_sources = passing <= runs.sources.keys()
            files = {runs.sources[name].path for name in passing} if has_sources else set()
            selection = Selection.of_results(tests, files)
            suites.append(Suite(runs.check, selection, frozenset(passing), runs.green))
    return suites


def select_old_tests(all_runs: Iterable[CheckRunSet], files: Sequence[str] = ()) -> list[Suite]:
    """Select the base's tests that pass before and after the change: all, or those in `files`."""
    suites = []
    for runs in all_runs:
        lost = runs.kept.ids_with("failed") if runs.kept else set()
        doubtful = lost | runs.green.ids_with("failed") | runs.flaky_on_base | runs.retries.keys()
        if passing := runs.base.ids_with("passed") - doubtful:
            selection = Selection.of_files(files) if files else None
            suites.append(Suite(runs.check, selection, frozenset(passing), runs.base))
    return suites


def find_nearest_tests(comparison: ChangeTrees, paths: Iterable[str]) -> list[str]:
    """List the base's test files that name one of these modules, or are compiled with one."""
    files = {
        path: entry.oid
        for path, entry in comparison.base_files.items()
        if entry.is_file and detect_language(path) and comparison.kinds.classify(path) == "test"
    }
    words, folders = set[bytes](), set[str]()
    for path in paths:
        folder, name = posixpath.split(posixpath.splitext(path)[0])
        is_entry_point = name in ("__init__", "index", "mod", "lib")
        words.add((posixpath.basename(folder) if is_entry_point else name).encode(errors="replace"))
        if (language := detect_language(path)) and language.shares_folder:
            folders.add(folder)
    sources = comparison.mirror.read_blobs(list(files.values()), MAX_SOURCE_BYTES)
    return [
        path
        for path, oid in files.items()
        if posixpath.dirname(path) in folders
        or not words.isdisjoint(re.findall(rb"[\w-]+", sources.get(oid, b"")))
    ]
