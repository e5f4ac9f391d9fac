"""Parse JUnit XML in the dialects of pytest, xmlrunner, Vitest, Jest, Mocha, Node and others."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple
from xml.etree.ElementTree import Element

from harness.checks.reports import junit_xml
from harness.checks.reports.common import (
    is_javascript_file,
    make_load_error,
    qualify_suite,
    strip_volatile_parts,
)
from harness.checks.reports.junit_xml import find_failures, read_attribute, read_count
from harness.languages.catalog import RUNNERS
from harness.sandbox.protocol import REPO
from harness.tickets.evidence import TestResult

_UNLOADABLE = ("Test suite failed to run", "unittest.loader._FailedTest")
_HOOK = re.compile(r'(setUp|tearDown)(Class|Module) \(|"(before|after) (all|each)" hook')
_SUBTEST = re.compile(r"(\w+) [(\[]")
# JUnit 5 names a method with its parameters' types, which one version of Surefire puts in braces.
_JAVA_METHOD = re.compile(r"(\w+)[({][\w$., \[\]]*[)}]((?:\[\d+\])*)")
_JAVA_CLASS = re.compile(r"(\w+\.)*[A-Z][\w$]*")
_MAX_PARENTS = 8
_DIALECTS = [runner.read_junit_case for runner in RUNNERS if runner.read_junit_case]


class _JunitSuite(NamedTuple):
    element: Element
    title: str
    prefix: str  # the titles of all the suites down to this one, as a prefix for a name
    parents: tuple[str, ...]  # the innermost of those titles, as far as they are stable


def parse(text: str) -> Iterator[TestResult]:
    root = junit_xml.parse_xml(text)
    junit_xml.check_counts(root)
    pending = [_enter(root, _JunitSuite(root, "", "", ()))]
    while pending:
        suite = pending.pop()
        yield from _read_suite(root, suite)
        inner = (e for e in reversed(suite.element) if e.tag != "testcase" and len(e))
        pending += [_enter(element, suite) for element in inner]


def _enter(element: Element, outer: _JunitSuite) -> _JunitSuite:
    title = read_attribute(element, "name")[:400]
    if element.tag != "testsuite":
        return outer._replace(element=element, title=title)
    file = element.get("file", "")
    names = map(strip_volatile_parts, [file, title] if file.startswith(f"{REPO}/") else [title])
    parents = (*outer.parents, *names)[-_MAX_PARENTS:]
    return _JunitSuite(element, title, f"{outer.prefix}{title} > "[-400:], parents)


def _read_suite(root: Element, suite: _JunitSuite) -> Iterator[TestResult]:
    group = suite.element
    cases = group.findall("testcase")
    tests = _read_entries(cases, suite)
    # The suite titles of these runners tell nothing apart: they are the same throughout, or, as
    # Jest's, those of whichever test comes first.
    if junit_xml.is_from_pytest(root, group):
        # It gives each test a name of its own, and writes a failed try as an empty entry. Two
        # entries with results are a test and its teardown, or runs on two workers.
        yield from (_merge_tries(tries) for tries in _group_by_id(tests))
    elif _is_from_javascript(root, suite, cases):
        # These retry within one entry, so entries of one name are different tests.
        files = [name for name in suite.parents if is_javascript_file(name) and "/" in name]
        yield from (_qualify(test, files) for test in tests)
    elif in_dialect := _read_dialect(cases, suite):
        yield from in_dialect
    else:
        for test in _resolve_repeats(tests, group):
            yield _qualify(test, suite.parents) if test.suite else _nest(test, suite.parents)
    if failures := find_failures(group):
        yield make_load_error(strip_volatile_parts(suite.title), "(suite)", _join_errors(failures))


def _read_dialect(cases: Sequence[Element], suite: _JunitSuite) -> list[TestResult]:
    """Let the runner that knows every entry as its own read them."""
    for read in _DIALECTS:
        found = (read(case, _read_case(case, suite)) for case in cases)
        if len(tests := [test for test in takewhile(bool, found) if test]) == len(cases):
            return tests
    return []


def _is_from_javascript(root: Element, suite: _JunitSuite, cases: Sequence[Element]) -> bool:
    return (
        root.get("name") == "jest tests"
        or suite.title == "Mocha Tests"
        or any(_is_from_node(suite, case) or _has_javascript_file(case) for case in cases)
    )


def _has_javascript_file(case: Element) -> bool:
    return any(is_javascript_file(case.get(key, "")) for key in ("classname", "file"))


def _is_from_node(suite: _JunitSuite, case: Element) -> bool:
    """Node reports no class, so only the nesting tells its tests apart."""
    has_nodes_shape = suite.element.tag == "testsuites" or "disabled" in suite.element.attrib
    return case.get("classname") == "test" and has_nodes_shape


def _qualify(test: TestResult, parents: Sequence[str]) -> TestResult:
    """Qualify a test's suite. A load error is named after its file or hook already."""
    return test if test.load_error else qualify_suite(test, parents)


def _nest(test: TestResult, parents: Sequence[str]) -> TestResult:
    """Prefix a test that has no class with its suites: "works" alone identifies nothing."""
    prefix = "".join(f"{name} > " for name in parents if name)[-400:]
    return test if test.load_error else test.replace(name=prefix + test.name)


def _resolve_repeats(tests: Sequence[TestResult], group: Element) -> Iterator[TestResult]:
    """From an unknown runner, entries of one name may be tries of one test, or several tests."""
    repeats = _group_by_id(tests)
    failing = sum(tries[-1].outcome == "failed" for tries in repeats)
    counted = read_count(group, "tests"), read_count(group, "failures"), read_count(group, "errors")
    if counted in ((len(repeats), failing, 0), (len(repeats), failing, None)):
        return (tries[-1] for tries in repeats)  # the suite itself counts only the last tries
    # All are kept, so that none can hide another. The last comes first and so gets the plain
    # name, since that is the one that counts if they are tries.
    return (test for tries in repeats for test in reversed(tries))


def _group_by_id(tests: Sequence[TestResult]) -> list[list[TestResult]]:
    by_id: dict[str, list[TestResult]] = defaultdict(list)
    for test in tests:
        by_id[test.id].append(test)
    return list(by_id.values())


def _merge_tries(tries: Sequence[TestResult]) -> TestResult:
    if failed := [test for test in tries if test.outcome == "failed"]:
        return failed[0].replace(failed_parts=sum(test.failed_parts for test in failed))
    return tries[-1]


def _read_entries(cases: Sequence[Element], suite: _JunitSuite) -> list[TestResult]:
    names = sorted(read_attribute(case, "name") for case in cases)
    tests: list[TestResult] = []
    failed: dict[str, int] = {}  # each one's place in `tests`
    for case in cases:
        test = _read_case(case, suite)
        if test.outcome == "failed":
            if test.id in failed and _is_part_of_a_test(case):
                whole = tests[failed[test.id]]
                tests[failed[test.id]] = whole.replace(failed_parts=whole.failed_parts + 1)
                continue
            failed[test.id] = len(tests)
            # Vitest reports a file that does not load, or a group whose hook fails, as a test.
            is_container = test.name == suite.title or _is_a_group(test.name, names)
            if test.suite == suite.title and is_container:
                test = test.replace(load_error=True)
        tests.append(test)
    return tests


def _read_case(case: Element, parent: _JunitSuite) -> TestResult:
    suite, file = read_attribute(case, "classname"), case.get("file", "")
    if "name" not in case.attrib:  # as pytest leaves the test during which it was stopped
        message = "The report names no test here, so the run was probably interrupted."
        return make_load_error(suite, "(unnamed)", message).replace(ends_the_run=True)
    name = read_attribute(case, "name").removeprefix(f"{REPO}/") or "(untitled)"
    failures, outcome = find_failures(case), junit_xml.read_outcome(case)
    message, why = _join_errors(failures), failures[0].get("message") if failures else ""
    is_load_error = (
        suite in _UNLOADABLE
        or why == "collection failure"
        or (why == "test failed" and "exitCode:" in message)
        or bool(_HOOK.match(name))
        # Java's `@BeforeAll` is reported with no name.
        or (case.get("name") == "" and "." in suite and not _has_javascript_file(case))
    )
    if subtest := _match_subtest(case):
        name = subtest[1]
    elif (method := _JAVA_METHOD.fullmatch(name)) and _JAVA_CLASS.fullmatch(suite) and not file:
        name = method[1] + method[2]
    elif _is_from_node(parent, case):
        suite, name = "", parent.prefix + name
    # Mocha and newer Nodes name the file apart from the class. Without it, names would collide.
    if file.startswith(f"{REPO}/"):
        file = file.removeprefix(f"{REPO}/")
        suite, name = file, f"{suite} > {name}" if suite else name
    return TestResult(
        suite=suite,
        name=name,
        outcome=outcome,
        message=message if outcome == "failed" else "",
        file="" if file.startswith("/") else file,
        load_error=outcome == "failed" and is_load_error,
        # Mocha drops the rest of the group, whose tests could have run.
        ends_the_run=outcome == "failed" and '"after each" hook' in name,
        failed_parts=len(case.findall("failure")) or 1,
    )


def _join_errors(failures: list[Element]) -> str:
    return "\n".join(map(junit_xml.read_message, failures))


def _match_subtest(case: Element) -> re.Match[str] | None:
    """xmlrunner names a subtest only while it fails, so that name could never be seen to pass."""
    from_xmlrunner = case.get("classname") and case.get("file", "").endswith(".py")
    return _SUBTEST.match(case.get("name", "")) if from_xmlrunner else None


def _is_part_of_a_test(case: Element) -> bool:
    """Whether the entry is a subtest, or pytest's second entry for a failed teardown."""
    why = (failure.get("message", "") for failure in find_failures(case))
    return bool(_match_subtest(case)) or any(text.startswith("failed on teardown") for text in why)


def _is_a_group(name: str, sorted_names: list[str]) -> bool:
    at = bisect_left(sorted_names, f"{name} > ")
    return any(other.startswith(f"{name} > ") for other in sorted_names[at : at + 1])
