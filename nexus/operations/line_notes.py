"""Join what a person wrote with their notes on lines of the diff, as the agents will read it."""

import json

from harness.base.text import one_line, printable
from harness.runner.command import clean_note
from nexus.protocol.requests import LineNote, TicketRequest

TAKE_LINE_NOTES = ("reject", "answer", "say")


def join_notes(request: TicketRequest, what: str) -> str:
    parts = [clean_note(request.notes, what), *map(_describe, request.line_notes)]
    return "\n\n".join(filter(None, parts))


def _describe(note: LineNote) -> str:
    """It names the commit and quotes the code, since the line may have moved by then."""
    line = f"{'removed line' if note.is_removed else 'line'} {note.line}"
    commit = f" of {note.commit[:10]}" if note.commit else ""
    code = json.dumps(printable(note.code).strip(), ensure_ascii=False)
    quoted = f", which reads {code}" if note.code.strip() else ""
    return (
        f"On `{one_line(note.path, 1000)}`, {line}{commit}{quoted}:\n{printable(note.text).strip()}"
    )
