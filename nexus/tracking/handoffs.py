"""The moments in a story's journals at which it changed hands."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.records.events import JournalEntry
from harness.records.ticket import BLOCKED, CANCELLED, FAILED
from harness.text import one_line
from nexus.flows.discovery.orders import RELEASED, UNRELEASED
from nexus.liaison.redaction import pointer_to
from nexus.tracking.wording import plain

_ON_ENTERING = {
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
_BY_KIND = {"handed_off": "Handed to SENTINEL", "retried": "Goes on", "consulted": "With FORGE"}
_SIGNED = {"desk_check": "Passed QA", "regression": "Passed QA", "acceptance": "Accepted"}
_JUDGED = ("review_ready", "approved", "merging")
# The events whose lines quote no output and no error.
_PUBLIC_KINDS = frozenset(
    (
        *("submitted", "claimed", "released", "retried", "decided", "cancelled"),
        *("handed_off", "verified", "reviewed", "published", "signed_off", "merged"),
        *("changes_requested", "ci_failed", "architect_asked", "consulted"),
    )
)


class Handoff(NamedTuple):
    at: float  # which names it, since an import may renumber its ticket
    text: str


def handoffs(journal: Sequence[JournalEntry], redact: Callable[[str], str]) -> Iterator[Handoff]:
    before = ""
    for entry in journal:
        if headings := list(_headings(entry, before)):
            text = f"**{'. '.join(headings)}.** `{entry.ticket}`: {plain(redact(_postable(entry)))}"
            yield Handoff(entry.at, text)
        before = entry.state


def _postable(entry: JournalEntry) -> str:
    reason = str(entry.data.get("public_reason", ""))
    # The line of a ticket that is blocked ends with its private reason.
    if entry.kind in _PUBLIC_KINDS and entry.state != BLOCKED:
        return entry.text
    return f"{one_line(reason, 400)} {pointer_to(entry.ticket)}"


def _headings(entry: JournalEntry, before: str) -> Iterator[str]:
    if entry.state == "planning" and before in ("", "queued"):
        yield "Started"
    elif entry.state == "revising" and before in _JUDGED:
        yield "Sent back to FORGE"
    elif entry.kind == "signed_off" and not entry.data["bugs"]:
        yield _SIGNED[str(entry.data["by"])]
    elif entry.kind == "reviewed" and entry.state != BLOCKED:
        yield "Reviewed by SENTINEL"
    elif entry.kind in _BY_KIND:
        yield _BY_KIND[entry.kind]
    if entry.state != before and entry.state in _ON_ENTERING:
        yield "Held" if entry.kind == "put_on_hold" else _ON_ENTERING[entry.state]
