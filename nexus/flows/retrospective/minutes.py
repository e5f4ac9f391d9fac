"""The journal as a coach reads it: what went wrong and what people said, each line citable."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.records.events import JournalEntry
from harness.records.ticket import Ticket
from harness.store.shared import SharedStore
from harness.text import one_line

_CHARACTERS = 60_000  # for all tickets together
_ROUTINE = ("claimed", "prompted", "commits_saved", "offered", "landing", "phase_set", "numbered")


class Minutes(NamedTuple):
    ticket: Ticket
    lines: dict[str, str]  # by their names, such as T-7#12


def minutes_of(store: SharedStore, tickets: Sequence[Ticket]) -> list[Minutes]:
    """A long journal loses its start, since its end says how things came out."""
    found = []
    for ticket in tickets:
        lines, room = {}, _CHARACTERS // len(tickets)
        for number, entry in reversed(list(enumerate(store.journal.of(ticket), start=1))):
            if entry.kind not in _ROUTINE and (room := room - len(line := _line(entry))) > 0:
                lines[f"{ticket.id}#{number}"] = line
        found.append(Minutes(ticket, dict(reversed(lines.items()))))
    return found


def _line(entry: JournalEntry) -> str:
    judgement = entry.data.get("judgement")
    feedback = judgement.get("feedback") if isinstance(judgement, dict) else None
    details = " ".join(map(str, feedback[:3])) if isinstance(feedback, list) else ""
    return one_line(f"{entry.actor}: {entry.text} {details}", 1000)
