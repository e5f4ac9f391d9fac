"""`serve`, `worker`, `pause` and `resume`."""

import logging
import select
import signal
import sys
import time
from collections.abc import Sequence
from functools import partial

from harness.steps.catalog import Platform
from harness.store.connection import open_store
from harness.store.durability import risks
from harness.store.journal import Cursor
from harness.text import count
from nexus.cli import opening, terminal
from nexus.cli.logbook import log, log_entry, open_log
from nexus.cli.progress import is_news, wait_out_outages
from nexus.engine import notifying
from nexus.engine.crews import check_logins, check_ready, full_strength, new_crew
from nexus.engine.forks import Task
from nexus.engine.shift import TICK_SECONDS, Shift, on_shift
from nexus.engine.start import open_platform
from nexus.web.addresses import Door, login_link, open_door

_LINK_DAYS = 7
_DRAINING = "Finishing the running steps. Signal again to stop at once."


def serve(workers: int | None, listen: str, more_names: Sequence[str], link: bool) -> None:
    settings = opening.settings()
    notifying.check_endpoints(settings)
    door = open_door(settings, listen, more_names)
    with door.listener, open_platform(settings) as platform:
        crew = new_crew(platform, full_strength(platform) if workers is None else workers)
        signals = _begin(platform, crew.workers, None)
        if sys.stdout.isatty():  # where the journal's own lines say the same
            logging.getLogger("openflows.steps").setLevel(logging.WARNING)
        also = {"web": partial(_answer_requests, platform, door)}
        with on_shift(platform, crew, also, board=door.url) as shift:
            log.info(f"NEXUS is up with {count(crew.workers, 'worker')}. Its board: {door.url}")
            for risk in risks(platform.store.link):
                log.warning(risk)
            if link:  # beside the log, and not in it
                token = platform.store.tokens.add(opening.person(), _LINK_DAYS)
                lasts = f"This link logs in, for {_LINK_DAYS} days:"
                terminal.say(f"{lasts} {login_link(door.url, token)}", stderr=True)
            _stay(shift, signals, _Commentary(platform, shift))


def _answer_requests(platform: Platform, door: Door) -> None:
    select.select([door.listener], [], [])  # a board that nobody opens costs nothing
    from nexus.web import server

    server.answer(platform, door)


def work(workers: int | None, roles: Sequence[str] | None, tenants: Sequence[str]) -> None:
    with open_platform(opening.settings()) as platform:
        size = full_strength(platform, roles) if workers is None else workers
        crew = new_crew(platform, size, roles, tenants=tenants)
        check_logins(platform, crew)
        signals = _begin(platform, size, roles)
        with on_shift(platform, crew) as shift:
            log.info(f"Up with {count(size, 'worker')}.")
            _stay(shift, signals, partial(time.sleep, TICK_SECONDS))


def _begin(platform: Platform, workers: int, roles: Sequence[str] | None) -> list[int]:
    """Returns a list that the signals to stop are added to."""
    if workers:
        check_ready(platform, roles)
    wait_out_outages(platform)
    open_log(platform, for_people=sys.stdout.isatty())
    signals: list[int] = []

    def hear(number: int, _: object) -> None:
        platform.store.patience.seconds = 0 if signals else platform.registry.limits.lease_seconds
        signals.append(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, hear)
    return signals


def _stay(shift: Shift, signals: list[int], pass_the_time: Task) -> None:
    """The first SIGTERM or Ctrl-C lets running steps finish. The second hands them back."""
    is_draining = False
    while len(signals) < 2 and not (signals and shift.drain()):
        if signals and not is_draining:
            log.warning(_DRAINING)
            is_draining = True
        shift.tend()
        pass_the_time()


class _Commentary:
    """Each call logs what is new, and waits up to a tick for it."""

    def __init__(self, platform: Platform, shift: Shift) -> None:
        self._store, self._shift = platform.store, shift
        self._cursor: Cursor = {}
        self._since, self._leads, self._troubles = self._store.now(), True, ""

    def __call__(self) -> None:
        store, tenants = self._store, self._shift.tenants
        if self._leads != bool(self._shift.term):
            self._leads = not self._leads
            other = f"Standing by: {store.terms.leader() or 'another NEXUS'} leads."
            log.info("This NEXUS leads now." if self._leads else other)
        names = [tenant.name for tenant in tenants]
        for entry in store.journal.follow(names, self._cursor, self._since, TICK_SECONDS):
            if is_news(entry):
                log_entry(entry)
        hosted = (tenant.name for tenant in tenants if tenant.is_hosted)
        troubles = "\n".join(f"{t}: {one}" for t in hosted for one in store.talks(t).troubles())
        if troubles and troubles != self._troubles:
            log.warning(troubles)
        self._troubles = troubles


def set_paused(paused: bool) -> None:
    with open_store(opening.settings()) as store:
        store.schedule.set_paused(paused)
    terminal.say(
        "Paused. Running steps finish; `openflows resume` goes on." if paused else "Resumed."
    )
