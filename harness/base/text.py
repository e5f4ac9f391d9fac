"""Keep other people's text short, and keep it text."""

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
    """`text` without anything that a terminal would obey."""
    return _UNPRINTABLE.sub("\ufffd", _ESCAPES.sub("", text.replace("\r\n", "\n")))


def reveal_invisible(text: str) -> str:
    """For what a person approves. Nothing is dropped, and what would not show is named."""

    def name(match: re.Match[str]) -> str:
        shows = match[0].isprintable() and not _BLANK.match(match[0])
        return match[0] if shows else f"<U+{ord(match[0]):04X}>"

    return re.sub(r"[^\t\n -~]", name, text.replace("\r\n", "\n"))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 200) -> str:
    words = " ".join(text.split(maxsplit=limit * 10))[: limit * 10]
    return clip(" ".join(printable(words).split()), limit)


def tail(text: str, limit: int) -> str:
    text = printable(text).strip()
    return text if len(text) <= limit else "…" + text[len(text) - limit + 1 :]


def format_list(names: list[str] | tuple[str, ...], most: int = 5) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(one_line(name) for name in names[:most]) + rest


def first_few(names: list[str], most: int = 5) -> tuple[str, ...]:
    """At most so many items, of which the last may count the rest."""
    kept = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return tuple(map(one_line, kept))


def pluralise(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def slugify(text: str, limit: int) -> str:
    return (
        re.sub(r"[^a-z0-9]+", "-", _strip_accents(text).casefold()).lstrip("-")[:limit].rstrip("-")
    )


def numbered_names(stem: str) -> Iterator[str]:
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))


def code_fence(text: str, language: str = "text") -> str:
    """A Markdown code block that nothing in `text` can close."""
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _strip_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
