"""Render a review as Markdown. Text from the change or from an agent is always escaped."""

import re
from collections.abc import Collection, Sequence

from harness.base.markup import md_block, md_code, md_details, md_inline
from harness.base.text import pluralise, tail
from harness.tickets.evidence import Finding
from sentinel.amendments import FROZEN_TEST_CHANGED
from sentinel.reports import content
from sentinel.review import Review

_NEXT_STEPS = {
    "approve": "",
    "needs_human": "A maintainer has to judge the points under To decide before this is merged.",
    "reject": "Do not merge this yet. Its author has to mend the points below.",
}
_ABOUT = "This is an automatic review by OpenFlows, which ran the repository's checks itself."
_ABOUT_UNCHECKED = "This is an automatic review by OpenFlows."
_ABOUT_CRITIC = "The critic is an AI model that reads the change and tries to break it."


def render_markdown(review: Review, limit: int | None = None, advice: str = "") -> str:
    """`advice` says how to decide on it. To fit `limit`, every list is cut at the same length."""
    most = max(len(review.findings), len(review.criteria), len(review.checks), 64)
    text = _render_document(review, most, advice)
    while limit and len(text) > limit and most > 1:
        most //= 2
        text = _render_document(review, most, advice)
    return text


def render_evidence(review: Review) -> str:
    """What the platform found, with no verdict, which would lead the critic."""
    most = max(len(review.findings), len(review.criteria), 64)
    findings = _render_findings(review, content.GROUPS.values(), most)
    return "\n\n".join([*findings, *_render_results(review, most)])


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


def _render_document(review: Review, most: int, advice: str) -> str:
    """The verdict, what to do and what stands in the way. The evidence is folded beneath."""
    *pressing, notes = content.GROUPS.values()
    evidence = [*_render_results(review, most), *_render_findings(review, [notes], most)]
    if runs := content.list_runs(review):
        evidence += [f"### {content.RUNS_TITLE}", *map(_render_run, runs[:most])]
        evidence += _describe_omitted(runs, most)
    if review.critic:
        evidence += ["### The critic's report", md_block(review.critic, most * 1024)]
    if content.ran_nothing(review):
        evidence.append(content.RAN_NOTHING)
    footer = f"Commits {content.format_footer(review)}"
    about = [_ABOUT if review.checks else _ABOUT_UNCHECKED, _ABOUT_CRITIC if review.critic else ""]
    blocks = [
        f"**{content.HEADLINES[review.verdict]}.** {md_inline(review.reason)}",
        f"{_NEXT_STEPS[review.verdict]} {advice}".strip(),
        *_render_findings(review, pressing, most),
        md_details(_summarise_evidence(review), "\n\n".join([*evidence, footer])),
        " ".join(filter(None, about)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _summarise_evidence(review: Review) -> str:
    rows, parts = review.criteria, []
    if rows:
        parts.append(f"{sum(row.result == 'met' for row in rows)} of {len(rows)} criteria met")
    if notes := sum(finding.severity == "note" for finding in review.findings):
        parts.append(pluralise(notes, "note"))
    return f"The evidence: {', '.join(parts)}" if parts else "The evidence"


def _render_run(run: content.ShownRun) -> str:
    blocks = [md_inline(run.title, 400), md_block(run.command, 2000, "bash"), md_inline(run.result)]
    blocks += [md_block(f"{side}:\n{tail(text, 800)}", 820) for side, text in run.outputs.items()]
    return _render_item("\n\n".join(blocks))


def _render_item(text: str) -> str:
    return "- " + re.sub(r"\n(?=.)", "\n  ", text)


def _render_findings(review: Review, titles: Collection[str], most: int) -> list[str]:
    blocks = []
    for title, findings in content.group_findings(review).items():
        if title in titles:
            blocks += [f"### {title}", *(_render_item(render_finding(f)) for f in findings[:most])]
            blocks += _describe_omitted(findings, most)
    return blocks


def _render_results(review: Review, most: int) -> list[str]:
    blocks = []
    if rows := content.format_criteria(review):
        # Not a table, in which a `|` needs an escape that readers of the raw text would see.
        lines = "\n".join(
            f"- {md_inline(criterion)}\n  - {md_inline(f'{result.capitalize()}: {evidence}')}"
            for criterion, evidence, result in rows[:most]
        )
        blocks += ["### Criteria", lines, *_describe_omitted(rows, most)]
    if checks := review.checks:
        lines = "\n".join(f"- {md_inline(content.format_check(check))}" for check in checks[:most])
        blocks += ["### Checks", lines, *_describe_omitted(checks, most)]
    return blocks


def _describe_omitted(items: Sequence[object], most: int) -> list[str]:
    return [f"And {len(items) - most} more, left out for length."] if len(items) > most else []
