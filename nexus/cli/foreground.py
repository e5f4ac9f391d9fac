"""Work on tickets in this process, until each has ended or needs a person."""

import signal
from collections.abc import Sequence

from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from nexus.cli import summaries, terminal
from nexus.cli.progress import progress, wait_out_outages
from nexus.engine.batch import work_through
from nexus.engine.shift import tidy
from nexus.liaison import duty
from nexus.library.adoption import refusal

INTERRUPTED = 130


def see_through(
    platform: Platform, tickets: Sequence[Ticket], json: bool, *, agents: bool = True
) -> int:
    """Work on the tickets in the foreground, report on them, and return the exit status."""
    left, status = work_on(platform, tickets, json, agents=agents)
    if left and not json:
        terminal.say()
    summaries.report(platform.store, summaries.worth_telling(left), json)
    return status


def work_on(
    platform: Platform, tickets: Sequence[Ticket], json: bool, *, agents: bool = True
) -> tuple[list[Ticket], int]:
    """They and their descendants as they were left, and the exit status."""
    store = platform.store
    wait_out_outages(platform)
    warn_of_the_library(platform)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        with progress(stderr=json) as observe:
            while True:
                left = work_through(platform, tickets, observe, agents=agents)
                duty.tell(platform, left)
                # The code host may have had news, such as a review that came while FORGE worked.
                tickets = [store.tickets.get(ticket.id) for ticket in left]
                if [ticket.fence for ticket in tickets] == [ticket.fence for ticket in left]:
                    break
        status = summaries.exit_status(tickets)
        if status != 1 and any(ticket.work for ticket in tickets):  # paused, or sent back to FORGE
            status = 3 if store.schedule.snapshot().paused else 1
    except KeyboardInterrupt:
        tickets = store.tickets.with_descendants([store.tickets.get(t.id) for t in tickets])
        status = INTERRUPTED
    return list(tickets), status


def warn_of_the_library(platform: Platform) -> None:
    if trouble := refusal(platform.store):
        terminal.say(trouble, stderr=True)


def wind_down(platform: Platform, status: int) -> None:
    """There may be no `serve` to tidy. After Ctrl-C, a person is waiting to get the prompt back."""
    if status != INTERRUPTED:
        tidy(platform, the_store_too=not platform.store.terms.leader())
