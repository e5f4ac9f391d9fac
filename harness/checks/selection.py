"""Make a check run only some of its tests."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from harness.checks.change_trees import ChangeTrees
from harness.checks.names import ResultIndex, get_runner_name, matches_test, strip_repeat_number
from harness.checks.sources.definitions import DefinedTest, find_tests
from harness.checks.sources.syntax import MAX_SOURCE_BYTES, get_text
from harness.config.repo_config import Check
from harness.git.mirror import TreeEntry
from harness.tickets.evidence import CheckResult, TestResult

MAX_SELECTED = 50  # tests that are worth naming in one command

Tests = Sequence[TestResult]


def _match_any(names: Iterable[str]) -> str:
    escaped = (re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", name) for name in sorted(set(names)))
    return f"({'|'.join(escaped)})"


def _list_functions(tests: Tests) -> list[str]:
    return sorted({get_runner_name(test) for test in tests})


def _match_full_titles(tests: Tests) -> str:
    """These runners match a test's groups and title, joined by spaces. A title may hold a `>`."""
    return f"(^| ){_match_any(map(strip_repeat_number, tests)).replace(' > ', ' (> )?')}$"


def _match_own_titles(tests: Tests) -> str:
    """Node matches each level by itself, so any ending of the name may be the title."""
    levels = [strip_repeat_number(test).split(" > ") for test in tests]
    return f"^{_match_any(' > '.join(each[at:]) for each in levels for at in range(len(each)))}$"


# The words that start a runner -> the options, put after them, that choose tests by name.
_SELECTORS: dict[str, Callable[[Tests], list[str]]] = {
    r"pytest": lambda tests: [
        "-k",
        " or ".join(re.sub(r"\W.*", "", n) for n in _list_functions(tests)),
    ],
    r"(?:unittest|xmlrunner)(?: discover)?": lambda tests: [
        f"-k*.{n}" for n in _list_functions(tests)
    ],
    r"go test": lambda tests: ["-run", f"^{_match_any(_list_functions(tests))}$"],
    r"vitest(?: run)?|jest(?:\.js)?": lambda tests: [
        f"--testNamePattern={_match_full_titles(tests)}"
    ],
    r"mocha": lambda tests: [f"--grep={_match_full_titles(tests)}"],
    r"(?:node|tsx) (?:[^;&|]* )?--test": lambda tests: [
        f"--test-name-pattern={_match_own_titles(tests)}"
    ],
}


def select_tests(check: Check, tests: Tests) -> Check:
    """The check itself, if its runner is not one of the known ones."""
    for runner, options in _SELECTORS.items():
        if found := list(re.finditer(rf"(?<![\w=.-])(?:{runner})(?=\s|$)", check.run)):
            at = found[-1].end()
            return check.replace(
                run=f"{check.run[:at]} {shlex.join(options(tests))}{check.run[at:]}"
            )
    if re.fullmatch(r"[^;&|<>]*\bcargo test\b[^;&|<>]*", check.run):
        separator = "" if " -- " in check.run else " --"
        # A documentation test's real name holds its line, so only the item's can be asked for.
        names = [name.rpartition(" ")[2] for name in _list_functions(tests)]
        exact = ["--exact"] * (names == _list_functions(tests) and "--exact" not in check.run)
        return check.replace(run=f"{check.run}{separator} {shlex.join([*exact, *names])}")
    return check


def select_files(check: Check, paths: Sequence[str]) -> Check | None:
    """The check's `changed_run`, for those of the files that lie in its folder."""
    inside = [PurePosixPath(p) for p in paths if PurePosixPath(p).is_relative_to(check.cwd)]
    if not check.changed_run or not inside:
        return None
    files = shlex.join(f"./{path.relative_to(check.cwd)}" for path in inside)
    return check.replace(run=check.changed_run.replace("{changed}", files))


# FOLDED: Skip given tests in a tree's source, which works whatever command starts their runner.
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
