"""The secrets that a change brings, as findings."""

from collections.abc import Sequence

from harness.base.settings import Settings
from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.secrets.leaks import LeakFinder, ScanSource, SecretLeak
from harness.tickets.evidence import Finding
from sentinel.static.limit import limit_findings


def scan_commits(comparison: ChangeTrees, settings: Settings) -> list[Finding]:
    finder = LeakFinder(settings, comparison.mirror, [comparison.base])
    leaks = finder.scan_commits(comparison.head, comparison.kinds)
    return list(limit_findings(_make_finding(leak, comparison) for leak in leaks))


def scan_texts(
    comparison: ChangeTrees, settings: Settings, texts: Sequence[ScanSource]
) -> list[Finding]:
    leaks = LeakFinder(settings, comparison.mirror, [comparison.base]).scan_texts(texts)
    return list(limit_findings(_make_finding(leak, comparison) for leak in leaks))


def _make_finding(leak: SecretLeak, comparison: ChangeTrees) -> Finding:
    source = leak.source
    at_the_head = comparison.head_files.get(source.name)
    is_current = at_the_head is not None and at_the_head.oid == source.blob
    advice = " If it is real, revoke it." if source.content else ""
    return Finding(
        code="secret",
        severity="needs_human" if leak.needs_a_person else "note",
        message=f"{leak}{advice}",
        path=one_line(source.name, 400) if source.blob else None,
        line=leak.line if is_current else None,
    )
