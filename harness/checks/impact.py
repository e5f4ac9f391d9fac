"""Find the tests that a change's edits to test files can affect, so that only those need run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tree_sitter import Node

from harness.base.globs import GlobSet
from harness.checks.change_trees import ChangeTrees
from harness.checks.invocation import Invocation
from harness.checks.names import ResultsByTest, get_runner_name
from harness.checks.selection import Selection
from harness.git.mirror import TreeEntry
from harness.languages.catalog import detect_language, find_tests, parse, split_code_and_tests
from harness.languages.definitions import DefinedTest
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.languages.path_kinds import RUNNER_HOOK
from harness.languages.support import FileVersion, affects_other_tests
from harness.languages.syntax import get_line, get_text, is_comment
from harness.tickets.evidence import TestResult

_MAX_LOCATED = 20  # tests whose files are looked for


class AffectedTests(NamedTuple):
    new: Sequence[DefinedTest]  # that were added, edited or moved
    old: Sequence[DefinedTest]  # the base's versions of those, and the tests that were removed

    def run_by(self, invocation: Invocation) -> "AffectedTests":
        """Leave out the tests of other checks, as far as folders and languages tell."""
        check, runner = invocation.check, invocation.runner
        scope, folder = GlobSet(check.scope or ["**"]), "" if check.cwd == "." else f"{check.cwd}/"

        def is_own(test: DefinedTest) -> bool:
            language = detect_language(test.path)
            has_runner = runner is None or (language is not None and runner in language.runners)
            return has_runner and test.path.startswith(folder) and test.path in scope

        return AffectedTests(*(list(filter(is_own, side)) for side in self))

    def list_left_out(self, own: "AffectedTests") -> list[DefinedTest]:
        return list({*self.new, *self.old} - {*own.new, *own.old})


def find_affected_tests(comparison: ChangeTrees) -> AffectedTests | None:
    """Return None if any test may be affected, as when a fixture, a helper or data changed."""
    tests = comparison.tests
    affected = AffectedTests(_subtract(tests.new, tests.old), _subtract(tests.old, tests.new))
    old, new, changed = map(_group_by_file, (tests.old, tests.new, affected.new))
    fixtures = _list_hook_words(comparison)
    for path, before, after in comparison.test_edits:
        language = detect_language(path)
        if not language or language.links_tests:
            return None
        if RUNNER_HOOK.search(path) or not (old[path] or new[path]):
            return None
        hooks = language.implicit_hooks
        old_file = _read(comparison, path, before, old[path], hooks)
        new_file = _read(comparison, path, after, new[path], hooks)
        if not (old_file and new_file) or _edits_doctests(comparison, path, before, after):
            return None
        if affects_other_tests(
            old_file, new_file, changed[path], hooks, fixtures, language.get_declared_name
        ):
            return None
    return None if tests.shadowed else affected


def _subtract(these: Sequence[DefinedTest], those: Sequence[DefinedTest]) -> list[DefinedTest]:
    # Fingerprints are costly, so tests with the same text are matched first.
    texts = {(test.key, test.text) for test in those}
    edited = [test for test in these if (test.key, test.text) not in texts]
    keys = {test.key for test in edited}
    fingerprints = {(test.key, test.fingerprint) for test in those if test.key in keys}
    return [test for test in edited if (test.key, test.fingerprint) not in fingerprints]


def _list_hook_words(comparison: ChangeTrees) -> set[str]:
    files = comparison.head_files.items()
    oids = [entry.oid for path, entry in files if entry.is_file and RUNNER_HOOK.search(path)]
    sources = comparison.mirror.read_blobs(oids, MAX_SOURCE_BYTES).values() if oids else ()
    return {word.decode() for source in sources for word in re.findall(rb"\w+", source)}


def _group_by_file(tests: Iterable[DefinedTest]) -> dict[str, list[DefinedTest]]:
    groups = defaultdict(list)
    for test in tests:
        groups[test.path].append(test)
    return groups


def _read(
    comparison: ChangeTrees,
    path: str,
    entry: TreeEntry | None,
    tests: Sequence[DefinedTest],
    hooks: str,
) -> FileVersion | None:
    root = parse(path, source := comparison.read(entry))
    if root is None or root.has_error or (entry and not comparison.is_readable(entry)):
        return None
    # A comment counts only if the runner acts on it.
    statements = [
        node
        for node in root.named_children
        if not is_comment(node) or (hooks and re.search(hooks, get_text(node)))
    ]
    if comparison.kinds.classify(path) == "code":
        lines = split_code_and_tests(path, source).test_lines
        statements = [node for node in statements if get_line(node) in lines]
        if not _holds_all(statements, tests):
            return None  # some are in a module that has code too
    return FileVersion(statements, tests)


def _holds_all(statements: Sequence[Node], tests: Sequence[DefinedTest]) -> bool:
    rows = {row for n in statements for row in range(n.start_point.row, n.end_point.row + 1)}
    return all(test.line - 1 in rows for test in tests)


def _edits_doctests(comparison: ChangeTrees, path: str, *sides: TreeEntry | None) -> bool:
    """Whether inline tests changed that are comments, and so have no definition to select."""

    def read(entry: TreeEntry | None) -> list[bytes]:
        lines = (source := comparison.read(entry)).split(b"\n")
        inline = (
            lines[n - 1].strip() for n in sorted(split_code_and_tests(path, source).test_lines)
        )
        return [line for line in inline if line.startswith((b"///", b"//!"))]

    old, new = map(read, sides)
    return old != new


def select_results(comparison: ChangeTrees, tests: Sequence[TestResult]) -> Selection:
    """Select these tests by name, and also by file if the head's sources define them all."""
    if len(tests) > _MAX_LOCATED:
        return Selection.of_results(tests)
    files, reported = comparison.test_sources, ResultsByTest(tests)
    sources = comparison.mirror.read_blobs([e.oid for e in files.values()], MAX_SOURCE_BYTES)
    names = {get_runner_name(test).rpartition(" > ")[2] for test in tests}
    endings = [re.split(r"\W", name)[-1].encode() for name in names]
    found: dict[str, set[str]] = defaultdict(set)
    for path, entry in files.items():
        source = sources.get(entry.oid, b"")
        for definition in find_tests(path, source) if any(e in source for e in endings) else ():
            found[path].update(test.id for test in reported.find(definition))
    is_located = set[str]().union(*found.values()) == {test.id for test in tests}
    # A file that the change renamed has another name on the base.
    paths = [path for path in found if found[path]]
    is_stable = all(path in comparison.base_files for path in paths)
    return Selection.of_results(tests, paths if is_located and is_stable else ())
