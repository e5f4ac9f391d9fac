"""The moments in a story's journals at which it changed hands."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.records.events import JournalEntry
from harness.records.ticket import BLOCKED, CANCELLED, FAILED
from harness.text import one_line
from nexus.flows.discovery.orders import RELEASED, UNRELEASED
from nexus.liaison.redaction import details_hint
from nexus.tracking.wording import escape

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
