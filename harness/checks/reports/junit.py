"""JUnit XML, as pytest, Vitest, Jest and `node --test` write it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from harness.records.evidence import Outcome, TestResult

_LOAD_ERRORS = ("collection failure", "Test suite failed to run")


def parse(document: bytes) -> Iterator[TestResult]:
    try:
        root = fromstring(document)
    except DefusedXmlException as error:
        raise ValueError("it declares XML entities, which are not read") from error
    except (ParseError, LookupError) as error:
        raise ValueError(f"it is not well-formed XML ({error})") from error
    if root.tag not in ("testsuites", "testsuite"):
        raise ValueError("it is not JUnit XML")
    pending = [(root, "")]
    while pending:
        element, around = pending.pop()
        if element.tag == "testcase":
            yield _test(element, around)
            continue
        if element.tag == "testsuite":
            around = f"{around}{element.get('name', '')} > "[-400:]
        pending += [(child, around) for child in reversed(element)]


def _test(case: Element, around: str) -> TestResult:
    suite, name = case.get("classname", ""), case.get("name", "")
    if suite == "test":  # Node's name for every class; only the nesting tells its tests apart
        suite, name = "", around + name
    failures = [child for child in case if child.tag in ("failure", "error")]
    skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled")
    outcome: Outcome = "failed" if failures else "skipped" if skipped else "passed"
    said = [child.text or child.get("message", "") for child in failures]
    return TestResult(
        suite=suite,
        name=name,
        outcome=outcome,
        message="\n".join(said),
        file=case.get("file", ""),
        load_error=bool(failures)
        and (
            failures[0].get("message") in _LOAD_ERRORS
            or suite in (name, *_LOAD_ERRORS, "unittest.loader._FailedTest")
            or (not suite and name.startswith("/"))
        ),
    )
