"""Reads people's Markdown as a code host shows it: what is visible, and which issues it names."""

import re
from typing import Any

from harness.hosts.address import RepoAddress

MAX_MARKDOWN_CHARACTERS = 128 * 1024  # twice what GitHub takes. Gitea takes any length

_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_MARGIN = re.compile(r"\A[\s>]+")
_TAG_CHARACTERS = re.compile("[\U000e0000-\U000e007f]")  # a whole alphabet that no screen shows
_BOX = re.compile(r"(?m)^([ \t>]*(?:[-*+]|\d+[.)])[ \t]+)\[ \](.*)")
_CLOSING_WORD = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"


def visible_text(text: str) -> str:
    return _TAG_CHARACTERS.sub("", text)


def visible_markdown(markdown: str) -> str:
    """Remove what no reader can see: HTML comments, and unused link definitions."""
    from markdown_it import MarkdownIt  # slow to import, and most commands read no issue

    source = visible_text(_shorten(markdown)).replace("\0", "")
    lines = [f"{line}\n" for line in re.split(r"\r\n?|\n", source)]
    found: dict[str, Any] = {}
    used = set()
    for token in MarkdownIt().enable("table").parse("".join(lines), found):
        parts = [token, *(token.children or ())]
        used |= {part.attrs.get(name) for part in parts for name in ("href", "src")}
        html = (part.content for part in parts if part.type in ("html_block", "html_inline"))
        for comment in (comment for text in html for comment in _HTML_COMMENT.findall(text)):
            assert token.map is not None
            # The parser has taken quote marks and indentation off each line, and unescaped bars.
            # Each row loses its own marks too, or matching them would take exponential time.
            rows = (_MARGIN.sub("", row) for row in comment.strip().split("\n"))
            pieces = (re.escape(row.strip()).replace(r"\|", r"\\?\|") for row in rows)
            start, end = token.map
            kept = re.sub(r"[\s>]*+".join(filter(None, pieces)), "", "".join(lines[start:end]))
            lines[start:end] = [kept, *[""] * (end - start - 1)]
            if "-->" not in comment:  # left open, it hides the rest of the page
                del lines[end:]
    unused = (one for one in found.get("references", {}).values() if one["href"] not in used)
    for start, end in (one["map"] for one in (*unused, *found.get("duplicate_refs", ()))):
        lines[start:end] = [""] * (end - start)
    return "".join(lines).strip()


def _shorten(markdown: str) -> str:
    """Stop before whatever the cut might bring to light: half a comment, or half a definition."""
    if len(markdown) <= MAX_MARKDOWN_CHARACTERS:
        return markdown
    whole, gap, last = markdown[:MAX_MARKDOWN_CHARACTERS].rpartition("\n\n")
    return whole + gap + re.split(r"[<\[]", last, maxsplit=1)[0] + "…"


def keep_ticks(markdown: str, earlier: str) -> str:
    """Tick the boxes that a person has ticked in `earlier`. One in a code block is only text."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().parse(earlier[:MAX_MARKDOWN_CHARACTERS])
    texts = (token.content for token in tokens if token.type == "inline")
    ticked = {text[3:].partition("\n")[0].strip() for text in texts if text[:3] in ("[x]", "[X]")}
    return _BOX.sub(lambda m: f"{m[1]}[x]{m[2]}" if m[2].strip() in ticked else m[0], markdown)


def find_linked_issues(markdown: str, address: RepoAddress) -> list[int]:
    """List the issues and pull requests of this repository that the text names, in its order."""
    return _find_numbers(markdown, address, r"(?<![\w/&.-])")


def find_closed_issues(markdown: str, address: RepoAddress) -> list[int]:
    """List the issues that a pull request with this text closes when it is merged."""
    return _find_numbers(markdown, address, _CLOSING_WORD)


def _find_numbers(markdown: str, address: RepoAddress, before: str) -> list[int]:
    name, url = re.escape(address.name), re.escape(address.url)
    reference = rf"(?:(?:{name})?#|{url}/(?:issues|pulls?)/)([1-9][0-9]{{0,8}})\b"
    return list(dict.fromkeys(map(int, re.findall(before + reference, _prose(markdown), re.I))))


def _prose(markdown: str) -> str:
    """The text and its links' targets, without code and HTML, where a number links nothing."""
    from markdown_it import MarkdownIt

    pieces = []
    for block in MarkdownIt().enable("table").parse(markdown[:MAX_MARKDOWN_CHARACTERS]):
        for part in block.children or ():
            if part.type == "link_open":
                pieces.append(f"{part.attrs['href']} ")
            else:
                pieces.append(part.content if part.type == "text" else "\n")
        pieces.append("\n")
    return "".join(pieces)
