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


def render_evidence(review: Review) -> str:
    """What the platform found, with no verdict, which would lead the critic."""
    return "\n\n".join(_render_facts(review, max(len(review.findings), len(review.criteria), 64)))


def render_finding(finding: Finding, *, placed: bool = True) -> str:
    where = f" ({md_code(content.format_location(finding))})" if placed and finding.path else ""
    has_code = "\n```" in finding.message
    first, _, rest = finding.message.partition("\n") if has_code else (finding.message, "", "")
    line = f"{md_inline(first, 4000)}{where} `{finding.code}`"
    blocks = [f"{line} {content.OPINION}" if content.is_opinion(finding) else line]
    if rest:
        blocks.append(md_block(rest, 4000))
    if finding.command:
        blocks.append(md_block(finding.command, 4000, "bash"))
    if finding.code == FROZEN_TEST_CHANGED and finding.detail:
        blocks.append(md_block(finding.detail, 4000, "diff"))
    elif finding.detail and finding.severity != "note":
        blocks.append(md_block(tail(finding.detail, 800), 800))
    return "\n\n".join(blocks)


def _render_document(review: Review, most: int) -> str:
    blocks = [f"**{content.HEADLINES[review.verdict]}.** {md_inline(review.reason)}"]
    blocks += _render_facts(review, most)
    if runs := content.list_runs(review):
        blocks += [f"### {content.RUNS_TITLE}", *map(_render_run, runs[:most])]
        blocks += _describe_omitted(runs, most)
    if review.critic:
        blocks += ["### The critic's report", md_block(review.critic, most * 1024)]
    if content.ran_nothing(review):
        blocks.append(content.RAN_NOTHING)
    return "\n\n".join([*blocks, content.format_footer(review)]) + "\n"


def _render_run(run: content.ShownRun) -> str:
    blocks = [md_inline(run.title, 400), md_block(run.command, 2000, "bash"), md_inline(run.result)]
    blocks += [md_block(f"{side}:\n{tail(text, 800)}", 820) for side, text in run.outputs.items()]
    return _render_item("\n\n".join(blocks))


def _render_item(text: str) -> str:
    return "- " + re.sub(r"\n(?=.)", "\n  ", text)


def _render_facts(review: Review, most: int) -> list[str]:
    blocks = []
    for title, findings in content.group_findings(review).items():
        blocks += [f"### {title}", *(_render_item(render_finding(f)) for f in findings[:most])]
        blocks += _describe_omitted(findings, most)
    if rows := content.format_criteria(review):
        table = [content.CRITERIA_COLUMNS, ("---",) * 3, *(map(md_cell, r) for r in rows[:most])]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in table)
        blocks += ["### Criteria", lines, *_describe_omitted(rows, most)]
    if checks := review.checks:
        lines = "\n".join(f"- {md_inline(content.format_check(check))}" for check in checks[:most])
        blocks += ["### Checks", lines, *_describe_omitted(checks, most)]
    return blocks


def _describe_omitted(items: Sequence[object], most: int) -> list[str]:
    return [f"And {len(items) - most} more, left out for length."] if len(items) > most else []
