"""Other people's words in Markdown and in commit messages, where a code host would obey them."""

import re

from harness.text import clip, fenced, printable

_JOINER = "\u2060"  # takes no room, and breaks the word for a parser
_CLOSING = re.compile(
    r"(?i)\b(clos|fi|resolv|reope)(?=(e[sd]?|x(e[sd])?|n(s|ed)?)\b[\s:*_]*(\S{0,300}[#!]\d|GH-\d|<?https?:))"
)
_SKIPPING = re.compile(
    r"(?i)\[(?=(skip|no)[ -](ci|actions)\]|(ci|actions)[ -]skip\])|^skip(?=-checks)", re.M
)
_MENTION = re.compile(r"(?<![\w.+-])@(?=\w)")
_BACKSLASHED = str.maketrans({mark: f"\\{mark}" for mark in "\\`*_[]<>&~$!"})


def without_closings(text: str) -> str:
    """Even from inside a code block, a PR's text can end up in the message of its merge."""
    return _CLOSING.sub(f"\\g<0>{_JOINER}", text)


def disarmed(message: str) -> str:
    """A title or a commit message that closes no issue, pings nobody and skips no CI."""
    for pattern in _SKIPPING, _MENTION:
        message = pattern.sub(f"\\g<0>{_JOINER}", message)
    return without_closings(message)


def unpinging(text: str) -> str:
    """For a chat, where `@here`, `<!channel>` and `<@123>` call people."""
    return _MENTION.sub(f"\\g<0>{_JOINER}", re.sub(r"<(?=[!@#])", f"<{_JOINER}", text))


def inline(text: str, limit: int = 1000) -> str:
    """Keeps `code`, and disarms the rest: markup, links, HTML, mentions and issue numbers."""
    words = without_closings(clip(" ".join(printable(text).split()), limit))
    # Backticks that touch would join into a longer delimiter, and end no span.
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", words)
    shown = "".join(f"`{part}`" if at % 2 else _plain(part) for at, part in enumerate(parts))
    return re.sub(r"^(\d+(?=[.)]))?(?=[-+=#.)])", "\\g<0>\\\\", shown)  # or it would start a block


def code(text: str) -> str:
    words = without_closings(clip(" ".join(printable(text).split()), 400))
    return f"`{words.replace('`', chr(39))}`"


def cell(text: str) -> str:
    return inline(text).replace("|", "\\|")


def block(text: str, limit: int, language: str = "text") -> str:
    # Only a longer fence holds a run of backticks, so a long run would count three times.
    shown = re.sub(r"`{9,}", "`" * 8, clip(printable(text), limit))
    return fenced(without_closings(shown), language)


def _plain(text: str) -> str:
    escaped = text.translate(_BACKSLASHED)
    return re.sub(r"[@#!](?=\w)|:(?=//)|(?<=www)\.|(?<=GH)-(?=\d)", f"\\g<0>{_JOINER}", escaped)
