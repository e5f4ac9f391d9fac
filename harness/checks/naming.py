"""Tie together the three names of a test: in a contract, in its source, and in a report.

`tests/test_a.py::Case::test_b` is `tests.test_a.Case::test_b[1]` to pytest, and every runner has
its own spelling, so names are compared as sequences of words.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from harness.checks.sources.definitions import Definition
from harness.records.evidence import TestResult

_FILE = re.compile(
    r"(?P<path>.+?\.(?:py|[cm]?[jt]sx?|go|rs|rb))(?:$|\s*(?:::?|>|#)\s*|(?<=[a-z])\s+(?=\S))"
)
_CASE = re.compile(r"(?<=\w)\[.*\]$|(?<=\w) \(\w+=.*\)$")  # pytest's, and unittest's subtests
_REPEAT = re.compile(r" #\d+$")
_LEVEL = re.compile(r"/| > |::")


def full_name(test: TestResult) -> str:
    """As its runner knows it: without the number that tells namesakes apart."""
    return _REPEAT.sub("", test.name)


def family(test: TestResult) -> str:
    """The name that all cases of one parametrised test share.

    A number stays: neither namesakes nor "fixes #1" and "fixes #2" can stand in for each other.
    """
    name = _CASE.sub("", test.name)
    return name.partition("/")[0] if re.match(r"(Test|Fuzz)\w*/", name) else name


def runner_family(test: TestResult) -> str:
    """The name by which a runner is asked for all its cases, which its namesakes share."""
    return family(test.but(name=full_name(test))) if _REPEAT.search(test.name) else family(test)


def means(name: str, test: TestResult) -> bool:
    """True for the test itself, and for a file, class or table of cases that holds it."""
    located = _FILE.match(name)
    if located and " " in located["path"] and "/" not in located["path"]:
        located = None  # a title such as "reads index.js"
    wanted = _words(name[located.end() :] if located else name)
    if located and not _may_be_in(located["path"], test):
        return False
    if not wanted:
        return located is not None and _says_it_is_in(located["path"], test)
    suite = _words(test.suite)
    # The name may stop at any level of nesting, but not in the middle of a test's title.
    prefixes = [
        "",
        *_spellings(test),
        *(test.name[: m.start()] for m in _LEVEL.finditer(test.name)),
    ]
    for whole in (suite + _words(prefix) for prefix in prefixes):
        if whole[-len(wanted) :] == wanted:
            return True
    if _is_qualified(name, test):
        return True
    # Mocha reports a title, and its groups as the class; Node's JUnit may drop the groups.
    return not test.suite and len(wanted) > 1 and wanted[-len(own := _words(test.name)) :] == own


def _is_qualified(name: str, test: TestResult) -> bool:
    """Some runners leave out the outer package, which a full name starts with."""
    suite = test.suite.rpartition(" > ")[2]  # without the suites and reports around it
    if test.file.endswith(".rs"):  # `crate::tests::adds`, where the suite names the crate
        crate, _, rest = name.partition("::")
        return rest == test.name and crate in ("crate", suite.partition(" ")[0])
    return "." in suite and name.endswith(f".{suite}.{runner_family(test)}")


def names_definition(name: str, definition: Definition) -> bool:
    stand_in = TestResult(
        suite=definition.path,
        name=" > ".join([*definition.scope, definition.name]),
        outcome="passed",
    )
    return means(name, stand_in) or means(_CASE.sub("", name), stand_in)


class Reported:
    """One run's results, to be looked up by the definitions that they came from."""

    def __init__(self, tests: Iterable[TestResult]) -> None:
        self._by_ending: dict[str, list[TestResult]] = defaultdict(list)
        for test in tests:
            for ending in {_ending(name) for name in _spellings(test)}:
                self._by_ending[ending].append(test)

    def of(self, definition: Definition) -> list[TestResult]:
        title = definition.name.strip()
        found = [
            test
            for test in self._by_ending.get(_ending(title), ())
            if any(
                name == title or name.endswith((f" {title}", f"::{title}", f".{title}"))
                for name in _spellings(test)
            )
        ]
        # Narrow down by file and then by scope, where the runner says as much. A test that is
        # inherited from another file is reported under its heir.
        found = [test for test in found if _says_it_is_in(definition.path, test)] or found
        around = _words(" ".join(definition.scope))
        inside = [test for test in found if _holds(_words(f"{test.suite} {test.name}"), around)]
        return inside or found


def _spellings(test: TestResult) -> set[str]:
    """A title such as "reads a[0]" or "fixes #2" only looks like one of many."""
    return {test.name, full_name(test), runner_family(test)}


def _ending(name: str) -> str:
    return " ".join(_words(name)[-1:])


def _may_be_in(path: str, test: TestResult) -> bool:
    # Each file in Cargo's `tests/` is a program of its own, which the report names.
    if re.search(r"(^|/)tests/[^/]+\.rs$", path) and re.fullmatch(r"tests/[^/]+\.rs", test.file):
        return _says_it_is_in(path, test)
    names_its_file = path.endswith(".py") or _FILE.match(test.suite) or _FILE.match(test.file)
    return path.endswith((".go", ".rs")) or not names_its_file or _says_it_is_in(path, test)


def _says_it_is_in(path: str, test: TestResult) -> bool:
    where = PurePosixPath(path)
    part = _words(where.parent.name) if where.suffix == ".go" else _words(where.stem)
    in_name = test.name if not test.suite or where.suffix == ".rs" else ""
    return _holds(_words(f"{test.suite} {test.file} {in_name}"), part)


def _holds(words: list[str], part: list[str]) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(words)} " or not part


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
