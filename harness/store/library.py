"""The operator's library, as every host may read it: the last commit that passed lint."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from harness.store import keys
from harness.store.client import Pipeline, RedisConnection


class LibraryStatus(NamedTuple):
    commit: str  # in force. With none, the shipped library is
    refused: str  # a later one
    problems: str  # with that one, a line each


class LibraryStore:
    def __init__(self, link: RedisConnection) -> None:
        self._link, self._client = link, link.client

    def status(self) -> LibraryStatus:
        stored = self._client.hmget(keys.LIBRARY, LibraryStatus._fields)
        return LibraryStatus(*((value or b"").decode(errors="replace") for value in stored))

    def get_active(self) -> tuple[str, bytes]:
        """The commit, and its packed files."""
        commit, packed = self._client.hmget(keys.LIBRARY, "commit", "packed")
        return (commit or b"").decode(), packed or b""

    def activate(self, commit: str, packed: bytes, is_current: Callable[[], bool]) -> None:
        fields = {"commit": commit, "packed": packed, "refused": "", "problems": ""}
        self._put(fields, is_current)

    def reject(self, commit: str, problems: str, is_current: Callable[[], bool]) -> None:
        self._put({"refused": commit, "problems": problems}, is_current)

    def _put(self, fields: Mapping[str, object], is_current: Callable[[], bool]) -> None:
        """A slow process must not put back what a quicker one has replaced."""

        def body(pipe: Pipeline) -> None:
            pipe.watch(keys.LIBRARY)
            is_due = is_current()
            pipe.multi()
            if is_due:
                pipe.hset(keys.LIBRARY, mapping=fields)

        self._link.transact(body)
