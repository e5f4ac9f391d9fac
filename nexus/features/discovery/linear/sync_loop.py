"""Sync one tenant with Linear: under a lock, again and again, and backing off after a failure."""

import logging
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import NamedTuple

from harness.base.errors import LeaseLost, NeedsOperatorError, PlatformError, UnavailableError
from harness.base.text import format_list, one_line
from harness.config.registry import LinearConfig
from harness.runner.engine import Engine
from harness.store.connection import StoreError
from harness.store.locks import tracker_lock
from nexus.features.discovery.linear.projection import (
    ColumnMapping,
    DesiredTrackerBoard,
    HandoffCache,
)
from nexus.features.discovery.linear.protocol import IssueTracker
from nexus.features.discovery.linear.sync import TrackerSyncPass
from nexus.features.discovery.state.tickets import find_latest_discovery

SYNC_SECONDS = 60
MAX_BACKOFF = 900
_log = logging.getLogger("openflows")


class TrackerSyncResult(NamedTuple):
    has_started_work: bool = False
    trouble: str = ""
    wait: float = 0  # the least that Linear asked for


class TrackerSyncLoop:
    def __init__(self, engine: Engine, tenant: str, holder: str) -> None:
        self._lock, self._tenant = tracker_lock(tenant, holder), tenant
        self._engine = engine.guarded_by(self._lock)
        self._journals: HandoffCache = {}

    def run_once(self) -> TrackerSyncResult:
        """Make one pass, unless the tenant has no tracker or another process is making one."""
        engine, tenant, sync = self._engine, self._tenant, None
        if not (config := engine.registry.linear.get(tenant)):
            return TrackerSyncResult()
        try:
            with engine.store.locks.hold(self._lock, engine.registry.limits.lease_seconds) as held:
                board = self._load_projection() if held else None
                if not (board and board.list_projects()):
                    return TrackerSyncResult()
                with _connect(engine.settings.environ, config) as (tracker, columns):
                    sync = TrackerSyncPass(engine, tenant, tracker, columns, config.approvers)
                    sync.run(board, lambda: self._load_projection() or board)
                    return TrackerSyncResult(sync.has_started_work)
        except (PlatformError, NeedsOperatorError, LeaseLost) as error:
            trouble = f"Linear is not up to date for {tenant}. {error}"
            wait = error.seconds if isinstance(error, UnavailableError) else 0
            return TrackerSyncResult(bool(sync and sync.has_started_work), trouble, wait)

    def run_forever(self) -> None:
        """Needs a process of its own, since it sets an alarm."""
        poll, failures = self._engine.registry.limits.poll_seconds, 0
        while True:
            signal.alarm(3 * SYNC_SECONDS)  # in case the pass overruns its own limit
            try:
                result = self.run_once()
            except StoreError:
                raise
            except Exception:  # or it would be started again at once, and use up the rate limit
                _log.exception(f"A round on Linear failed for {self._tenant}.")
                result = TrackerSyncResult(trouble=f"Linear is not up to date for {self._tenant}.")
            signal.alarm(0)
            if failures and not result.trouble:
                _log.info(f"Linear is up to date again for {self._tenant}.")
            failures = failures + 1 if result.trouble else 0
            wait = compute_backoff(poll, failures, result.wait)
            if result.trouble:
                _log.warning(f"{result.trouble} It is tried again in {wait:g} s.")
            time.sleep(wait)

    def _load_projection(self) -> DesiredTrackerBoard | None:
        discovery = find_latest_discovery(self._engine.store, self._tenant)
        return DesiredTrackerBoard(self._engine, discovery, self._journals) if discovery else None


def compute_backoff(poll: float, failures: int, asked: float) -> float:
    return max(poll, min(poll * (1 << min(failures, 20)), MAX_BACKOFF), min(asked, 3600))


def check_connection(environ: Mapping[str, str], config: LinearConfig) -> str:
    with _connect(environ, config) as (_, columns):
        team, ready = one_line(columns.team.name), one_line(columns.ready.name)
        who = format_list(["the key's owner", *map(one_line, config.approvers)])
        return f"the team {team}, where {ready} starts work for {who}. Nothing was written."


@contextmanager
def _connect(
    environ: Mapping[str, str], config: LinearConfig
) -> Iterator[tuple[IssueTracker, ColumnMapping]]:
    from nexus.features.discovery.linear.api import LinearTracker  # most processes never need it

    with closing(LinearTracker(environ, SYNC_SECONDS)) as linear:
        yield linear, ColumnMapping(linear.get_team(config.team), config.ready)
