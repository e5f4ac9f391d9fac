"""A story in a card's words."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.hosts.tracker import Card
from harness.markup import inline
from nexus.flows.discovery.documents.base import Document
from nexus.flows.discovery.documents.stories import Context, Story, TestPlan, UxNotes

_LONGEST_LINE = 20_000
# Beyond Markdown, Linear makes something of ENG-12, example.com and :smile:.
_OBEYED = re.compile(r"(`[^`]+`)|(?<=\w)(?=-\d|\.[A-Za-z]{2})|(?<=:)(?=[\w+-]+:)")


class Face(NamedTuple):
    title: str
    text: str

    def is_on(self, card: Card) -> bool:
        return (self.title, _letters(self.text)) == (card.title, _letters(card.text))


def plain(text: str) -> str:
    return inline(_OBEYED.sub(lambda found: found[1] or "\u2060", text), _LONGEST_LINE)


def in_words(papers: Sequence[Document | None], redact: Callable[[str], str]) -> str:
    """The story and its reviews: all that starting it approves."""
    return "\n\n".join(part for paper in papers for part in _paragraphs(paper, redact))


def _paragraphs(paper: Document | None, redact: Callable[[str], str]) -> Iterator[str]:
    def shown(text: str) -> str:
        return plain(redact(text))

    match paper:
        case Story():
            who, what, why = map(shown, (paper.as_a, paper.i_want, paper.so_that))
            yield f"**As a** {who}, **I want** {what}, **so that** {why}"
            yield "## Acceptance criteria"
            yield "\n".join(f"- **{each.id}** {shown(str(each))}" for each in paper.criteria)
        case UxNotes():
            yield "## Screens"
            yield from map(plain, filter(str.strip, redact(paper.screens).splitlines()))
        case Context():
            yield "## Approach"
            yield from map(plain, filter(str.strip, redact(paper.approach).splitlines()))
        case TestPlan():
            yield "## Tests"
            yield "\n".join(
                f"- **{each.criterion}** {shown(test)}"
                for each in paper.tests
                for test in (each.acceptance, *each.component, *each.contract)
            )


def _letters(markdown: str) -> str:
    """What survives a tracker's own way of spelling Markdown."""
    return re.sub(r"\]\([^)\s]*\)|[\W_]", "", markdown)
