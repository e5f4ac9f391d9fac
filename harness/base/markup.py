"""Escape untrusted text for Markdown and commit messages, where a code host would act on it."""

import re

from harness.base.text import clip, code_fence, drop_invisible, printable

_JOINER = "\u2060"  # invisible, and breaks the word for a parser
_CLOSING_KEYWORD = re.compile(
    r"(?i)\b(clos|fi|resolv|reope)(?=(e[sd]?|x(e[sd])?|n(s|ed)?)\b[\s:*_]*(\S{0,300}[#!]\d|GH-\d|<?https?:))"
)
_ISSUE_TO_CLOSE = re.compile(
    r"""(?ix) \b(clos(e[sd]?)|fix(e[sd])?|resolve[sd]?|reopen(s|ed)?)
    (?: [:*_]*\s[\s:*_]* (?=\S{0,300}([#!]\d|/(issues|pulls?)/\d)|GH-\d) | :?(?=[#!]\d) )"""
)
_SKIP_CI = re.compile(r"(?i)\[((skip|no)[ -](ci|actions)|(ci|actions)[ -]skip)\]")
_SKIP_CHECKS = re.compile(r"(?im)^(skip)-(?=checks)")
_ADDRESS_OR_MENTION = re.compile(r"(<\w[\w.+-]*@[\w.-]+>)|(?a:(?<![\w`/])@\w+(?:[-./]\w+)*)")
_MENTION = re.compile(r"(?<![\w.+-])@(?=\w)")
_MARKDOWN_ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in "\\`*_[]<>&~$!"})


def escape_closing_keywords(text: str) -> str:
    """Break "Closes #1". Even in a code block, it can reach a merge's message."""
    return _CLOSING_KEYWORD.sub(f"\\g<0>{_JOINER}", text)


def neutralise_keywords(message: str, *, is_hosted: bool = True) -> str:
    """A title or a commit message that closes no issue, pings nobody and skips no CI.

    It stays in the history, so the changes are visible ones, and leave each word whole to be found.
    """
    message = _SKIP_CHECKS.sub(r"\1 ", _SKIP_CI.sub(r"(\1)", drop_invisible(message)))
    message = _ISSUE_TO_CLOSE.sub(lambda m: f"{m[0].removesuffix(' ')} the issue ", message)
    return _ADDRESS_OR_MENTION.sub(lambda m: m[1] or f"`{m[0]}`", message) if is_hosted else message


def escape_mentions(text: str) -> str:
    """Escape `@here`, `<!channel>` and `<@123>`, which notify people in a chat."""
    return _MENTION.sub(f"\\g<0>{_JOINER}", re.sub(r"<(?=[!@#])", f"<{_JOINER}", text))


def md_inline(text: str, limit: int = 1000) -> str:
    """Keep `code`, and escape the rest: markup, links, HTML, mentions and issue numbers."""
    words = escape_closing_keywords(clip(" ".join(printable(text).split()), limit))
    # Backticks that touch would join into a longer delimiter, and end no span.
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", words)
    shown = "".join(
        f"`{part}`" if at % 2 else _escape_markdown(part) for at, part in enumerate(parts)
    )
    return re.sub(r"^(\d+(?=[.)]))?(?=[-+=#.)])", "\\g<0>\\\\", shown)  # or it would start a block


def md_code(text: str) -> str:
    words = escape_closing_keywords(clip(" ".join(printable(text).split()), 400))
    return f"`{words.replace('`', chr(39))}`"


def md_cell(text: str) -> str:
    return md_inline(text).replace("|", "\\|")


def md_block(text: str, limit: int, language: str = "text") -> str:
    # Only a longer fence holds a run of backticks, so a long run would count three times.
    shown = re.sub(r"`{9,}", "`" * 8, clip(printable(text), limit))
    return code_fence(escape_closing_keywords(shown), language)


def md_details(summary: str, markdown: str) -> str:
    """Fold `markdown` under `summary`. Both must be safe already."""
    return f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"


def _escape_markdown(text: str) -> str:
    escaped = text.translate(_MARKDOWN_ESCAPES)
    return re.sub(r"[@#!](?=\w)|:(?=//)|(?<=www)\.|(?<=GH)-(?=\d)", f"\\g<0>{_JOINER}", escaped)
