"""PHPUnit."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from harness.languages.runners import SelectedName, TestRunner, match_any
from harness.sandbox.protocol import REPO
from harness.tickets.evidence import TestResult

_DATA_SET = re.compile(r'(\S+) with data set (?:#(\d+)|"(.*)")', re.S)
# Before version 10, an entry of this name stands for a class or a provider that could not be used.
_STAND_INS = ("Error", "Warning")
_RISKY = (r"PHPUnit\Framework\RiskyTestError", r"PHPUnit\Framework\OutputError")


def _build_options(names: Sequence[SelectedName]) -> list[str]:
    methods = match_any(re.sub(r"\W.*", "", name.function, flags=re.S) for name in names)
    # A stand-in is matched by its message, which names the test in the same way.
    return ["--filter", rf"/::{methods}(\b| |$)/"]


def _read_case(case: Element, usual: TestResult) -> TestResult | None:
    """Name it by its class alone. The suites around it depend on how PHPUnit was started."""
    name, owner, file = (case.get(key, "") for key in ("name", "class", "file"))
    if name in _STAND_INS and any("PHPUnit" in fault.get("type", "") for fault in case):
        return _read_stand_in(case, usual)
    if "assertions" not in case.attrib or not (file or name).endswith((".php", ".phpt")):
        return None
    if found := _DATA_SET.fullmatch(name):
        name = f"{found[1]}[{found[2] or found[3]}]"
    faults = [each for each in case if each.tag in ("error", "failure")]
    if faults and all(map(_is_only_risky, faults)):
        usual = usual.replace(outcome="passed", message="")
    elif case.find("warning") is not None and case.get("assertions") == "0" and not faults:
        usual = usual.replace(outcome="skipped")  # the warning ended it before it checked anything
    return usual.replace(
        suite=owner.replace("\\", "."),
        name=name.removeprefix(f"{REPO}/"),
        file=file.removeprefix(f"{REPO}/") if file.startswith(f"{REPO}/") else "",
        # The first line only names the test.
        message=re.sub(r"\A[\w\\]+::\w.*\n", "", usual.message),
    )


def _is_only_risky(fault: Element) -> bool:
    """Version 9 lists a risky test as an error, though it passes. Later ones list it as passing."""
    # It also calls a test risky that its time limit cut short.
    return fault.get("type") in _RISKY and "Execution aborted after" not in (fault.text or "")


def _read_stand_in(case: Element, usual: TestResult) -> TestResult:
    text = "".join(case.itertext()).strip()
    found = re.search(r"(?<![\w\\])([\w\\]+)::(\w+)|class \"([\w\\]+)", text)
    owner, method, empty = found.groups("") if found else ("", "", "")
    is_broken = usual.outcome == "failed" or "is invalid" in text
    return TestResult(
        suite=(owner or empty).replace("\\", "."),
        name=method or usual.name,
        outcome="failed" if is_broken else "skipped",
        message=text if is_broken else "",
        load_error=is_broken,
    )


PHPUNIT = TestRunner(
    "phpunit",
    command=r"(?:simple-)?phpunit(?:\.phar)?",
    build_options=_build_options,
    fail_fast=r"--stop-on-(failure|defect|error)",
    fails_unreported=r"(?i)fail-?on-?\w+|<extensions",
    read_junit_case=_read_case,
)
