"""Keep a report readable, however many findings of one kind a change earns."""

from collections import Counter
from collections.abc import Iterable, Iterator

from harness.tickets.evidence import Finding

MAX_PER_CODE = 10


def limit_findings(findings: Iterable[Finding]) -> Iterator[Finding]:
    seen: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        seen[finding.code, finding.severity] += 1
        if seen[finding.code, finding.severity] <= MAX_PER_CODE:
            yield finding
    for (code, severity), total in seen.items():
        if total > MAX_PER_CODE:
            message = f"There are {total - MAX_PER_CODE} more of the kind {code}."
            yield Finding.model_validate({"code": code, "severity": severity, "message": message})
