"""`serve`, `worker`, `pause` and `resume`."""

import logging
import select
import signal
import sys
import time
from collections.abc import Sequence
from functools import partial

from harness.base.text import pluralise
from harness.runner.engine import Engine
from harness.store.connection import find_durability_risks
from harness.store.journal import JournalCursor
from harness.store.shared import open_store
from nexus.cli import env, terminal
from nexus.cli.foreground import is_noteworthy, wait_out_outages
from nexus.cli.serve_log import configure_logging, log, log_entry
from nexus.daemon import notifier
from nexus.daemon.loop import TICK_SECONDS, DaemonLoop, start_daemon
from nexus.daemon.pool import check_logins, check_ready, default_worker_count, new_pool
from nexus.daemon.processes import ProcessTarget
from nexus.daemon.startup import open_engine
from nexus.web.addresses import HttpListener, login_link, open_listener

_LINK_DAYS = 7
_DRAINING = "Finishing the running steps. Signal again to stop at once."


def run_serve(workers: int | None, listen: str, more_names: Sequence[str], link: bool) -> None:
    settings = env.load_settings()
    notifier.check_notification_urls(settings)
    door = open_listener(settings, listen, more_names)
    with door.listener, open_engine(settings) as engine:
        crew = new_pool(engine, default_worker_count(engine) if workers is None else workers)
        signals = _prepare_process(engine, crew.workers, None)
        if sys.stdout.isatty():  # where the journal's own lines say the same
            logging.getLogger("openflows.steps").setLevel(logging.WARNING)
        also = {"web": partial(_serve_http, engine, door)}
        with start_daemon(engine, crew, also, board=door.url) as shift:
            log.info(f"NEXUS is up with {pluralise(crew.workers, 'worker')}. Its board: {door.url}")
            for risk in find_durability_risks(engine.store.connection):
                log.warning(risk)
            if link:  # beside the log, and not in it
                token = engine.store.tokens.add(env.current_user(), _LINK_DAYS)
                lasts = f"This link logs in, for {_LINK_DAYS} days:"
                terminal.say(f"{lasts} {login_link(door.url, token)}", stderr=True)
            _loop_until_stopped(shift, signals, _ActivityLogger(engine, shift))


def _serve_http(engine: Engine, door: HttpListener) -> None:
    select.select([door.listener], [], [])  # a board that nobody opens costs nothing
    from nexus.web import server

    server.run_server(engine, door)


def run_workers(workers: int | None, roles: Sequence[str] | None, tenants: Sequence[str]) -> None:
    with open_engine(env.load_settings()) as engine:
        size = default_worker_count(engine, roles) if workers is None else workers
        crew = new_pool(engine, size, roles, tenants=tenants)
        check_logins(engine, crew)
        signals = _prepare_process(engine, size, roles)
        with start_daemon(engine, crew) as shift:
            log.info(f"Up with {pluralise(size, 'worker')}.")
            _loop_until_stopped(shift, signals, partial(time.sleep, TICK_SECONDS))


def _prepare_process(engine: Engine, workers: int, roles: Sequence[str] | None) -> list[int]:
    """Returns a list that the signals to stop are added to."""
    if workers:
        check_ready(engine, roles)
    wait_out_outages(engine)
    configure_logging(engine, for_people=sys.stdout.isatty())
    signals: list[int] = []

    def hear(number: int, _: object) -> None:
        engine.store.retry.seconds = 0 if signals else engine.registry.limits.lease_seconds
        signals.append(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, hear)
    return signals


def _loop_until_stopped(
    shift: DaemonLoop, signals: list[int], pass_the_time: ProcessTarget
) -> None:
    """The first SIGTERM or Ctrl-C lets running steps finish. The second hands them back."""
    is_draining = False
    while len(signals) < 2 and not (signals and shift.drain()):
        if signals and not is_draining:
            log.warning(_DRAINING)
            is_draining = True
        shift.tick()
        pass_the_time()


class _ActivityLogger:
    """Each call logs what is new, and waits up to a tick for it."""

    def __init__(self, engine: Engine, shift: DaemonLoop) -> None:
        self._store, self._daemon = engine.store, shift
        self._cursor: JournalCursor = {}
        self._since, self._is_leader, self._sync_errors = self._store.now(), True, ""

    def __call__(self) -> None:
        store, tenants = self._store, self._daemon.tenants
        if self._is_leader != bool(self._daemon.leader_lock):
            self._is_leader = not self._is_leader
            other = f"Standing by: {store.locks.leader() or 'another NEXUS'} leads."
            log.info("This NEXUS leads now." if self._is_leader else other)
        names = [tenant.name for tenant in tenants]
        for entry in store.journal.follow(names, self._cursor, self._since, TICK_SECONDS):
            if is_noteworthy(entry):
                log_entry(entry)
        hosted = (tenant.name for tenant in tenants if tenant.is_hosted)
        troubles = "\n".join(f"{t}: {one}" for t in hosted for one in store.host_sync(t).errors())
        if troubles and troubles != self._sync_errors:
            log.warning(troubles)
        self._sync_errors = troubles


def set_paused(paused: bool) -> None:
    with open_store(env.load_settings()) as store:
        store.scheduler.set_paused(paused)
    terminal.say(
        "Paused. Running steps finish; `openflows resume` goes on." if paused else "Resumed."
    )
