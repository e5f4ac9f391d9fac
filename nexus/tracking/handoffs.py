"""The moments in a story's journals at which it changed hands."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.records.events import JournalEntry
from harness.records.ticket import BLOCKED, CANCELLED, FAILED
from nexus.flows.discovery.orders import RELEASED, UNRELEASED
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


class Handoff(NamedTuple):
    at: float  # which names it, since an import may renumber its ticket
    text: str


def handoffs(journal: Sequence[JournalEntry]) -> Iterator[Handoff]:
    before = ""
    for entry in journal:
        if headings := list(_headings(entry, before)):
            text = f"**{'. '.join(headings)}.** `{entry.ticket}`: {plain(entry.text)}"
            yield Handoff(entry.at, text)
        before = entry.state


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
