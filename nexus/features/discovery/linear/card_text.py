"""The text of a story's card, and its comments: one for each hand-off in the story's journals."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.base.markup import md_inline
from harness.base.text import one_line
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import ANSWERED, BLOCKED, CANCELLED, FAILED
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.stories import (
    StoryBuildNotes,
    StoryUxReview,
    TestPlan,
    UserStory,
)
from nexus.features.discovery.linear.protocol import TrackerCard
from nexus.features.discovery.state.report import REVIEW_STATES
from nexus.features.discovery.state.tickets import RELEASED, UNRELEASED
from nexus.host_sync.redaction import details_hint

_MAX_LINE = 20_000
# Beyond Markdown, Linear turns these into links and emoji: ENG-12, example.com and :smile:.
_AUTOLINKED = re.compile(r"(`[^`]+`)|(?<=\w)(?=-\d|\.[A-Za-z]{2})|(?<=:)(?=[\w+-]+:)")

_STATE_TITLES = {
    ANSWERED: "Answered, with no change",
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
_EVENT_TITLES = {
    "handed_off": "Handed to SENTINEL",
    "retried": "Goes on",
    "consulted": "With FORGE",
}
_SIGN_OFF_TITLES = {"desk_check": "Passed QA", "regression": "Passed QA", "acceptance": "Accepted"}

# The events whose lines quote no output and no error.
_PUBLIC_KINDS = {
    *("submitted", "claimed", "released", "retried", "decided", "cancelled"),
    *("handed_off", "verified", "reviewed", "published", "signed_off", "merged"),
    *("changes_requested", "ci_failed", "architect_asked", "consulted", "answered"),
}


class CardText(NamedTuple):
    title: str
    text: str

    def is_on(self, card: TrackerCard) -> bool:
        return (self.title, _strip_markup(self.text)) == (card.title, _strip_markup(card.text))


def escape(text: str) -> str:
    return md_inline(_AUTOLINKED.sub(lambda found: found[1] or "\u2060", text), _MAX_LINE)


def render_story(documents: Sequence[Document | None], redact: Callable[[str], str]) -> str:
    """Render the story and its reviews: all that a person approves by starting it."""
    return "\n\n".join(
        part for document in documents for part in _render_document(document, redact)
    )


def _render_document(document: Document | None, redact: Callable[[str], str]) -> Iterator[str]:
    def clean(text: str) -> str:
        return escape(redact(text))

    match document:
        case UserStory():
            who, what, why = map(clean, (document.as_a, document.i_want, document.so_that))
            yield f"**As a** {who}, **I want** {what}, **so that** {why}"
            yield "## Acceptance criteria"
            yield "\n".join(f"- **{each.id}** {clean(str(each))}" for each in document.criteria)
        case StoryUxReview():
            yield "## Screens"
            yield from map(escape, filter(str.strip, redact(document.screens).splitlines()))
        case StoryBuildNotes():
            yield "## Approach"
            yield from map(escape, filter(str.strip, redact(document.approach).splitlines()))
        case TestPlan():
            yield "## Tests"
            yield "\n".join(
                f"- **{each.criterion}** {clean(test)}"
                for each in document.tests
                for test in (each.acceptance, *each.component, *each.contract)
            )


def _strip_markup(markdown: str) -> str:
    """Keep only letters and digits, since Linear rewrites Markdown in its own style."""
    return re.sub(r"\]\([^)\s]*\)|[\W_]", "", markdown)


class HandoffComment(NamedTuple):
    at: float  # identifies it, since an import may renumber its ticket
    text: str


def find_handoffs(
    journal: Sequence[JournalEntry], redact: Callable[[str], str]
) -> Iterator[HandoffComment]:
    before = ""
    for entry in journal:
        if titles := list(_list_titles(entry, before)):
            text = escape(redact(_get_public_text(entry)))
            yield HandoffComment(entry.at, f"**{'. '.join(titles)}.** `{entry.ticket}`: {text}")
        before = entry.state


def _get_public_text(entry: JournalEntry) -> str:
    reason = str(entry.data.get("public_reason", ""))
    # The line of a ticket that is blocked ends with its private reason.
    if entry.kind in _PUBLIC_KINDS and entry.state != BLOCKED:
        return entry.text
    return f"{one_line(reason, 400)} {details_hint(entry.ticket)}"


def _list_titles(entry: JournalEntry, before: str) -> Iterator[str]:
    if entry.state == "planning" and before in ("", "queued"):
        yield "Started"
    elif entry.state == "revising" and before in REVIEW_STATES:
        yield "Sent back to FORGE"
    elif entry.kind == "signed_off" and not entry.data["bugs"]:
        yield _SIGN_OFF_TITLES[str(entry.data["by"])]
    elif entry.kind == "reviewed" and entry.state != BLOCKED:
        yield "Reviewed by SENTINEL"
    elif entry.kind in _EVENT_TITLES:
        yield _EVENT_TITLES[entry.kind]
    if entry.state != before and entry.state in _STATE_TITLES:
        yield "Held" if entry.kind == "put_on_hold" else _STATE_TITLES[entry.state]
