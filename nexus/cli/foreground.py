"""Run tickets in this process and show their progress, until each ends or needs a person."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import filterfalse

from rich.console import RenderableType
from rich.live import Live

from harness.runner.engine import Engine
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import PendingStep, Ticket
from nexus.cli import summaries, terminal
from nexus.cli.main import INTERRUPTED
from nexus.daemon.foreground import ProgressCallback, run_until_idle
from nexus.daemon.loop import run_cleanup
from nexus.host_sync import poller
from nexus.views.presenters import list_feature_alerts
from nexus.views.progress import RepeatedHolds, compute_final_status, list_top_level, select_news


def run_and_report(
    engine: Engine, tickets: Sequence[Ticket], json: bool, *, agents: bool = True
) -> int:
    """Work on the tickets in the foreground, report on them, and return the exit status."""
    latest, status = run_tickets(engine, tickets, json, agents=agents)
    if latest and not json:
        terminal.say()
    summaries.print_tickets(engine.store, list_top_level(latest), json)
    return status


def run_tickets(
    engine: Engine, tickets: Sequence[Ticket], json: bool, *, agents: bool = True
) -> tuple[list[Ticket], int]:
    """Return the tickets and their descendants as they were left, and the exit status."""
    store = engine.store
    wait_out_outages(engine)
    print_feature_alerts(engine)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        with show_progress(stderr=json) as observe:
            while True:
                latest = run_until_idle(engine, tickets, observe, agents=agents)
                poller.sync_tickets(engine, latest)
                # The code host may have had news, such as a review that came while FORGE worked.
                tickets = [store.tickets.get(ticket.id) for ticket in latest]
                if [ticket.fence for ticket in tickets] == [ticket.fence for ticket in latest]:
                    break
        status = compute_final_status(store, tickets)
    except KeyboardInterrupt:
        tickets = store.tickets.with_descendants([store.tickets.get(t.id) for t in tickets])
        status = INTERRUPTED
    return list(tickets), status


def print_feature_alerts(engine: Engine) -> None:
    for alert in list_feature_alerts(engine.store):
        terminal.warn(alert.text)


def clean_up(engine: Engine, status: int) -> None:
    """Do the cleanup of `serve`, which may not be running. Skipped after Ctrl-C, to exit fast."""
    if status != INTERRUPTED:
        run_cleanup(engine, the_store_too=not engine.store.locks.leader())


def wait_out_outages(engine: Engine) -> None:
    """Make this process and its forks wait for Redis to come back, and not fail."""
    retry, limits = engine.store.retry, engine.registry.limits
    retry.seconds = max(limits.wait_minutes * 60, limits.lease_seconds)
    retry.notify = terminal.warn


@contextmanager
def show_progress(*, stderr: bool) -> Iterator[ProgressCallback]:
    screen, holds = terminal.console(stderr=stderr), RepeatedHolds()
    # No refresh thread: this process forks its workers.
    live = Live(
        console=screen,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )

    def observe(entries: Sequence[JournalEntry], tickets: Sequence[Ticket]) -> None:
        for entry in filterfalse(holds.is_repeat, select_news(entries, tickets)):
            screen.print(terminal.journal_line(entry), soft_wrap=True)
        if live.is_started:
            live.update(_build_progress_table(tickets), refresh=True)

    if screen.is_interactive:
        live.start()
    try:
        yield observe
    finally:
        live.stop()


def _build_progress_table(tickets: Sequence[Ticket]) -> RenderableType:
    steps = sorted(((t, t.work) for t in tickets if t.work), key=lambda pair: not pair[1].worker)
    rows = ((t.id, terminal.state_label(t.state), _describe(t, w), t.title) for t, w in steps[:15])
    return terminal.table(["Ticket", "State", "Step", "Title"], rows)


def _describe(ticket: Ticket, work: PendingStep) -> str:
    if not work.worker:
        return f"{work.step}, waiting"
    minutes, seconds = divmod(max(0, int(time.time() - ticket.updated)), 60)
    return f"{work.step}, last event {minutes}:{seconds:02} ago"
