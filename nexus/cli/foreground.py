"""Work on tickets in this process, until each has ended or needs a person."""

import signal
from collections.abc import Sequence

from harness.records.ticket import Ticket
from harness.steps.catalog import Engine
from nexus.cli import summaries, terminal
from nexus.cli.progress import show_progress, wait_out_outages
from nexus.engine.batch import run_until_idle
from nexus.engine.shift import run_cleanup
from nexus.liaison import duty
from nexus.library.adoption import describe_rejection

INTERRUPTED = 130


def run_and_report(
    platform: Engine, tickets: Sequence[Ticket], json: bool, *, agents: bool = True
) -> int:
    """Work on the tickets in the foreground, report on them, and return the exit status."""
    left, status = run_tickets(platform, tickets, json, agents=agents)
    if left and not json:
        terminal.say()
    summaries.print_tickets(platform.store, summaries.top_level_tickets(left), json)
    return status


def run_tickets(
    platform: Engine, tickets: Sequence[Ticket], json: bool, *, agents: bool = True
) -> tuple[list[Ticket], int]:
    """They and their descendants as they were left, and the exit status."""
    store = platform.store
    wait_out_outages(platform)
    warn_if_library_refused(platform)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        with show_progress(stderr=json) as observe:
            while True:
                left = run_until_idle(platform, tickets, observe, agents=agents)
                duty.sync_tickets(platform, left)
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


def warn_if_library_refused(platform: Engine) -> None:
    if trouble := describe_rejection(platform.store):
        terminal.say(trouble, stderr=True)


def clean_up(platform: Engine, status: int) -> None:
    """There may be no `serve` to tidy. After Ctrl-C, a person is waiting to get the prompt back."""
    if status != INTERRUPTED:
        run_cleanup(platform, the_store_too=not platform.store.locks.leader())
