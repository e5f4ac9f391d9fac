"""Report the secrets that a change adds."""

from collections.abc import Sequence

from harness.base.settings import Settings
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import escalate, limit_findings, note
from harness.secrets.leaks import LeakFinder, SecretLeak, SecretScanInput
from harness.tickets.evidence import Finding


def scan_commits(comparison: ChangeTrees, settings: Settings) -> list[Finding]:
    finder = LeakFinder(settings, comparison.mirror, [comparison.base])
    leaks = finder.scan_commits(comparison.head, comparison.kinds)
    return list(limit_findings(_make_finding(leak, comparison) for leak in leaks))


def scan_texts(
    comparison: ChangeTrees, settings: Settings, texts: Sequence[SecretScanInput]
) -> list[Finding]:
    leaks = LeakFinder(settings, comparison.mirror, [comparison.base]).scan_texts(texts)
    return list(limit_findings(_make_finding(leak, comparison) for leak in leaks))


def _make_finding(leak: SecretLeak, comparison: ChangeTrees) -> Finding:
    source, entry = leak.source, comparison.head_files.get(leak.source.name)
    line = leak.line if entry and entry.oid == source.blob else None
    advice = " If it is real, revoke it." if source.content else ""
    report = escalate if leak.needs_a_person else note
    return report("secret", f"{leak}{advice}", source.name if source.blob else None, line)
