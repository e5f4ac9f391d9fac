"""Render a review as Markdown. Text from the change or from an agent is always escaped."""

import re
from collections.abc import Sequence

from harness.base.markup import md_block, md_cell, md_code, md_inline
from harness.base.text import tail
from harness.tickets.evidence import Finding
from sentinel.amendments import FROZEN_TEST_CHANGED
from sentinel.reports import content
from sentinel.review import Review


def render_markdown(review: Review, limit: int | None = None) -> str:
    """To fit `limit`, every list is cut at the same length, so no section is lost."""
    most = max(len(review.findings), len(review.criteria), len(review.checks), 64)
    text = _render_document(review, most)
    while limit and len(text) > limit and most > 1:
        most //= 2
        text = _render_document(review, most)
    return text


def render_finding(finding: Finding, *, placed: bool = True) -> str:
    where = f" ({md_code(content.format_location(finding))})" if placed and finding.path else ""
    line = f"{md_inline(finding.message, 4000)}{where} `{finding.code}`"
    if finding.code == FROZEN_TEST_CHANGED and finding.detail:
        return f"{line}\n\n{md_block(finding.detail, 4000, 'diff')}"
    shows = finding.detail and finding.severity != "note"
    return f"{line}\n\n{md_block(tail(finding.detail, 800), 800)}" if shows else line


def _render_document(review: Review, most: int) -> str:
    blocks = [f"**{content.HEADLINES[review.verdict]}.** {md_inline(review.reason)}"]
    for title, findings in content.group_findings(review).items():
        items = (re.sub(r"\n(?=.)", "\n  ", render_finding(f)) for f in findings[:most])
        blocks += [f"### {title}", *(f"- {item}" for item in items)]
        blocks += _describe_omitted(findings, most)
    if rows := content.format_criteria(review):
        table = [content.CRITERIA_COLUMNS, ("---",) * 3, *(map(md_cell, r) for r in rows[:most])]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in table)
        blocks += ["### Criteria", lines, *_describe_omitted(rows, most)]
    if checks := review.checks:
        lines = "\n".join(f"- {md_inline(content.format_check(check))}" for check in checks[:most])
        blocks += ["### Checks", lines, *_describe_omitted(checks, most)]
    if review.critic:
        blocks += ["### The critic's report", md_block(review.critic, most * 1024)]
    return "\n\n".join([*blocks, content.format_footer(review)]) + "\n"


def _describe_omitted(items: Sequence[object], most: int) -> list[str]:
    return [f"And {len(items) - most} more, left out for length."] if len(items) > most else []
