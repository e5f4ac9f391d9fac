"""Choose the journal entries to show while work is followed, and compute the exit status."""

from collections import Counter
from collections.abc import Callable, Sequence

from harness.store.shared import SharedStore
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import ANSWERED, BLOCKED, FAILED, QUEUED, Ticket
from nexus.views.presenters import present, quiet_steps
from nexus.views.summaries import change_of

# Journal entries that are too routine for a progress log.
_QUIET_KINDS = {"prompted", "commits_saved", "approved_in_advance", "assigned"}
_QUIET_KINDS |= {"offered", "landing", "filed", "committing"}


def is_noteworthy(entry: JournalEntry) -> bool:
    return entry.kind not in _QUIET_KINDS and entry.data.get("step") not in quiet_steps()


def select_news(entries: Sequence[JournalEntry], tickets: Sequence[Ticket]) -> list[JournalEntry]:
    """Drop routine entries. For benchmark cases and discovery documents, keep only the last."""
    named = {entry.ticket for entry in entries}
    routine = {t.id for t in tickets if t.id in named and (t.trial or change_of(t).is_paperwork)}
    return [
        entry
        for entry in filter(is_noteworthy, entries)
        if entry.ticket not in routine or entry.state in ("merged", BLOCKED, FAILED)
    ]


class RepeatedHolds:
    """Recognise the further tries of a merge that is still held for the same reason."""

    def __init__(self) -> None:
        self._reasons: dict[str, str] = {}

    def is_repeat(self, entry: JournalEntry) -> bool:
        reason = self._reasons.pop(entry.ticket, None)
        if entry.kind == "held":
            self._reasons[entry.ticket] = entry.text
            return entry.text == reason
        if reason is not None and entry.kind == "claimed":
            self._reasons[entry.ticket] = reason
            return True
        return False


def count_repeats(say: Callable[[str], None]) -> Callable[[str], None]:
    """Say each line once, and then only every tenth time, with its count."""
    seen = Counter[str]()

    def say_or_count(line: str) -> None:
        seen[line] += 1
        if seen[line] == 1:
            say(line)
        elif seen[line] % 10 == 0:
            say(f"{line} ({seen[line]} times so far)")

    return say_or_count


def list_top_level(tickets: Sequence[Ticket]) -> list[Ticket]:
    """Leave out the tickets that a parent reports on, unless they wait for a person."""
    ids = {ticket.id for ticket in tickets}
    covered = {child for t in tickets if present(t).reports_children for child in t.children}
    covered |= {ticket.id for ticket in tickets if ticket.is_bound and ticket.parent in ids}
    shown = (t for t in tickets if t.waits_for_a_person or t.id not in covered)
    return [ticket for ticket in shown if not (ticket.trial and ticket.trial.run in ids)]


def exit_status(tickets: Sequence[Ticket]) -> int:
    tickets = list_top_level(tickets)
    undecided = [ticket for ticket in tickets if ticket.needs_a_decision or ticket.paused_by]
    stopped = (t for t in tickets if t.state == BLOCKED or (t.fell_short and t.state != ANSWERED))
    if any(ticket not in undecided for ticket in stopped):
        return 1
    waits = any(
        ticket.resumes and ticket.state == QUEUED and not ticket.lineage for ticket in tickets
    )
    return 3 if undecided or waits else 0


def compute_final_status(store: SharedStore, tickets: Sequence[Ticket]) -> int:
    """Like `exit_status`, but also if a step is still due, as when all work is paused."""
    status = exit_status(tickets)
    if status != 1 and any(ticket.work for ticket in tickets):
        return 3 if store.scheduler.snapshot().paused else 1
    return status
