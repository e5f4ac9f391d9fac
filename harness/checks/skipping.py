"""Skip given tests in a tree's source, which works whatever command starts their runner."""

import re
from collections.abc import Sequence

from harness.checks.comparison import ChangeTrees
from harness.checks.naming import ResultIndex, matches_test
from harness.checks.sources.definitions import DefinedTest, find_tests
from harness.checks.sources.syntax import MAX_SOURCE_BYTES, get_text
from harness.records.evidence import CheckResult
from harness.workspaces.mirror import TreeEntry


def skip_failing_tests(comparison: ChangeTrees, result: CheckResult) -> str | None:
    """The head's tree, less what fails in `result`. None if some of that cannot be found in it.

    A test is skipped, and a file that does not load is removed.
    """
    mirror, reported = comparison.mirror, ResultIndex(result.tests)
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
    for at, text in sorted((_render_skip(test, source) for test in tests), reverse=True):
        source = source[:at] + text + source[at:]
    return source


def _render_skip(test: DefinedTest, source: bytes) -> tuple[int, bytes]:
    """What to insert, and where."""
    start, node = test.nodes[0].start_byte, test.nodes[-1]
    indent = source[source.rfind(b"\n", 0, start) + 1 : start]
    match test.family:
        case "python":
            return start, b'@__import__("unittest").skip("excused")\n' + indent
        case "rust":
            return start, b"#[ignore]\n" + (indent if indent.isspace() else b"")
        case "javascript":
            callee = re.match(rb"\w*", source[start : start + 20])
            return start + (callee.end() if callee else 0), b".skip"
        case "go":
            name = re.match(r"\(\s*([^\W_]\w*) ", get_text(node.child_by_field_name("parameters")))
            if not (name and test.body):  # an example, which cannot be skipped
                return start, b""
            inside = test.body.start_byte + 1
            end = "" if source[inside] in b"\r\n" else "\n"
            return inside, f"\n\t{name[1]}.Skip(){end}".encode()
