"""Leader election: of all the NEXUS processes on one store, one leads and the others stand by."""

import os
import socket
import time

from harness.runner.engine import Engine
from harness.store.connection import LeaderLock
from harness.store.locks import leader_lock


class LeaderElection:
    def __init__(self, engine: Engine) -> None:
        self._locks, self._seconds = engine.store.locks, engine.registry.limits.lease_seconds
        self._lock: LeaderLock | None = None
        self._renewed_at = 0.0

    def acquire_or_renew(self) -> LeaderLock | None:
        """The leader's lock, if this process holds it. An expired lock is never renewed."""
        now = time.monotonic()
        if self._lock and now - self._renewed_at < self._seconds / 3:
            return self._lock
        self._renewed_at = now
        if not (self._lock and self._locks.renew(self._lock, self._seconds)):
            lock = leader_lock(f"{socket.gethostname()}:{os.getpid()}")
            self._lock = lock if self._locks.acquire(lock, self._seconds) else None
        return self._lock

    def release(self) -> None:
        if self._lock:
            self._locks.release(self._lock)
