"""The connection to Redis: transactions, and waiting out an outage."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from harness.base.errors import LeaseLost, NeedsOperatorError
from harness.store.keys import TenantKeys

# redis-py annotates each reply as "a value or an awaitable", which no caller could use.
RedisClient: TypeAlias = Any
Pipeline: TypeAlias = Any

StoreError = redis.RedisError

Value = TypeVar("Value")
_PAUSE_SECONDS = 0.2


class LeaderLock(NamedTuple):
    """An expiring lock. A process holds it for as long as `key` has the value `holder`."""

    key: str
    holder: str


@dataclass(frozen=True)
class RedisConnection:
    client: RedisClient
    locks: tuple[LeaderLock, ...] = ()  # every write is refused once one of these is lost
    tenants: frozenset[str] | None = None  # the only ones that can be looked up. None: all

    def shows(self, tenant: str) -> bool:
        return self.tenants is None or tenant in self.tenants

    def transact(self, body: Callable[[Pipeline], Value]) -> Value:
        """Run `body`, which watches, reads, calls `multi` and writes, until nothing interferes.

        A lost connection counts as interference, so `body` may run again after it took effect.
        """
        with self.client.pipeline() as pipe:
            while True:
                try:
                    if self.locks:
                        pipe.watch(*(lock.key for lock in self.locks))
                        self._require_locks(pipe)
                    value = body(pipe)
                    pipe.execute()
                except redis.WatchError:
                    pipe.reset()
                else:
                    return value

    def write(self, writes: Callable[[Pipeline], object]) -> None:
        """A transaction that reads nothing."""
        self.transact(lambda pipe: (pipe.multi(), writes(pipe)))

    def now(self) -> float:
        return to_seconds(self.client.time())

    def require_locks(self) -> None:
        if self.locks:
            self._require_locks(self.client)

    def _require_locks(self, reader: RedisClient) -> None:
        holders = reader.mget([lock.key for lock in self.locks])
        if holders != [lock.holder.encode() for lock in self.locks]:
            raise LeaseLost("This process was too long away, and another has taken over.")


class RedisStoreBase:
    """The base of each part of the SharedStore."""

    def __init__(self, connection: RedisConnection) -> None:
        self._connection, self._client = connection, connection.client


class TenantScopedStore(RedisStoreBase):
    def __init__(self, connection: RedisConnection, tenant: str) -> None:
        super().__init__(connection)
        self._keys = TenantKeys(tenant)


def to_seconds(reply: tuple[int, int]) -> float:
    """Convert a reply to TIME. Hosts' clocks differ, so every stored time is Redis's."""
    return reply[0] + reply[1] / 1e6


def missing_error(what: str) -> NeedsOperatorError:
    return NeedsOperatorError(f"The store no longer has {what}. Is Redis evicting keys?")


def describe_error(error: StoreError) -> str:
    kept = "Nothing that it had acknowledged is lost."
    if isinstance(error, redis.OutOfMemoryError):
        return f"it is out of memory. Raise its `maxmemory`, then start again. {kept}"
    if "MISCONF" in str(error):
        return f"it cannot write to its disk. Free some space there, then start again. {kept}"
    return str(error)


class ReconnectRetry(Retry):
    """Resends a command while Redis is down, for up to `seconds`. One per process."""

    def __init__(self, revive: Callable[[], None]) -> None:
        super().__init__(NoBackoff(), retries=0)
        self.seconds = 0.0
        self.notify: Callable[[str], None] = lambda notice: None
        self.last_outage = -math.inf  # by the monotonic clock
        self._revive, self._owner = revive, os.getpid()
        self._thread = threading.local()
        self._outage_start: float | None = None

    def __deepcopy__(self, memo: object) -> Self:
        return self  # redis-py would give each connection a copy

    def call_with_retry(self, do: Callable[[], Value], *rest: Any, **named: Any) -> Value:
        once = partial(super().call_with_retry, do, *rest, **named)
        if getattr(self._thread, "is_inside", False):
            return once()  # a nested call, such as connecting: its success proves nothing
        self._thread.is_inside = True
        try:
            return self._retry(once)
        finally:
            self._thread.is_inside = False

    def _retry(self, once: Callable[[], Value]) -> Value:
        while True:
            try:
                value = once()
            except redis.AuthenticationError:
                raise
            except (redis.ConnectionError, redis.TimeoutError, OSError):
                if not self._wait():
                    raise
            else:
                if self._outage_start is not None:
                    self._outage_start, self.last_outage = None, time.monotonic()
                    self._notify_once("Redis is back.")
                return value

    def _wait(self) -> bool:
        since = self._outage_start
        self.last_outage = now = time.monotonic()
        if now - (since or now) >= self.seconds:
            return False
        if since is None:
            self._outage_start = now
            self._notify_once("Redis does not answer. Waiting for it.")
        if os.getpid() == self._owner:
            self._revive()
        time.sleep(_PAUSE_SECONDS)
        return True

    def _notify_once(self, notice: str) -> None:
        if os.getpid() == self._owner:  # and not each of its forks as well
            self.notify(notice)


def find_durability_risks(connection: RedisConnection) -> list[str]:
    """List the settings that could lose writes. A hosted Redis may hide some."""
    client, facts = connection.client, dict[str, object]()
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
