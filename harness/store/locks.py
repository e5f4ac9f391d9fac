"""Duties that one process has at a time. A dead or frozen holder's term runs out."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness.store import keys
from harness.store.connection import LeaderLock, Pipeline, RedisConnection, StoreError


def leader_lock(process: str) -> LeaderLock:
    """A new one each time, so that what was begun under an earlier term stays refused."""
    return LeaderLock(keys.LEADER, f"{process} {secrets.token_hex(6)}")


def host_sync_lock(tenant: str, holder: str) -> LeaderLock:
    """On that tenant's code host."""
    return LeaderLock(keys.TenantKeys(tenant).host_sync_lock, holder)


def tracker_lock(tenant: str, holder: str) -> LeaderLock:
    """In that tenant's tracker."""
    return LeaderLock(keys.TenantKeys(tenant).tracker_lock, holder)


class LeaderLocks:
    def __init__(self, link: RedisConnection) -> None:
        self._link = RedisConnection(
            link.client
        )  # whoever was deposed may still let go of the rest

    def leader(self) -> str:
        """Its HOST:PID, if there is one."""
        return (self._link.client.get(keys.LEADER) or b"").decode().partition(" ")[0]

    def acquire(self, term: LeaderLock, seconds: float) -> bool:
        """False if another holds it."""
        calls = self._link.client.pipeline(transaction=False)
        calls.set(term.key, term.holder, nx=True, px=int(seconds * 1000))
        return bool(calls.get(term.key).execute()[1] == term.holder.encode())

    def renew(self, term: LeaderLock, seconds: float) -> bool:
        """False if it is over."""

        def body(pipe: Pipeline) -> bool:
            pipe.watch(term.key)
            is_ours = bool(pipe.get(term.key) == term.holder.encode())
            pipe.multi()
            if is_ours:
                pipe.pexpire(term.key, int(seconds * 1000))
            return is_ours

        return self._link.transact(body)

    def release(self, term: LeaderLock) -> None:
        self.renew(term, 0)

    @contextmanager
    def hold(self, term: LeaderLock, seconds: float) -> Iterator[bool]:
        """Whether it could be had. If so, a thread prolongs it."""
        if not self.acquire(term, seconds):
            yield False
            return
        done = threading.Event()

        def renew() -> None:
            while not done.wait(seconds / 4):
                with suppress(StoreError):
                    self.renew(term, seconds)

        keeper = threading.Thread(target=renew, daemon=True)
        keeper.start()
        try:
            yield True
        finally:
            done.set()
            keeper.join()
            self.release(term)
