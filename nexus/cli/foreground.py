"""Work on tickets in this process, until each has ended or needs a person."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich.console import RenderableType
from rich.live import Live

from harness.runner.engine import Engine
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import BLOCKED, FAILED, Ticket
from nexus.cli import summaries, terminal
from nexus.daemon.foreground import ProgressCallback, run_until_idle
from nexus.daemon.loop import run_cleanup
from nexus.features.discovery.next_work import FIND_NEXT_WORK
from nexus.features.learning.library.active_version import describe_rejection
from nexus.host_sync import poller
from nexus.views.summaries import change_of

# FOLDED: Progress: the journal's lines as they come and, in a terminal, a live table below them.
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


def wait_out_outages(engine: Engine) -> None:
    """From here on, in this process and its forks."""
    patience, limits = engine.store.retry, engine.registry.limits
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


INTERRUPTED = 130


def run_and_report(
    engine: Engine, tickets: Sequence[Ticket], json: bool, *, agents: bool = True
) -> int:
    """Work on the tickets in the foreground, report on them, and return the exit status."""
    left, status = run_tickets(engine, tickets, json, agents=agents)
    if left and not json:
        terminal.say()
    summaries.print_tickets(engine.store, summaries.top_level_tickets(left), json)
    return status


def run_tickets(
    engine: Engine, tickets: Sequence[Ticket], json: bool, *, agents: bool = True
) -> tuple[list[Ticket], int]:
    """They and their descendants as they were left, and the exit status."""
    store = engine.store
    wait_out_outages(engine)
    warn_if_library_refused(engine)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        with show_progress(stderr=json) as observe:
            while True:
                left = run_until_idle(engine, tickets, observe, agents=agents)
                poller.sync_tickets(engine, left)
                # The code host may have had news, such as a review that came while FORGE worked.
                tickets = [store.tickets.get(ticket.id) for ticket in left]
                if [ticket.fence for ticket in tickets] == [ticket.fence for ticket in left]:
                    break
        status = summaries.exit_status(tickets)
        if status != 1 and any(ticket.work for ticket in tickets):  # paused, or sent back to FORGE
            status = 3 if store.scheduler.snapshot().paused else 1
    except KeyboardInterrupt:
        tickets = store.tickets.with_descendants([store.tickets.get(t.id) for t in tickets])
        status = INTERRUPTED
    return list(tickets), status


def warn_if_library_refused(engine: Engine) -> None:
    if trouble := describe_rejection(engine.store):
        terminal.say(trouble, stderr=True)


def clean_up(engine: Engine, status: int) -> None:
    """There may be no `serve` to tidy. After Ctrl-C, a person is waiting to get the prompt back."""
    if status != INTERRUPTED:
        run_cleanup(engine, the_store_too=not engine.store.locks.leader())
