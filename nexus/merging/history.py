"""Find a ticket in the base's history.

A store that was restored from a backup does not know what has been merged since, and the base's tip
does not show a merge that a person has reverted.
"""

from datetime import UTC, datetime

from harness.records.ticket import Ticket
from harness.steps.dossier import TicketContext

_CLOCK_SLACK_SECONDS = 30 * 24 * 3600  # git stops at the first commit that is dated earlier
_MAX_PATHS = 100  # to name in one command


def format_trailers(ticket: Ticket) -> list[str]:
    """Every new store has a T-1, so the time at which it was filed goes with it."""
    filed = datetime.fromtimestamp(ticket.created, UTC).isoformat(timespec="milliseconds")
    return [f"Ticket: {ticket.id}", f"Ticket-filed: {filed}"]


def find_in_history(dossier: TicketContext) -> str:
    """The base's first commit that had this ticket's change. Empty if none has."""
    return _find_by_trailers(dossier) or _find_by_content(dossier)


def _find_by_trailers(dossier: TicketContext) -> str:
    """Also for a ticket that was built again, after that commit and its revert."""
    trailers = format_trailers(dossier.ticket)
    patterns = [f"--grep=^{trailer.replace('.', '[.]')}$" for trailer in trailers]
    since = f"--max-age={max(int(dossier.ticket.created) - _CLOCK_SLACK_SECONDS, 0)}"
    options = ("--reverse", since, "--basic-regexp", "--all-match", *patterns)
    return dossier.mirror.git("rev-list", *options, dossier.tip, "--").partition("\n")[0]


def _find_by_content(dossier: TicketContext) -> str:
    """A rebase has no trailers, nor has a merge by hand."""
    mirror, head, start = dossier.mirror, dossier.head, dossier.ticket.commits.base
    if start == dossier.tip:
        return ""
    paths = [edit.path for edit in mirror.list_edits(start, head)]
    only = paths if len(paths) <= _MAX_PATHS else []
    since = mirror.git(
        "rev-list", "--reverse", "--first-parent", f"{start}..{dossier.tip}", "--", *only
    )
    return next((commit for commit in since.split() if mirror.is_merged(commit, head)), "")
