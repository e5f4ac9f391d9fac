"""Progress: the journal's lines as they come and, in a terminal, a live table below them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich.console import RenderableType
from rich.live import Live

from harness.records.events import JournalEntry
from harness.records.ticket import BLOCKED, FAILED, Ticket
from harness.steps.catalog import Engine
from nexus.cli import terminal
from nexus.engine.batch import ProgressCallback
from nexus.flows.discovery.agenda import FIND_NEXT_WORK
from nexus.views.briefs import change_of

# True, and in the journal, but not news to someone who is watching.
_QUIET_KINDS = (
    "prompted",
    "commits_saved",
    "approved_in_advance",
    "offered",
    "landing",
    "filed",
    "committing",
    "assigned",
)


def is_noteworthy(entry: JournalEntry) -> bool:
    return entry.kind not in _QUIET_KINDS and entry.data.get("step") != FIND_NEXT_WORK.name


def _is_routine(ticket: Ticket) -> bool:
    return bool(ticket.trial) or change_of(ticket).is_paperwork


def wait_out_outages(platform: Engine) -> None:
    """From here on, in this process and its forks."""
    patience, limits = platform.store.retry, platform.registry.limits
    patience.seconds = max(limits.wait_minutes * 60, limits.lease_seconds)
    patience.notify = partial(terminal.say, stderr=True)


@contextmanager
def show_progress(*, stderr: bool) -> Iterator[ProgressCallback]:
    screen = terminal.console(stderr=stderr)
    # No refresh thread: this process forks its workers.
    live = Live(
        console=screen,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )

    def observe(entries: Sequence[JournalEntry], tickets: Sequence[Ticket]) -> None:
        named = {entry.ticket for entry in entries}
        routine = {ticket.id for ticket in tickets if ticket.id in named and _is_routine(ticket)}
        for entry in filter(is_noteworthy, entries):
            if entry.ticket not in routine or entry.state in ("merged", BLOCKED, FAILED):
                screen.print(terminal.journal_line(entry), soft_wrap=True)
        if live.is_started:
            live.update(
                _progress_table([ticket for ticket in tickets if ticket.work]), refresh=True
            )

    if screen.is_interactive:
        live.start()
    try:
        yield observe
    finally:
        live.stop()


def _describe_step(ticket: Ticket) -> str:
    if ticket.work is None:
        return ""
    if not ticket.work.worker:
        return f"{ticket.work.step}, waiting"
    minutes, seconds = divmod(max(0, int(time.time() - ticket.updated)), 60)
    return f"{ticket.work.step}, last event {minutes}:{seconds:02} ago"


def _progress_table(tickets: Sequence[Ticket]) -> RenderableType:
    running_first = sorted(tickets, key=lambda ticket: not (ticket.work and ticket.work.worker))
    rows = (
        (t.id, terminal.state_label(t.state), _describe_step(t), t.title)
        for t in running_first[:15]
    )
    return terminal.table(["Ticket", "State", "Step", "Title"], rows)
