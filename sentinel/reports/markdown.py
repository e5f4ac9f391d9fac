"""A review as Markdown. Whatever the change or an agent wrote stays text."""

import re
from collections.abc import Sequence

from harness.markup import block, cell, code, inline
from harness.records.evidence import Finding
from harness.text import tail
from sentinel.amendments import FROZEN_TEST_CHANGED
from sentinel.reports import outline
from sentinel.review import Review


def as_markdown(review: Review, limit: int | None = None) -> str:
    """To fit `limit`, every list is cut at the same length, so no section is lost."""
    most = max(len(review.findings), len(review.criteria), len(review.checks), 64)
    text = _document(review, most)
    while limit and len(text) > limit and most > 1:
        most //= 2
        text = _document(review, most)
    return text


def finding_as_markdown(finding: Finding, *, placed: bool = True) -> str:
    where = f" ({code(outline.place(finding))})" if placed and finding.path else ""
    line = f"{inline(finding.message, 4000)}{where} `{finding.code}`"
    if finding.code == FROZEN_TEST_CHANGED and finding.detail:
        return f"{line}\n\n{block(finding.detail, 4000, 'diff')}"
    shows = finding.detail and finding.severity != "note"
    return f"{line}\n\n{block(tail(finding.detail, 800), 800)}" if shows else line


def _document(review: Review, most: int) -> str:
    blocks = [f"**{outline.HEADLINES[review.verdict]}.** {inline(review.reason)}"]
    for title, findings in outline.grouped(review).items():
        items = (re.sub(r"\n(?=.)", "\n  ", finding_as_markdown(f)) for f in findings[:most])
        blocks += [f"### {title}", *(f"- {item}" for item in items), *_rest(findings, most)]
    if rows := outline.criteria_rows(review):
        table = [outline.CRITERIA_COLUMNS, ("---",) * 3, *(map(cell, r) for r in rows[:most])]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in table)
        blocks += ["### Criteria", lines, *_rest(rows, most)]
    if checks := review.checks:
        lines = "\n".join(f"- {inline(outline.check_line(check))}" for check in checks[:most])
        blocks += ["### Checks", lines, *_rest(checks, most)]
    if review.critic:
        blocks += ["### The critic's report", block(review.critic, most * 1024)]
    return "\n\n".join([*blocks, outline.footer(review)]) + "\n"


def _rest(items: Sequence[object], most: int) -> list[str]:
    return [f"And {len(items) - most} more, left out for length."] * (len(items) > most)
