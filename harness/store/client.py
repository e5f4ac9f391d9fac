"""The way to Redis, and the transaction that every write goes through."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import redis

from harness.errors import LeaseLost

# redis-py annotates each reply as "a value or an awaitable", which no caller could use.
RedisClient: TypeAlias = Any
Pipeline: TypeAlias = Any

StoreError = redis.RedisError

Value = TypeVar("Value")


class LeaderLock(NamedTuple):
    """A duty that one process has at a time: for as long as `key` names it."""

    key: str
    holder: str


@dataclass(frozen=True)
class RedisConnection:
    client: RedisClient
    locks: tuple[LeaderLock, ...] = ()  # every write is refused once one of these is over

    def transact(self, body: Callable[[Pipeline], Value]) -> Value:
        """Run `body`, which watches, reads, calls `multi` and writes, until nothing interferes.

        A lost connection counts as interference, so `body` may run again after it took effect.
        """
        with self.client.pipeline() as pipe:
            while True:
                try:
                    if self.locks:
                        held = [term.key for term in self.locks]
                        self._require(*watch_and_read(pipe, held, ("MGET", *held)))
                    value = body(pipe)
                    pipe.execute()
                except redis.WatchError:
                    pipe.reset()
                else:
                    return value

    def write(self, writes: Callable[[Pipeline], object]) -> None:
        """A transaction that reads nothing."""
        self.transact(lambda pipe: (pipe.multi(), writes(pipe)))

    def require_locks(self) -> None:
        if self.locks:
            self._require(self.client.mget([term.key for term in self.locks]))

    def _require(self, holders: list[bytes | None]) -> None:
        if holders != [term.holder.encode() for term in self.locks]:
            raise LeaseLost("This process was too long away, and another has taken over.")


def watch_and_read(pipe: Pipeline, watched: Sequence[str], *reads: Sequence[str]) -> list[Any]:
    """In one round trip. redis-py would take one for each command once it is watching."""
    commands, was_watching = [("WATCH", *watched), *reads], pipe.watching
    connection = pipe.connection = pipe.connection or pipe.connection_pool.get_connection()

    def ask() -> list[Any]:
        try:
            connection.send_packed_command(connection.pack_commands(commands))
            return [pipe.parse_response(connection, name) for name, *_ in commands][1:]
        except BaseException:
            connection.disconnect()  # some replies are unread
            pipe.watching = False
            raise

    def give_up_what_was_watched(_: Exception) -> None:
        if was_watching:
            raise redis.WatchError

    replies: list[Any] = connection.retry.call_with_retry(ask, give_up_what_was_watched)
    return replies


def to_seconds(reply: tuple[int, int]) -> float:
    """A reply to TIME. Hosts' clocks differ, so every stored time is Redis's."""
    return reply[0] + reply[1] / 1e6


def describe_error(error: StoreError) -> str:
    kept = "Nothing that it had acknowledged is lost."
    if isinstance(error, redis.OutOfMemoryError):
        return f"it is out of memory. Raise its `maxmemory`, then start again. {kept}"
    if "MISCONF" in str(error):
        return f"it cannot write to its disk. Free some space there, then start again. {kept}"
    return str(error)
