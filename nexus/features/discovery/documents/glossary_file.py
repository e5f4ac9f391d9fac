"""`CONTEXT.md`: the product's terms, and the words that are not to be used for them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.contracts.outline import mark_code_lines

GLOSSARY_FILE = "CONTEXT.md"
_ENTRY = re.compile(r"(?:(W\d+)\s*[:.]\s*)?(.*)")
_AVOID = re.compile(r"[-*_\s]*avoid[*_]*:[*_]*(.*)", re.I)


class GlossaryEntry(NamedTuple):
    id: str  # empty if the heading has none
    term: str
    meaning: str
    avoid: tuple[str, ...]


def split_by_heading(text: str) -> Iterator[tuple[str, str]]:
    """Yield each `##` heading of some Markdown, and its body. The first has no heading."""
    heading, body = "", list[str]()
    for line, in_code in mark_code_lines(text.splitlines()):
        if not in_code and line.startswith("## "):
            yield heading, "\n".join(body).strip()
            heading, body = line[3:].strip(), []
        else:
            body.append(line.rstrip())
    yield heading, "\n".join(body).strip()


def parse_glossary(text: str) -> Iterator[GlossaryEntry]:
    for heading, body in list(split_by_heading(text))[1:]:
        named, lines = _ENTRY.match(heading), body.splitlines()
        assert named is not None
        listed = ",".join(found[1] for found in map(_AVOID.match, lines) if found).split(",")
        yield GlossaryEntry(
            id=named[1] or "",
            term=named[2],
            meaning="\n".join(line for line in lines if not _AVOID.match(line)).strip(),
            avoid=tuple(filter(None, (word.strip(" .`") for word in listed))),
        )


def normalise_words(text: str) -> str:
    """Put single spaces around its words, so that `waitQueue` and `wait_queue` are equal."""
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", text))
    return " ".join(["", *re.findall(r"[^\W_]+", apart.casefold()), ""])


class DiscouragedTerms:
    def __init__(self, terms: Iterable[tuple[str, Iterable[str]]]) -> None:
        """Take each term, with the words to avoid for it."""
        terms = list(terms)
        self._terms = [normalise_words(term) for term, _ in terms]
        self._words = [
            (normalise_words(word), word, term)
            for term, avoid in terms
            for word in avoid
            if word.strip()
        ]

    def find_in(self, text: str) -> list[tuple[str, str]]:
        """Return each discouraged word in `text`, with its term, unless it is part of a term."""
        words = normalise_words(text)
        if not (found := [each for each in self._words if each[0][:-1] in words]):
            return []
        for term in self._terms:
            words = words.replace(term, " | ").replace(f"{term[:-1]}s ", " | ")
        return [(w, term) for key, w, term in found if key in words or f"{key[:-1]}s " in words]
