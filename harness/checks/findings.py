"""Build findings, with one function for each severity."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from harness.base.text import one_line
from harness.languages.definitions import DefinedTest
from harness.tickets.evidence import Finding, Severity

MAX_PER_CODE = 10


def make_finding(
    severity: Severity,
    code: str,
    message: str,
    at: DefinedTest | str | None = None,
    line: int | None = None,
    **fields: object,
) -> Finding:
    """Build a finding. `at` is its location: a test, or a path to go with `line`."""
    path, line = (at.path, at.line) if isinstance(at, DefinedTest) else (at, line)
    fields |= {"path": path and one_line(path, 400), "line": line}
    return Finding.model_validate({"code": code, "severity": severity, "message": message} | fields)


reject = partial(make_finding, "reject")
escalate = partial(make_finding, "needs_human")
note = partial(make_finding, "note")


def limit_findings(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Keep the first few findings of each code and count the rest, so a report stays readable."""
    seen: Counter[tuple[Severity, str]] = Counter()
    for finding in findings:
        seen[finding.severity, finding.code] += 1
        if seen[finding.severity, finding.code] <= MAX_PER_CODE:
            yield finding
    for (severity, code), total in seen.items():
        if (rest := total - MAX_PER_CODE) > 0:
            yield make_finding(severity, code, f"There are {rest} more of the kind {code}.")
