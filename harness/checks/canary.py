"""Canaries: failing tests, planted beside real ones, to show that the runner reports failures.

A canary has a random name and its neighbour's scope, and is written once for each assertion style
in its file. So whatever a change does to the runner or to the assertions affects the canary too.
"""

import random
import re
import string
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from harness.base.globs import GlobSet
from harness.checks.change_trees import ChangeTrees
from harness.checks.names import ResultsByTest, strip_parameters
from harness.config.repo_config import Check
from harness.git.mirror import GitMirror
from harness.languages.catalog import find_tests, shows_build_failure
from harness.languages.definitions import DefinedTest
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.tickets.evidence import CheckOutcome, CheckResult, TestResult

_MAX_IN_CHANGED_FILES = 2  # where a change that hides its own failures would act
_MAX_FILES_TRIED = 200
_random = random.SystemRandom()


@dataclass(frozen=True)
class PlantedFailingTests:
    tree: str
    marks: Sequence[str]  # the random part of each canary's name
    tests: Sequence[DefinedTest] = ()
    neighbours: Sequence[DefinedTest] = ()  # one for each mark

    def extract_from(self, result: CheckResult, check: Check) -> CheckResult:
        """Move the canaries out of the result's tests."""
        if not self.marks:
            return result
        if check.report == "none":
            if result.status and shows_build_failure(result.whole_output or result.output):
                return result.replace(canaries=(None,))  # it may never have run
            return result.replace(canaries=("passed" if result.status == 0 else "failed",))
        outcomes: list[CheckOutcome | None] = []
        taken: set[str] = set()
        for at in range(len(self.marks)):
            own = self._find_results(at, result)
            taken.update(test.id for test in own)
            # An inherited canary is reported once per subclass, and some of those may be skipped.
            seen = {test.outcome for test in own}
            order: tuple[CheckOutcome, ...] = ("passed", "failed", "skipped")
            outcomes.append(next((outcome for outcome in order if outcome in seen), None))
        others = (test for test in result.tests if test.id not in taken)
        return result.replace(tests=tuple(others), canaries=tuple(outcomes))

    def _find_results(self, at: int, result: CheckResult) -> list[TestResult]:
        named = [test for test in result.tests if self.marks[at] in test.name.lower()]
        if named or not (self.neighbours and self.neighbours[at].may_be_unreported):
            return named
        if around := ResultsByTest(result.tests).find(self.neighbours[at]):
            return around if self.neighbours[at].inner_canary else []
        # Only its program is reported. That can be told only of a lone canary, in a clean suite.
        failed = [test for test in result.tests if test.outcome == "failed" and not test.load_error]
        return failed if len(self.marks) == 1 else []


def plant_canaries(
    mirror: GitMirror, tree: str, beside: Sequence[DefinedTest]
) -> PlantedFailingTests:
    """Add a canary after each of these tests, which must be in different files."""
    marks = ["".join(_random.choices(string.ascii_lowercase, k=9)) for _ in beside]
    files = mirror.list_files(tree) if beside else {}
    entries, planted = {}, []
    for test, mark in zip(beside, marks, strict=True):
        source = insert_canary(mirror.read(tree, test.path) or b"", test, mark)
        entries[test.path] = mirror.write_blob(source, files[test.path].mode)
        planted += [each for each in find_tests(test.path, source) if mark in each.name.lower()]
    return PlantedFailingTests(mirror.edit_tree(tree, entries), marks, planted, beside)


def insert_canary(source: bytes, beside: DefinedTest, mark: str) -> bytes:
    tests = find_tests(beside.path, source)
    # Several tests may share the key, and in the base's version none may be able to hold a canary.
    namesakes = (test for test in tests if test.key == beside.key)
    neighbour = max(namesakes, key=lambda test: test.can_have_neighbour)
    margin = neighbour.get_margin(source).decode(errors="replace")
    indent = margin.removesuffix(margin.lstrip(" \t"))
    b, a = sorted(_random.sample(range(2, 9999), 2))
    if inner := neighbour.inner_canary:
        at, statement = inner
        return source[:at] + statement.format(a=a, b=b).encode() + source[at:]
    styles = _find_assertion_styles(tests, source)
    canaries = "\n".join(
        neighbour.render_neighbour(mark + letter, style.format(a=a, b=b), indent)
        for letter, style in zip(string.ascii_lowercase, styles, strict=False)
    )
    lines = "".join(f"\n{indent}{line}" for line in canaries.splitlines())
    return source[: neighbour.end_byte] + f"\n{lines}\n".encode() + source[neighbour.end_byte :]


def _find_assertion_styles(tests: Sequence[DefinedTest], source: bytes) -> list[str]:
    """Find every style in the file, since a change may disable only the one that its test uses."""
    known = tests[0].FAILING_ASSERTIONS
    # A bare `equal` may be anybody's function, and `fc.assert` says nothing of `assert`.
    imported = (f"import {name};" for name in tests[0].list_imported_assertions(source))
    text = "\n".join([*(test.text for test in tests), *imported])
    used = [
        failure
        for style, failure in known.items()
        if re.search((r"(?<![\w.$])" if style[0].isalpha() else "") + re.escape(style), text)
    ]
    return used or [*known.values()][-1:]


def choose_neighbours(
    check: Check, comparison: ChangeTrees, base: CheckResult
) -> list[DefinedTest]:
    """Choose the tests to plant canaries beside. They passed on the base, and the head has them."""
    scope, folder = GlobSet(check.scope or ["**"]), "" if check.cwd == "." else f"{check.cwd}/"
    candidates = [p for p in comparison.test_sources if p.startswith(folder) and p in scope]
    # Seeded, so that a second review plants the same ones.
    random.Random(comparison.base_tree).shuffle(candidates)
    edited = {edit.path for edit in comparison.edits}
    with_new_tests = {edit.path for edit in comparison.test_edits}

    reported = ResultsByTest(base.tests)

    def passes(test: DefinedTest) -> bool:
        results = reported.find(test)
        # A class's parameters would be asked of the canary too.
        in_a_class = test.HAS_QUALIFIED_NAME and test.scope
        has_cases = in_a_class and any(t.name != strip_parameters(t) for t in results)
        return {t.outcome for t in results} == {"passed"} and not has_cases

    def is_unreported(test: DefinedTest) -> bool:
        is_in_a_program = test.may_be_unreported and base.is_green and not reported.find(test)
        return check.report == "none" or is_in_a_program

    def choose(is_suitable: Callable[[DefinedTest], bool]) -> Iterator[DefinedTest]:
        def find_in(files: set[str]) -> Iterator[DefinedTest]:
            return _find_neighbours(comparison, [p for p in candidates if p in files], is_suitable)

        changed = chain(find_in(with_new_tests), find_in(edited - with_new_tests))
        yield from islice(changed, _MAX_IN_CHANGED_FILES)
        yield from islice(find_in({*candidates} - edited), 1)

    by_name = [] if check.report == "none" else list(choose(passes))
    return by_name or list(islice(choose(is_unreported), 1))  # one exit status, one canary


def _find_neighbours(
    comparison: ChangeTrees, paths: list[str], is_suitable: Callable[[DefinedTest], bool]
) -> Iterator[DefinedTest]:
    """Yield the last suitable test of each file."""
    paths = sorted(paths, key=lambda path: "test" not in path.rpartition("/")[2])[:_MAX_FILES_TRIED]
    oids = [comparison.head_files[path].oid for path in paths]
    contents = comparison.mirror.read_blobs(oids, MAX_SOURCE_BYTES) if paths else {}
    # Where only the code around them changed, the base has all of a file's tests.
    edited = {edit.path for edit in comparison.test_edits}
    before = {definition.key for definition in comparison.tests.old}
    had_tests = {definition.path for definition in comparison.tests.old}

    def can_hold(test: DefinedTest) -> bool:
        is_new = test.path in edited and test.key not in before
        return not is_new and test.can_have_neighbour and is_suitable(test)

    for path, oid in zip(paths, oids, strict=True):
        if path not in edited or path in had_tests:
            tests = reversed(find_tests(path, contents.get(oid, b"")))
            yield from islice(filter(can_hold, tests), 1)
