"""Find the sections and list items of loosely written Markdown.

A Markdown parser would not do: `**Goal:**` and `GOAL` are headings to the people who write them.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,}).*")
_HEADING = re.compile(r"\s{0,3}(#{1,6})(?![#\d])\s*(.*)")
_RULE = re.compile(r"\s*([-=_*])(?: ?\1){2,}")
_BULLET = re.compile(
    r"\s*(?:(?:[-*+\u2022\u2013\u2014]|\(?(?:\d{1,3}(?:\.\d{1,3})?|[a-z]|[ivx]{2,4})[.)]"
    r"|\d{1,3}\.\d{1,3}|\[[ x]?\]|[\u2610\u2611\u2705])(?:\s+|$)){1,3}",
    re.I,
)
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:|\s]+")
_CELL = re.compile(r"((?:`[^`]*`|\\\||[^|])*)\|?")
# Only pairs, and not the `**` of a glob, of a power or inside backquotes.
_BOLD = re.compile(r"(`[^`]*`)|(?<![/\w*])\*\*(?![/\s])((?:`[^`]*`|[^*`]|\*(?!\*))+)\*\*")
_AFTER_TITLE = re.compile(r":|\s[-=\u2013\u2014]\s")
_CAPTION = re.compile(r"[^\W\d_]+(?:[ -][^\W\d_]+){0,4}:?")
_ASIDE = re.compile(r"(?:\w+ )?notes?|out of scope|non-goals?|background|context|references", re.I)
# What belongs to a section however much it looks like the start of another.
_INNER = re.compile(r"[\W_]*(?:AC[ -]?\d|(?:test|check)s?:)", re.I)

# Below the six levels of heading, the ways to write a title from the clearest to the faintest.
_IN_BOLD, _ALONE, _RUN_IN, _IN_A_LIST = range(7, 11)


class _ContractLine(NamedTuple):
    text: str
    rank: int = 0  # none for a line that cannot start a section
    name: str = ""
    title: str = ""
    rest: str = ""


@dataclass
class ContractListItem:
    """A list item with what is nested in it, or else a line of prose or a heading."""

    lines: list[str]
    listed: bool
    indent: int = 0
    titled: bool = False  # so all that follows belongs to it, indented or not


def strip_bold(text: str) -> str:
    return _BOLD.sub(lambda match: match[1] or match[2], text)


def split_sections(
    lines: list[str], titles: Mapping[str, str], one_line: str
) -> dict[str, list[str]]:
    """The lines under each title, and under "" the others. `one_line` may interrupt a section."""
    read = list(_classify_lines(lines, titles))
    starts = {title: _pick_title_line(title, read) for title in titles}
    found: dict[str, list[str]] = {"": []}
    current, depth = found[""], 0
    for line in read:
        if line is starts.get(line.title):
            found[line.title] = [line.rest] if line.rest else []
            if not (line.title == one_line and line.rest):
                current, depth = found[line.title], line.rank
            continue
        if not (current or line.text):
            continue
        awaited = current is found.get(one_line) and not current  # `**fix**` is its value
        if not awaited and _starts_other_section(line, depth):
            current = found[""]
        current.append(line.text)
    return found


def parse_entries(
    lines: list[str],
    *,
    also_starts: re.Pattern[str] | None = None,
    continues: re.Pattern[str] | None = None,
) -> list[ContractListItem]:
    """A section, entry by entry. Wrapped lines are joined, and a table's rows are list items."""
    found: list[ContractListItem] = []
    wraps = False
    for line, in_code in mark_code_lines(_flatten_tables(lines, continues)):
        heading = None if in_code else _HEADING.fullmatch(line)
        text = heading[2].rstrip("# ") if heading else line
        if not _BULLET.match(text) and _BULLET.match(strip_bold(text)):
            text = strip_bold(text)  # `**1.** It works`
        bullet = _BULLET.match(text)
        text = text[bullet.end() if bullet else 0 :].strip()
        if not text or _FENCE.fullmatch(line):
            wraps = False
            continue
        indent = len(line) - len(line.lstrip())
        last = found[-1] if found else None
        deeper = last is not None and indent > last.indent + 1
        labelled = bool(also_starts and also_starts.match(strip_bold(text)))
        follows = bool(continues and continues.match(strip_bold(text)))
        if last and in_code and (last.listed or continues):
            last.lines.append(f"`{text}`")
        elif (labelled and not (wraps and deeper and not bullet)) or (heading and bullet):
            found.append(ContractListItem([text], True, indent, titled=bool(heading or not bullet)))
        elif last is None or (heading and not follows):
            text = f"{text.rstrip(':')}:" if heading else text
            found.append(ContractListItem([text], bool(bullet), indent))
        elif wraps and not (bullet or heading or follows) and (last.listed or deeper):
            last.lines[-1] += f" {text}"
        elif _is_nested(last, bullet=bool(bullet), deeper=deeper, follows=follows):
            last.lines.append(text)
        else:
            found.append(ContractListItem([text], bool(bullet), indent))
        wraps = not (heading or in_code)
    return found


def parse_items(lines: list[str]) -> list[str]:
    """A section's list items if it has any, or else its lines."""
    found = parse_entries(lines)
    if any(entry.listed for entry in found):
        found = found[next(at for at, entry in enumerate(found) if entry.listed) :]
    texts: list[str] = []
    for entry in found:
        if entry.listed or not found[0].listed:
            texts.append(" ".join(entry.lines))
        else:
            texts[-1] = " ".join([texts[-1], *entry.lines])
    return texts


def mark_code_lines(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is in a code block. Comments are left out."""
    opened = ""
    commented = False
    for line in lines:
        if commented or (not opened and line.lstrip().startswith("<!--")):
            _, closed, line = line.partition("-->")
            commented, line = not closed, line.strip()
        fence = _FENCE.fullmatch(line)
        yield line, bool(opened or fence)
        if fence and not opened:
            opened = fence[1]
        elif fence and fence[1].startswith(opened):
            opened = ""


def _is_nested(last: ContractListItem, *, bullet: bool, deeper: bool, follows: bool) -> bool:
    if last.listed:
        return last.titled or deeper or (follows and not bullet)
    return follows or (bullet and len(last.lines) > 1 and last.lines[1].rstrip("*_").endswith(":"))


def _flatten_tables(lines: list[str], continues: re.Pattern[str] | None) -> list[str]:
    """Each row as a list item. A column that `continues` it keeps its header."""
    plain: list[str] = []
    headers: list[str] = []
    for line, in_code in mark_code_lines(lines):
        if in_code or "|" not in line:
            headers = []
            plain.append(line)
        elif not headers and plain and _TABLE_RULE.fullmatch(line):
            headers = [f"{strip_bold(cell)}:" for cell in _split_cells(plain.pop())]
        elif headers:
            own, nested = [], []
            for at, cell in enumerate(_split_cells(line)):
                if continues and at < len(headers) and continues.match(headers[at]):
                    nested.append(f"  - {headers[at][-40:]} {cell}")
                elif cell and (at or not cell.isdigit()):
                    own.append(cell)
            plain += [f"- {': '.join(own)}", *nested]
        else:
            plain.append(line)
    return plain


def _split_cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL.findall(row.strip().removeprefix("|"))[:-1]]


def _classify_lines(lines: list[str], titles: Mapping[str, str]) -> Iterator[_ContractLine]:
    # Numbers and emoji may come before a title, but `files/` and `.risks` are paths.
    around = r"(?:\d[\d.]* ?|[^\x00-\x7f\w]+ ?)?(?:{})(?: \(.*\))?\.?"
    known = {title: re.compile(around.format(name), re.I) for title, name in titles.items()}
    margin = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    marked = list(mark_code_lines([line[margin:].expandtabs(4) for line in lines]))
    for (text, in_code), (below, _) in pairwise([*marked, ("", False)]):
        if in_code or not text or (text[:2].isspace() and not _HEADING.fullmatch(text)):
            yield _ContractLine(text)
        else:
            yield _ContractLine("") if _RULE.fullmatch(text) else _parse_title(text, below, known)


def _parse_title(text: str, below: str, known: Mapping[str, re.Pattern[str]]) -> _ContractLine:
    heading = _HEADING.fullmatch(text)
    plain = strip_bold(heading[2].rstrip("# ") if heading else text).strip()
    bullet = _BULLET.match(plain)
    plain = plain[bullet.end() if bullet else 0 :]
    name, *more = _AFTER_TITLE.split(plain, maxsplit=1)
    name = " ".join(name.strip("_* ").split())[:80]
    rest = re.sub(r"^[_*]+(\s|$)", "", "".join(more)).strip()
    title = next((title for title in known if known[title].fullmatch(name)), "")
    if heading:
        rank = len(heading[1])
    elif not title and (bullet or not _CAPTION.fullmatch(plain.strip("_"))):
        rank = 0
    elif below.startswith(("===", "---")) and not rest:
        rank = 2
    elif rest and bullet:
        rank = _IN_A_LIST
    elif text.lstrip().startswith(("**", "__")):
        rank = _IN_BOLD
    elif title or plain.endswith(":") or _ASIDE.fullmatch(name):
        rank = _RUN_IN if rest else _ALONE
    else:
        rank = 0
    return _ContractLine(text, rank, name.lower(), title, rest)


def _pick_title_line(title: str, read: list[_ContractLine]) -> _ContractLine | None:
    """Pick the clearest title line: `Risks: none` counts only if no heading does."""
    ranked = sorted((line for line in read if line.title == title), key=lambda line: line.rank)
    for other in ranked[1:]:
        if other.rank == ranked[0].rank or (other.rank < _IN_BOLD and other.name == ranked[0].name):
            raise ValueError(f"the section `{title}` appears twice")
    return ranked[0] if ranked else None


def _starts_other_section(line: _ContractLine, depth: int) -> bool:
    """Whether a section of the writer's own begins here, below a title of rank `depth`."""
    if not line.rank or _INNER.match(strip_bold(line.text)):
        return False
    if _ASIDE.fullmatch(line.name):
        return line.rank < _IN_BOLD or depth >= _IN_BOLD
    return line.rank <= depth and not (line.title and line.rest)
