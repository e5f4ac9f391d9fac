"""The secrets that a change brings, as findings."""

from collections.abc import Sequence

from harness.checks.comparison import Comparison
from harness.records.evidence import Finding
from harness.secrets.leaks import Leak, LeakFinder, Source
from harness.settings import Settings
from harness.text import one_line
from sentinel.static.limit import at_most


def findings(comparison: Comparison, settings: Settings) -> list[Finding]:
    finder = LeakFinder(settings, comparison.mirror, [comparison.base])
    leaks = finder.in_commits(comparison.head, comparison.kinds)
    return list(at_most(_finding(leak, comparison) for leak in leaks))


def text_findings(
    comparison: Comparison, settings: Settings, texts: Sequence[Source]
) -> list[Finding]:
    leaks = LeakFinder(settings, comparison.mirror, [comparison.base]).in_texts(texts)
    return list(at_most(_finding(leak, comparison) for leak in leaks))


def _finding(leak: Leak, comparison: Comparison) -> Finding:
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
