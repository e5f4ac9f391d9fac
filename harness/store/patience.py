"""While Redis is away, a command waits for it where it stands, and is then sent again."""

import math
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeVar

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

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
