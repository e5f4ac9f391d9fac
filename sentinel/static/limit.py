"""Keep a report readable, however many findings of one kind a change earns."""

from collections import Counter
from collections.abc import Iterable, Iterator

from harness.records.evidence import Finding

MOST_OF_A_KIND = 10


def at_most(findings: Iterable[Finding]) -> Iterator[Finding]:
    seen: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        seen[finding.code, finding.severity] += 1
        if seen[finding.code, finding.severity] <= MOST_OF_A_KIND:
            yield finding
    for (code, severity), total in seen.items():
        if total > MOST_OF_A_KIND:
            message = f"There are {total - MOST_OF_A_KIND} more of the kind {code}."
            yield Finding.model_validate({"code": code, "severity": severity, "message": message})
