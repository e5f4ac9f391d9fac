"""JUnit XML, as pytest, xmlrunner, Vitest, Jest, Mocha and `node --test` each write it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from harness.records.evidence import Outcome, TestResult
from harness.workspaces.protocol import REPO

_UNLOADABLE = ("Test suite failed to run", "unittest.loader._FailedTest")
_HOOK = re.compile(r'(setUp|tearDown)(Class|Module) \(|"(before|after) (all|each)" hook')
_SUBTEST = re.compile(r"(\w+) [(\[]")
_COLOUR = re.compile(r"#x1B\[[0-9;]*m")  # as pytest spells an escape, which XML cannot hold
_STATUSES: dict[str, Outcome] = {
    **dict.fromkeys(("notrun", "disabled", "skipped"), "skipped"),
    **dict.fromkeys(("fail", "failed", "error"), "failed"),
}


def parse(document: bytes) -> Iterator[TestResult]:
    try:
        root = fromstring(document)
    except DefusedXmlException as error:
        raise ValueError("it declares XML entities, which are not read") from error
    except (ParseError, LookupError, ValueError) as error:
        raise ValueError(f"it is not well-formed XML ({str(error)[:200]})") from error
    if root.tag not in ("testsuites", "testsuite"):
        raise ValueError("it is not JUnit XML")
    pending = [(root, "")]
    while pending:
        group, around = pending.pop()
        title = group.get("name", "")[:400]
        if group.tag == "testsuite":
            around = f"{around}{title} > "[-400:]
        yield from _tests_in(group, title, around)
        pending += [(e, around) for e in reversed(group) if e.tag != "testcase" and len(e)]


def _tests_in(group: Element, title: str, around: str) -> Iterator[TestResult]:
    cases = group.findall("testcase")
    # Node names no class. Only the nesting tells its tests apart.
    from_node = group.tag == "testsuites" or "disabled" in group.attrib
    names = sorted(case.get("name", "") for case in cases)
    failed: set[str] = set()
    for case in cases:
        test = _test(case, around if from_node else None)
        if test.outcome == "failed":
            if test.id in failed and _is_part_of_a_test(case):
                continue
            failed.add(test.id)
            # Vitest reports a file that does not load, or a group whose hook fails, as a test.
            if test.suite == title and (test.name == title or _is_a_group(test.name, names)):
                test = test.but(load_error=True)
        yield test
    if failures := _failures(group):
        said = _said(failures)
        yield TestResult(
            suite=title, name="(suite)", outcome="failed", message=said, load_error=True
        )


def _test(case: Element, around: str | None) -> TestResult:
    suite, file = case.get("classname", "").strip(), case.get("file", "")
    name = own = case.get("name", "").strip().removeprefix(f"{REPO}/")
    if not name:  # as pytest leaves the test during which it was stopped
        said = "The report names no test here, so the run was probably interrupted."
        return TestResult(
            suite=suite, name="(unnamed)", outcome="failed", message=said, load_error=True
        )
    failures, outcome = _failures(case), _outcome(case)
    said, why = _said(failures), failures[0].get("message") if failures else ""
    stands_in = (
        suite in _UNLOADABLE
        or why == "collection failure"
        or (why == "test failed" and "exitCode:" in said)
        or bool(_HOOK.match(own))
    )
    if subtest := _subtest(case):
        name = subtest[1]
    elif around is not None and suite == "test":
        suite, name = "", around + name
    # Mocha and newer Nodes name the file apart from the class. Without it, namesakes would collide.
    if file.startswith(f"{REPO}/"):
        file = file.removeprefix(f"{REPO}/")
        suite, name = file, f"{suite} > {name}" if suite else name
    return TestResult(
        suite=suite,
        name=name,
        outcome=outcome,
        message=said if outcome == "failed" else "",
        file="" if file.startswith("/") else file,
        load_error=outcome == "failed" and stands_in,
    )


def _outcome(case: Element) -> Outcome:
    skipped = case.find("skipped")
    if skipped is not None and skipped.get("type") == "todo":
        return "skipped"  # Node runs such a test, and does not mind if it fails
    if _failures(case):
        return "failed"
    return _STATUSES.get(case.get("status", ""), "passed" if skipped is None else "skipped")


def _failures(element: Element) -> list[Element]:
    return [child for child in element if child.tag in ("failure", "error")]


def _said(failures: list[Element]) -> str:
    texts = ((each.text or "").strip() or each.get("message", "") for each in failures)
    return _COLOUR.sub("", "\n".join(texts))


def _subtest(case: Element) -> re.Match[str] | None:
    """xmlrunner names a subtest only while it fails, so that name could never be seen to pass."""
    from_xmlrunner = case.get("classname") and case.get("file", "").endswith(".py")
    return _SUBTEST.match(case.get("name", "")) if from_xmlrunner else None


def _is_part_of_a_test(case: Element) -> bool:
    """Such as pytest's second entry for a test that fails, and then fails to tear down."""
    why = (failure.get("message", "") for failure in _failures(case))
    return bool(_subtest(case)) or any(text.startswith("failed on teardown") for text in why)


def _is_a_group(name: str, sorted_names: list[str]) -> bool:
    at = bisect_left(sorted_names, f"{name} > ")
    return any(other.startswith(f"{name} > ") for other in sorted_names[at : at + 1])
