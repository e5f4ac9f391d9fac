"""Duties that one process has at a time. A dead or frozen holder's term runs out."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness.store import keys
from harness.store.client import Link, Pipeline, StoreError, Term


def leading(process: str) -> Term:
    """A new one each time, so that what was begun under an earlier term stays refused."""
    return Term(keys.LEADER, f"{process} {secrets.token_hex(6)}")


def speaking(tenant: str, holder: str) -> Term:
    """On that tenant's code host."""
    return Term(keys.TenantKeys(tenant).turn, holder)


def tracking(tenant: str, holder: str) -> Term:
    """In that tenant's tracker."""
    return Term(keys.TenantKeys(tenant).tracking, holder)


class Terms:
    def __init__(self, link: Link) -> None:
        self._link = Link(link.client)  # whoever was deposed may still let go of the rest

    def leader(self) -> str:
        """Its HOST:PID, if there is one."""
        return (self._link.client.get(keys.LEADER) or b"").decode().partition(" ")[0]

    def begin(self, term: Term, seconds: float) -> bool:
        """False if another holds it."""
        calls = self._link.client.pipeline(transaction=False)
        calls.set(term.key, term.holder, nx=True, px=int(seconds * 1000))
        return bool(calls.get(term.key).execute()[1] == term.holder.encode())

    def prolong(self, term: Term, seconds: float) -> bool:
        """False if it is over."""

        def body(pipe: Pipeline) -> bool:
            pipe.watch(term.key)
            is_ours = bool(pipe.get(term.key) == term.holder.encode())
            pipe.multi()
            if is_ours:
                pipe.pexpire(term.key, int(seconds * 1000))
            return is_ours

        return self._link.transact(body)

    def end(self, term: Term) -> None:
        self.prolong(term, 0)

    @contextmanager
    def holding(self, term: Term, seconds: float) -> Iterator[bool]:
        """Whether it could be had. If so, a thread prolongs it."""
        if not self.begin(term, seconds):
            yield False
            return
        done = threading.Event()

        def renew() -> None:
            while not done.wait(seconds / 4):
                with suppress(StoreError):
                    self.prolong(term, seconds)

        keeper = threading.Thread(target=renew, daemon=True)
        keeper.start()
        try:
            yield True
        finally:
            done.set()
            keeper.join()
            self.end(term)
