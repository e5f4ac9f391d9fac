"""The moments in a story's journals at which it changed hands."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.base.markup import md_inline
from harness.base.text import one_line
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import BLOCKED, CANCELLED, FAILED
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.stories import BuilderNotes, TestPlan, UserStory, UxNotes
from nexus.features.discovery.linear.protocol import TrackerCard
from nexus.features.discovery.state.tickets import RELEASED, UNRELEASED
from nexus.host_sync.redaction import details_hint

# FOLDED: A story in a card's words.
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


_STATE_HEADINGS = {
    BLOCKED: "Blocked",
    CANCELLED: "Cancelled",
    FAILED: "Failed",
    "consulting": "With the architect",
    "approved": "Waits for a person to approve the merge",
    "merged": "Merged",
    "staged": "Waits for a person to approve the release",
    RELEASED: "Released",
    UNRELEASED: "Left unreleased",
}
_EVENT_HEADINGS = {
    "handed_off": "Handed to SENTINEL",
    "retried": "Goes on",
    "consulted": "With FORGE",
}
_SIGN_OFF_HEADINGS = {
    "desk_check": "Passed QA",
    "regression": "Passed QA",
    "acceptance": "Accepted",
}
_REVIEW_STATES = ("review_ready", "approved", "merging")
# The events whose lines quote no output and no error.
_PUBLIC_KINDS = frozenset(
    (
        *("submitted", "claimed", "released", "retried", "decided", "cancelled"),
        *("handed_off", "verified", "reviewed", "published", "signed_off", "merged"),
        *("changes_requested", "ci_failed", "architect_asked", "consulted"),
    )
)


class HandoffComment(NamedTuple):
    at: float  # which names it, since an import may renumber its ticket
    text: str


def find_handoffs(
    journal: Sequence[JournalEntry], redact: Callable[[str], str]
) -> Iterator[HandoffComment]:
    before = ""
    for entry in journal:
        if headings := list(_list_headings(entry, before)):
            text = f"**{'. '.join(headings)}.** `{entry.ticket}`: {escape(redact(_get_public_text(entry)))}"
            yield HandoffComment(entry.at, text)
        before = entry.state


def _get_public_text(entry: JournalEntry) -> str:
    reason = str(entry.data.get("public_reason", ""))
    # The line of a ticket that is blocked ends with its private reason.
    if entry.kind in _PUBLIC_KINDS and entry.state != BLOCKED:
        return entry.text
    return f"{one_line(reason, 400)} {details_hint(entry.ticket)}"


def _list_headings(entry: JournalEntry, before: str) -> Iterator[str]:
    if entry.state == "planning" and before in ("", "queued"):
        yield "Started"
    elif entry.state == "revising" and before in _REVIEW_STATES:
        yield "Sent back to FORGE"
    elif entry.kind == "signed_off" and not entry.data["bugs"]:
        yield _SIGN_OFF_HEADINGS[str(entry.data["by"])]
    elif entry.kind == "reviewed" and entry.state != BLOCKED:
        yield "Reviewed by SENTINEL"
    elif entry.kind in _EVENT_HEADINGS:
        yield _EVENT_HEADINGS[entry.kind]
    if entry.state != before and entry.state in _STATE_HEADINGS:
        yield "Held" if entry.kind == "put_on_hold" else _STATE_HEADINGS[entry.state]
