"""A review as Markdown. Whatever the change or an agent wrote stays text."""

import re

from harness.text import fenced, tail
from sentinel.reports import outline
from sentinel.review import Review


def as_markdown(review: Review) -> str:
    blocks = [f"**{outline.HEADLINES[review.verdict]}.** {_inline(review.reason)}"]
    groups = outline.grouped(review)
    for title, findings in groups.items():
        blocks.append(f"### {title}")
        for finding in findings:
            where = f" ({_code(outline.place(finding))})" if finding.path else ""
            blocks.append(f"- {_inline(finding.message)}{where} `{finding.code}`")
            if finding.detail and finding.severity != "note":
                blocks.append(re.sub(r"(?m)^", "  ", fenced(tail(finding.detail, 800))))
    if rows := outline.criteria_rows(review):
        table = [outline.CRITERIA_COLUMNS, ("---",) * 3, *(tuple(map(_cell, row)) for row in rows)]
        blocks += ["### Criteria", "\n".join(f"| {' | '.join(row)} |" for row in table)]
    if review.checks:
        blocks += [
            "### Checks",
            "\n".join(f"- {_inline(outline.check_line(c))}" for c in review.checks),
        ]
    if review.critic:
        blocks += ["### The critic's report", fenced(review.critic)]
    return "\n\n".join([*blocks, outline.footer(review)]) + "\n"


def _inline(text: str) -> str:
    """Keeps `code`, and disarms the rest: markup, links, HTML, mentions and issue numbers."""
    parts = re.split(r"`([^`]+)`", " ".join(text.split()))
    return "".join(f"`{part}`" if at % 2 else _plain(part) for at, part in enumerate(parts))


def _plain(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>&~$!]", r"\\\g<0>", text)
    return re.sub(r"[@#](?=\w)|:(?=//)|(?<=www)\.", "\\g<0>\u2060", escaped)


def _code(text: str) -> str:
    return f"`{text.replace('`', chr(39))}`"


def _cell(text: str) -> str:
    return _inline(text).replace("|", "\\|")
