"""The journal as a coach reads it: what went wrong and what people said, each line citable."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.records.events import JournalEntry
from harness.records.ticket import Ticket
from harness.store.shared import SharedStore
from harness.text import one_line

_MAX_JOURNAL_CHARACTERS = 60_000  # for all tickets together
_ROUTINE_EVENTS = (
    "claimed",
    "prompted",
    "commits_saved",
    "offered",
    "landing",
    "phase_set",
    "numbered",
)


class JournalExcerpt(NamedTuple):
    ticket: Ticket
    lines: dict[str, str]  # by their names, such as T-7#12


def excerpt_journals(store: SharedStore, tickets: Sequence[Ticket]) -> list[JournalExcerpt]:
    """A long journal loses its start, since its end says how things came out."""
    found = []
    for ticket in tickets:
        lines, room = {}, _MAX_JOURNAL_CHARACTERS // len(tickets)
        for number, entry in reversed(list(enumerate(store.journal.read(ticket), start=1))):
            if (
                entry.kind not in _ROUTINE_EVENTS
                and (room := room - len(line := _format_entry(entry))) > 0
            ):
                lines[f"{ticket.id}#{number}"] = line
        found.append(JournalExcerpt(ticket, dict(reversed(lines.items()))))
    return found


def _format_entry(entry: JournalEntry) -> str:
    judgement = entry.data.get("judgement")
    feedback = judgement.get("feedback") if isinstance(judgement, dict) else None
    details = " ".join(map(str, feedback[:3])) if isinstance(feedback, list) else ""
    return one_line(f"{entry.actor}: {entry.text} {details}", 1000)
