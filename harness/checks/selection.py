"""Run only some of a check's tests: by options in its command, or by skips in the source."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from harness.checks.change_trees import ChangeTrees
from harness.checks.names import ResultsByTest, get_runner_name, matches_test, strip_repeat_number
from harness.config.repo_config import Check
from harness.git.mirror import TreeEntry
from harness.languages.catalog import find_tests
from harness.languages.definitions import DefinedTest
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.tickets.evidence import CheckResult, TestResult

MAX_SELECTED = 50  # tests that are worth naming in one command


def _match_any(names: Iterable[str]) -> str:
    escaped = (re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", name) for name in sorted(set(names)))
    return f"({'|'.join(escaped)})"


def _build_options(tests: Sequence[TestResult], functions: list[str]) -> dict[str, list[str]]:
    """Map the words that start each known runner to the options that select these tests."""
    titles = [strip_repeat_number(test) for test in tests]
    # Most runners match a test's groups and title, joined by spaces. A title may hold a `>`.
    full = f"(^| ){_match_any(titles).replace(' > ', ' (> )?')}$"
    # Node matches each level by itself, so any ending of the name may be the title.
    levels = [title.split(" > ") for title in titles]
    endings = _match_any(" > ".join(each[at:]) for each in levels for at in range(len(each)))
    return {
        r"pytest": ["-k", " or ".join(re.sub(r"\W.*", "", name) for name in functions)],
        r"(?:unittest|xmlrunner)(?: discover)?": [f"-k*.{name}" for name in functions],
        r"go test": ["-run", f"^{_match_any(functions)}$"],
        r"vitest(?: run)?|jest(?:\.js)?": [f"--testNamePattern={full}"],
        r"mocha": [f"--grep={full}"],
        r"(?:node|tsx) (?:[^;&|]* )?--test": [f"--test-name-pattern=^{endings}$"],
    }


def select_tests(check: Check, tests: Sequence[TestResult]) -> Check:
    """Make the check run only these tests. It is returned unchanged if its runner is unknown."""
    run, functions = check.run, sorted({get_runner_name(test) for test in tests})
    for runner, options in _build_options(tests, functions).items():
        if found := list(re.finditer(rf"(?<![\w=.-])(?:{runner})(?=\s|$)", run)):
            at = found[-1].end()
            return check.replace(run=f"{run[:at]} {shlex.join(options)}{run[at:]}")
    if re.fullmatch(r"[^;&|<>]*\bcargo test\b[^;&|<>]*", run):
        separator = "" if " -- " in run else " --"
        # A documentation test's real name holds its line, so only the item's can be asked for.
        names = [name.rpartition(" ")[2] for name in functions]
        exact = ["--exact"] if names == functions and "--exact" not in run else []
        return check.replace(run=f"{run}{separator} {shlex.join([*exact, *names])}")
    return check


def select_files(check: Check, paths: Sequence[str]) -> Check | None:
    """Make the check run only these files, by its `changed_run`. None if it cannot."""
    inside = [PurePosixPath(p) for p in paths if PurePosixPath(p).is_relative_to(check.cwd)]
    if not check.changed_run or not inside:
        return None
    files = shlex.join(f"./{path.relative_to(check.cwd)}" for path in inside)
    return check.replace(run=check.changed_run.replace("{changed}", files))


def skip_failing_tests(comparison: ChangeTrees, result: CheckResult) -> str | None:
    """Build the head's tree with the failing tests skipped, and files that do not load removed.

    This works whatever command starts the runner. None if a failure cannot be found in the source.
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
