"""Expiring locks, for jobs that only one process may do at a time."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness.base.threads import in_background
from harness.store import keys
from harness.store.connection import (
    LeaderLock,
    Pipeline,
    RedisConnection,
    RedisStoreBase,
    StoreError,
)


def leader_lock(process: str) -> LeaderLock:
    """The holder is new each time, so writes begun under an earlier lock stay refused."""
    return LeaderLock(keys.LEADER, f"{process} {secrets.token_hex(6)}")


def host_sync_lock(tenant: str, holder: str) -> LeaderLock:
    """The right to write to the tenant's code host."""
    return LeaderLock(keys.TenantKeys(tenant).host_sync_lock, holder)


def tracker_lock(tenant: str, holder: str) -> LeaderLock:
    """The right to write to the tenant's tracker."""
    return LeaderLock(keys.TenantKeys(tenant).tracker_lock, holder)


class LeaderLocks(RedisStoreBase):
    def __init__(self, connection: RedisConnection) -> None:
        # Unguarded, so that a process that lost one lock can still release the others.
        super().__init__(RedisConnection(connection.client))

    def leader(self) -> str:
        """The leader's HOST:PID, if there is one."""
        return (self._client.get(keys.LEADER) or b"").decode().partition(" ")[0]

    def acquire(self, lock: LeaderLock, seconds: float) -> bool:
        """False if another holds it."""
        calls = self._client.pipeline(transaction=False)
        calls.set(lock.key, lock.holder, nx=True, px=int(seconds * 1000))
        return bool(calls.get(lock.key).execute()[1] == lock.holder.encode())

    def renew(self, lock: LeaderLock, seconds: float) -> bool:
        """False if the lock was lost."""

        def body(pipe: Pipeline) -> bool:
            pipe.watch(lock.key)
            is_ours = bool(pipe.get(lock.key) == lock.holder.encode())
            pipe.multi()
            if is_ours:
                pipe.pexpire(lock.key, int(seconds * 1000))
            return is_ours

        return self._connection.transact(body)

    def release(self, lock: LeaderLock) -> None:
        self.renew(lock, 0)

    @contextmanager
    def hold(self, lock: LeaderLock, seconds: float) -> Iterator[bool]:
        """Yield whether the lock was acquired. If so, a thread keeps renewing it."""

        def keep_renewing(done: threading.Event) -> None:
            while not done.wait(seconds / 4):
                with suppress(StoreError):
                    self.renew(lock, seconds)

        if not self.acquire(lock, seconds):
            yield False
            return
        try:
            with in_background(keep_renewing):
                yield True
        finally:
            self.release(lock)
