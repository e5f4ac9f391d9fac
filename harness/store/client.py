"""The Redis client's type, and the transaction that every write goes through."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import redis

# redis-py annotates each reply as "a value or an awaitable", which no caller could use.
Client: TypeAlias = Any
Pipeline: TypeAlias = Any

StoreError = redis.RedisError

Value = TypeVar("Value")


def transact(client: Client, body: Callable[[Pipeline], Value]) -> Value:
    """Run `body`, which watches, reads, calls `multi` and writes, until nothing interferes."""
    with client.pipeline() as pipe:
        while True:
            try:
                value = body(pipe)
                pipe.execute()
            except redis.WatchError:
                pipe.reset()
            else:
                return value


def seconds(reply: tuple[int, int]) -> float:
    """A reply to TIME. Hosts' clocks differ, so every stored time is Redis's."""
    return reply[0] + reply[1] / 1e6
