"""An issue's text without the usual ways of hiding words from whoever labels it."""

import re
from typing import Any

_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_TAG_CHARACTERS = re.compile("[\U000e0000-\U000e007f]")  # a whole alphabet that no screen shows


def visible_text(text: str) -> str:
    return _TAG_CHARACTERS.sub("", text)


def visible_markdown(markdown: str) -> str:
    """Without HTML comments, and link definitions that no link uses. Code shows its own."""
    from markdown_it import MarkdownIt  # slow to import, and most commands read no issue

    lines = [
        f"{line}\n" for line in re.split(r"\r\n?|\n", visible_text(markdown).replace("\0", ""))
    ]
    found: dict[str, Any] = {}
    used = set()
    for token in MarkdownIt().enable("table").parse("".join(lines), found):
        parts = [token, *(token.children or ())]
        used |= {part.attrs.get(name) for part in parts for name in ("href", "src")}
        html = (part.content for part in parts if part.type in ("html_block", "html_inline"))
        for comment in (comment for text in html for comment in _HTML_COMMENT.findall(text)):
            assert token.map is not None
            # The parser has taken quote marks and indentation off each line, and unescaped bars.
            pieces = (
                re.escape(line.strip()).replace(r"\|", r"\\?\|")
                for line in comment.strip().split("\n")
            )
            start, end = token.map
            kept = re.sub(r"[\s>]*".join(filter(None, pieces)), "", "".join(lines[start:end]))
            lines[start:end] = [kept, *[""] * (end - start - 1)]
    unused = (one for one in found.get("references", {}).values() if one["href"] not in used)
    for start, end in (one["map"] for one in (*unused, *found.get("duplicate_refs", ()))):
        lines[start:end] = [""] * (end - start)
    return "".join(lines).strip()
