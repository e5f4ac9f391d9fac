"""The way to Redis, and the transaction that every write goes through."""

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from harness.base.errors import LeaseLost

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


# FOLDED: While Redis is away, a command waits for it where it stands, and is then sent again.
_PAUSE_SECONDS = 0.2

_Reply = TypeVar("_Reply")


class ReconnectRetry(Retry):
    """One for all the connections of a process. It has none until it is given `seconds`."""

    def __init__(self, revive: Callable[[], None]) -> None:
        super().__init__(NoBackoff(), retries=0)
        self.seconds = 0.0
        self.notify: Callable[[str], None] = lambda notice: None
        self.last_outage = -math.inf  # by the monotonic clock
        self._revive, self._owner = revive, os.getpid()
        self._thread = threading.local()
        self._away_since: float | None = None

    def __deepcopy__(self, memo: object) -> Self:
        return self  # redis-py would give each connection a copy

    def call_with_retry(self, do: Callable[[], _Reply], *rest: Any, **named: Any) -> _Reply:
        once = partial(super().call_with_retry, do, *rest, **named)
        if getattr(self._thread, "is_inside", False):
            return once()  # a part of some command, such as connecting. Its success proves nothing
        self._thread.is_inside = True
        try:
            return self._retry(once)
        finally:
            self._thread.is_inside = False

    def _retry(self, once: Callable[[], _Reply]) -> _Reply:
        while True:
            try:
                value = once()
            except redis.AuthenticationError:
                raise
            except (redis.ConnectionError, redis.TimeoutError, OSError):
                if not self._wait():
                    raise
            else:
                if self._away_since is not None:
                    self._away_since, self.last_outage = None, time.monotonic()
                    self._notify_once("Redis is back.")
                return value

    def _wait(self) -> bool:
        since = self._away_since
        self.last_outage = now = time.monotonic()
        if now - (since or now) >= self.seconds:
            return False
        if since is None:
            self._away_since = now
            self._notify_once("Redis does not answer. Waiting for it.")
        if os.getpid() == self._owner:
            self._revive()
        time.sleep(_PAUSE_SECONDS)
        return True

    def _notify_once(self, notice: str) -> None:
        if os.getpid() == self._owner:  # and not each of its forks as well
            self.notify(notice)


# FOLDED: Would this Redis lose what it has acknowledged?
def find_durability_risks(link: RedisConnection) -> list[str]:
    """A hosted Redis may refuse INFO or CONFIG. What it does not tell is not held against it."""
    client, facts = link.client, dict[str, object]()
    with suppress(redis.ResponseError):
        facts |= client.info("memory") | client.info("persistence")
        facts |= client.config_get("appendfsync") | client.config_get("aof-load-truncated")
    found = []
    if (policy := facts.get("maxmemory_policy", "noeviction")) != "noeviction":
        found.append(
            f"Redis evicts keys when it is full ({policy}), which loses tickets. "
            "Set `maxmemory-policy noeviction`."
        )
    if not facts.get("aof_enabled", True):
        found.append(
            "Redis keeps no append-only file, so a restart loses what it was told since its last "
            "snapshot. Set `appendonly yes` and `appendfsync always`."
        )
    elif (fsync := facts.get("appendfsync", "always")) != "always":
        found.append(
            f"Redis has `appendfsync {fsync}`, so a power cut can lose writes that it has "
            "acknowledged. Set `appendfsync always`."
        )
    if facts.get("aof_enabled", True) and facts.get("aof-load-truncated", "no") != "no":
        found.append(
            "Redis would start on an append-only file that was cut short, which can bring back a "
            "cancelled ticket. Set `aof-load-truncated no`."
        )
    return found
