"""`serve`, `worker`, `pause` and `resume`."""

import logging
import select
import signal
import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer

from harness.base.text import pluralise
from harness.runner.engine import Engine
from harness.sandbox.providers.factory import create_provider
from harness.store.connection import find_durability_risks
from harness.store.journal import JournalCursor
from nexus.cli import env, terminal
from nexus.cli.foreground import wait_out_outages
from nexus.cli.options import Workers
from nexus.cli.serve_log import configure_logging, log, log_entry
from nexus.daemon import notifier
from nexus.daemon.loop import TICK_SECONDS, DaemonLoop, start_daemon
from nexus.daemon.pool import check_logins, check_ready, count_default_workers, new_pool
from nexus.daemon.processes import ProcessTarget
from nexus.daemon.startup import open_engine
from nexus.views.progress import is_noteworthy
from nexus.web.addresses import HttpListener, login_link, open_listener

_LINK_DAYS = 7
_DRAINING = "Finishing the running steps. Signal again to stop at once."


def serve(
    workers: Workers = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="For the board. Default: 127.0.0.1:8040.")
    ] = "",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Answer to this name too. Repeatable.")
    ] = None,
    no_link: Annotated[
        bool, typer.Option("--no-link", help="Print no link that logs in, as for a service.")
    ] = False,
) -> None:
    settings = env.load_settings()
    notifier.check_notification_urls(settings)
    http = open_listener(settings, listen, allow_host or [])
    with http.listener, open_engine(settings) as engine:
        pool = new_pool(engine, count_default_workers(engine) if workers is None else workers)
        signals = _prepare_process(engine, pool.workers, None)
        workers_note = _describe_workers(engine, pool.workers)
        if sys.stdout.isatty():  # where the journal's own lines say the same
            logging.getLogger("openflows.steps").setLevel(logging.WARNING)
        also = {"web": partial(_serve_http, engine, http)}
        with start_daemon(engine, pool, also, board=http.url) as daemon:
            log.info(f"NEXUS is up with {workers_note} Its board: {http.url}")
            for risk in find_durability_risks(engine.store.connection):
                log.warning(risk)
            if not no_link:  # printed directly, so that the token stays out of the log
                token = engine.store.tokens.add(env.current_user(), _LINK_DAYS)
                intro = f"This link logs in, for {_LINK_DAYS} days:"
                terminal.warn(f"{intro} {login_link(http.url, token)}")
            _loop_until_stopped(daemon, signals, _JournalLogger(engine, daemon))


def _serve_http(engine: Engine, http: HttpListener) -> None:
    select.select([http.listener], [], [])  # a board that nobody opens costs nothing
    from nexus.web import server

    server.run_server(engine, http)


def worker(
    workers: Workers = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this role; nexus merges. Repeatable."),
    ] = None,
    tenant: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this tenant. Repeatable.")
    ] = None,
) -> None:
    roles = role or None
    with open_engine(env.load_settings()) as engine:
        size = count_default_workers(engine, roles) if workers is None else workers
        pool = new_pool(engine, size, roles, tenants=tenant or [])
        check_logins(engine, pool)
        signals = _prepare_process(engine, size, roles)
        workers_note = _describe_workers(engine, size)
        with start_daemon(engine, pool) as daemon:
            log.info(f"Up with {workers_note}")
            _loop_until_stopped(daemon, signals, partial(time.sleep, TICK_SECONDS))


def _describe_workers(engine: Engine, count: int) -> str:
    """Name the limits too: those that `doctor` finds in a shell may not hold in a service."""
    workers = f"{pluralise(count, 'worker')}."
    if not count:
        return workers
    provider = create_provider(engine.settings, engine.registry.workspace)
    return f"{workers} Workspaces: {provider.describe_limits()}"


def _prepare_process(engine: Engine, workers: int, roles: Sequence[str] | None) -> list[int]:
    """Set up logging and signal handling. Returns the list that collects stop signals."""
    if workers:
        check_ready(engine, roles)
    wait_out_outages(engine)
    configure_logging(engine, for_people=sys.stdout.isatty())
    signals: list[int] = []

    def on_signal(number: int, _: object) -> None:
        engine.store.retry.seconds = 0 if signals else engine.registry.limits.lease_seconds
        signals.append(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    return signals


def _loop_until_stopped(daemon: DaemonLoop, signals: list[int], wait: ProcessTarget) -> None:
    """The first SIGTERM or Ctrl-C lets running steps finish. The second hands them back."""
    is_draining = False
    while len(signals) < 2 and not (signals and daemon.drain()):
        if signals and not is_draining:
            log.warning(_DRAINING)
            is_draining = True
        daemon.tick()
        wait()


class _JournalLogger:
    """Each call logs new journal entries, waiting up to one tick for them."""

    def __init__(self, engine: Engine, daemon: DaemonLoop) -> None:
        self._store, self._daemon = engine.store, daemon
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
        errors = "\n".join(f"{t}: {one}" for t in hosted for one in store.host_sync(t).errors())
        if errors and errors != self._sync_errors:
            log.warning(errors)
        self._sync_errors = errors
