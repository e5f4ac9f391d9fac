"""Skip tests in their source, which works whatever command starts the runner."""

from collections.abc import Sequence

from harness.checks.change_trees import ChangeTrees
from harness.checks.names import ResultsByTest, matches_test
from harness.git.mirror import TreeEntry
from harness.languages.catalog import find_tests
from harness.languages.definitions import DefinedTest
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.tickets.evidence import CheckResult


def skip_failing_tests(comparison: ChangeTrees, result: CheckResult) -> str | None:
    """Build the head's tree with the failing tests skipped, and files that do not load removed.

    None if a failure cannot be found in the source.
    """
    mirror, reported = comparison.mirror, ResultsByTest(result.tests)
    failed = [test for test in result.tests if test.outcome == "failed"]
    unloadable = [test for test in failed if test.load_error]
    files = comparison.test_sources
    sources = mirror.read_blobs([entry.oid for entry in files.values()], MAX_SOURCE_BYTES)
    entries: dict[str, TreeEntry | None] = {}
    found: set[str] = set()
    for path, entry in files.items():
        source = sources.get(entry.oid, b"")
        is_a_test_file = comparison.kinds.classify(path) == "test"
        if ids := {test.id for test in unloadable if is_a_test_file and matches_test(path, test)}:
            entries[path] = None
        else:
            failures = {
                definition: own
                for definition in find_tests(path, source)
                if (own := {t.id for t in reported.find(definition) if t.outcome == "failed"})
            }
            if ids := set[str]().union(*failures.values()):
                entries[path] = mirror.write_blob(insert_skips(source, list(failures)), entry.mode)
        found |= ids
    is_whole = found.issuperset(test.id for test in failed)
    return mirror.edit_tree(comparison.head_tree, entries) if is_whole else None


def insert_skips(source: bytes, tests: Sequence[DefinedTest]) -> bytes:
    for at, text in sorted((test.render_skip(source) for test in tests), reverse=True):
        source = source[:at] + text + source[at:]
    return source
