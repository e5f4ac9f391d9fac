"""A story in a card's words."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.hosts.tracker import TrackerCard
from harness.markup import md_inline
from nexus.flows.discovery.documents.base import Document
from nexus.flows.discovery.documents.stories import BuilderNotes, TestPlan, UserStory, UxNotes

_MAX_LINE = 20_000
# Beyond Markdown, Linear makes something of ENG-12, example.com and :smile:.
_AUTOLINKED = re.compile(r"(`[^`]+`)|(?<=\w)(?=-\d|\.[A-Za-z]{2})|(?<=:)(?=[\w+-]+:)")


class CardText(NamedTuple):
    title: str
    text: str

    def is_on(self, card: TrackerCard) -> bool:
        return (self.title, _strip_markup(self.text)) == (card.title, _strip_markup(card.text))


def escape(text: str) -> str:
    return md_inline(_AUTOLINKED.sub(lambda found: found[1] or "\u2060", text), _MAX_LINE)


def render_story(papers: Sequence[Document | None], redact: Callable[[str], str]) -> str:
    """The story and its reviews: all that starting it approves."""
    return "\n\n".join(part for paper in papers for part in _render_document(paper, redact))


def _render_document(paper: Document | None, redact: Callable[[str], str]) -> Iterator[str]:
    def shown(text: str) -> str:
        return escape(redact(text))

    match paper:
        case UserStory():
            who, what, why = map(shown, (paper.as_a, paper.i_want, paper.so_that))
            yield f"**As a** {who}, **I want** {what}, **so that** {why}"
            yield "## Acceptance criteria"
            yield "\n".join(f"- **{each.id}** {shown(str(each))}" for each in paper.criteria)
        case UxNotes():
            yield "## Screens"
            yield from map(escape, filter(str.strip, redact(paper.screens).splitlines()))
        case BuilderNotes():
            yield "## Approach"
            yield from map(escape, filter(str.strip, redact(paper.approach).splitlines()))
        case TestPlan():
            yield "## Tests"
            yield "\n".join(
                f"- **{each.criterion}** {shown(test)}"
                for each in paper.tests
                for test in (each.acceptance, *each.component, *each.contract)
            )


def _strip_markup(markdown: str) -> str:
    """What survives a tracker's own way of spelling Markdown."""
    return re.sub(r"\]\([^)\s]*\)|[\W_]", "", markdown)
