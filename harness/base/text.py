"""Shorten and sanitise untrusted text for display."""

import itertools
import re
import unicodedata
from collections.abc import Iterator

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# Control characters but for tab and newline, marks that reorder a line, and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Letters and marks that draw nothing: fillers and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0e\U000e0100-\U000e01ef]")


def printable(text: str) -> str:
    """Remove escape sequences and control characters, which a terminal would obey."""
    return _UNPRINTABLE.sub("\ufffd", _ESCAPES.sub("", text.replace("\r\n", "\n")))


def reveal_invisible(text: str) -> str:
    """Show invisible characters as `<U+XXXX>`, for text that a person must approve."""

    def name(match: re.Match[str]) -> str:
        shows = match[0].isprintable() and not _BLANK.match(match[0])
        return match[0] if shows else f"<U+{ord(match[0]):04X}>"

    return re.sub(r"[^\t\n -~]", name, text.replace("\r\n", "\n"))


def drop_invisible(text: str) -> str:
    """Remove what draws nothing, except for the joiners inside an emoji or a Persian word."""

    def keep(match: re.Match[str]) -> str:
        return "" if unicodedata.category(match[0]) == "Cf" or _BLANK.match(match[0]) else match[0]

    def keep_inside(match: re.Match[str]) -> str:
        start, end = match.span()
        before, after = shown[max(start - 1, 0) : start], shown[end : end + 1]
        return "" if before.isascii() or after.isascii() else match[0]

    # The joiners last, or one could stay for the sake of neighbours that go.
    shown = re.sub(r"[^\0-\x7f\u200c\u200d]", keep, text)
    return re.sub("[\u200c\u200d]+", keep_inside, shown)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 200) -> str:
    words = " ".join(text.split(maxsplit=limit * 10))[: limit * 10]
    return clip(" ".join(printable(words).split()), limit)


def tail(text: str, limit: int) -> str:
    text = printable(text).strip()
    return text if len(text) <= limit else "…" + text[len(text) - limit + 1 :]


def both_ends(text: str, limit: int) -> str:
    """Cut out the middle. Most programs end with the cause of a failure, and some begin with it."""
    text = printable(text).strip()
    start = text[: limit // 4]
    return text if len(text) <= limit else start + tail(text, limit - len(start))


def format_list(names: list[str] | tuple[str, ...], most: int = 5) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(one_line(name) for name in names[:most]) + rest


def shorten_list(names: list[str], most: int = 5) -> tuple[str, ...]:
    """At most `most` items. If there are more, the last item counts the rest."""
    kept = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return tuple(map(one_line, kept))


def pluralise(number: float, noun: str) -> str:
    shown = f"{number:g}" if isinstance(number, float) else number
    return f"{shown} {noun}{'' if number == 1 else 's'}"


def slugify(text: str, limit: int) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(r"[^a-z0-9]+", "-", plain.casefold()).lstrip("-")[:limit].rstrip("-")


def numbered_names(stem: str) -> Iterator[str]:
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))


def code_fence(text: str, language: str = "text") -> str:
    """A Markdown code block that nothing in `text` can close."""
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
