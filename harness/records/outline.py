"""Find the sections and list items of loosely written Markdown.

A Markdown parser would not do: `**Goal:**` and `GOAL` are headings to the people who write them.
"""

import re
from collections.abc import Iterator, Mapping

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*")
_HEADING = re.compile(r"\s{0,3}(#{1,6})\s*(.*)")
_RULE = re.compile(r"\s*([-=_*])\1{2,}")
_BULLET = re.compile(r"(\s*)(?:[-*+\u2022\u2013]|\(?\d{1,3}[.)])\s+(?:\[[ xX]?\]\s+)?")
_TABLE_RULE = re.compile(r"\s*\|[-:|\s]+")
# Not the `**` of a glob, which touches a slash, and nothing inside backquotes.
_BOLD = re.compile(r"(`[^`]*`)|(?<![/\w*])\*\*(?![/*\s])|(?<![/*\s])\*\*(?![/*])")


def without_bold(text: str) -> str:
    return _BOLD.sub(lambda match: match[1] or "", text)


def sections(lines: list[str], titles: Mapping[str, str], one_line: str) -> dict[str, list[str]]:
    """The lines under each title. The `one_line` section may stand in the middle of another."""
    found: dict[str, list[str]] = {}
    current: list[str] = []
    depth = 0
    for line, in_code in _marking_code(lines):
        heading = None if in_code else _HEADING.fullmatch(line)
        title, rest = ("", "") if in_code else _title(heading[2] if heading else line, titles)
        if title == one_line and rest and title not in found:
            found[title] = [rest]
        elif title and heading and title in found:
            raise ValueError(f"the section `{title}` appears twice")
        elif title and title not in found and (heading or _stands_out(line, rest)):
            current = found[title] = [rest] if rest else []
            depth = len(heading[1]) if heading else 6
        elif heading and len(heading[1]) <= depth and not heading[2].upper().startswith("AC"):
            current = []  # a section of the writer's own
        elif in_code or not _RULE.fullmatch(line):
            current.append(line)
    return found


def items(
    lines: list[str], *, also_starts: re.Pattern[str] | None = None, line_each: bool = False
) -> list[str]:
    """A section's entries: bullets or table rows if it has any, or else its lines.

    Deeper lines continue an entry, unless `line_each` makes every bullet one of its own.
    """
    rows = [line.strip().strip("|") for line in lines if line.lstrip().startswith("|")]
    if any(_TABLE_RULE.fullmatch(line) for line in lines):
        return [": ".join(cell.strip() for cell in row.split("|")) for row in rows[2:]]
    bullets = [len(match[1]) for line in lines if (match := _BULLET.match(line))]
    found: list[str] = []
    labelled = False
    for line, in_code in _marking_code(lines):
        heading = None if in_code else _HEADING.fullmatch(line)
        bullet = None if in_code else _BULLET.match(line)
        text = (heading[2] if heading else line[bullet.end() :] if bullet else line).strip()
        if not text or _FENCE.fullmatch(line):
            continue
        if also_starts and not in_code and also_starts.match(without_bold(text)):
            found.append(text)
            labelled = labelled or not bullet
        elif heading:
            continue
        elif not labelled and (
            not bullets or (bullet and (line_each or len(bullet[1]) <= min(bullets) + 1))
        ):
            found.append(text)
        elif found and not line_each:
            found[-1] += f" {text}"
    return found


def _marking_code(lines: list[str]) -> Iterator[tuple[str, bool]]:
    opened = ""
    for line in lines:
        fence = _FENCE.fullmatch(line)
        yield line, bool(opened or fence)
        if fence and not opened:
            opened = fence[1]
        elif fence and fence[1].startswith(opened):
            opened = ""


def _title(line: str, titles: Mapping[str, str]) -> tuple[str, str]:
    plain = without_bold(line).strip().rstrip("#").strip()
    bullet = _BULLET.match(plain)
    name, _, rest = (plain[bullet.end() :] if bullet else plain).partition(":")
    name = " ".join(name.strip("_* ").split())
    for title, pattern in titles.items():
        if re.fullmatch(rf"(\d+ )?{pattern}", name, re.I):
            return title, rest.removeprefix("__ ").strip()
    return "", ""


def _stands_out(line: str, rest: str) -> bool:
    """`- Risks: none are added` in a list is an entry; `Risks: none` at the margin is a title."""
    return not line[:1].isspace() and not (rest and _BULLET.match(line))
