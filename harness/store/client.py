"""The way to Redis, and the transaction that every write goes through."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import redis

from harness.errors import LeaseLost

# redis-py annotates each reply as "a value or an awaitable", which no caller could use.
Client: TypeAlias = Any
Pipeline: TypeAlias = Any

StoreError = redis.RedisError

Value = TypeVar("Value")


class Term(NamedTuple):
    """A duty that one process has at a time: for as long as `key` names it."""

    key: str
    holder: str


@dataclass(frozen=True)
class Link:
    client: Client
    terms: tuple[Term, ...] = ()  # every write is refused once one of these is over

    def transact(self, body: Callable[[Pipeline], Value]) -> Value:
        """Run `body`, which watches, reads, calls `multi` and writes, until nothing interferes.

        A lost connection counts as interference, so `body` may run again after it took effect.
        """
        with self.client.pipeline() as pipe:
            while True:
                try:
                    if self.terms:
                        pipe.watch(*(term.key for term in self.terms))
                        self.require_terms()
                    value = body(pipe)
                    pipe.execute()
                except redis.WatchError:
                    pipe.reset()
                else:
                    return value

    def write(self, writes: Callable[[Pipeline], object]) -> None:
        """A transaction that reads nothing."""
        self.transact(lambda pipe: (pipe.multi(), writes(pipe)))

    def require_terms(self) -> None:
        holders = self.client.mget([term.key for term in self.terms]) if self.terms else []
        if holders != [term.holder.encode() for term in self.terms]:
            raise LeaseLost("This process was too long away, and another has taken over.")


def seconds(reply: tuple[int, int]) -> float:
    """A reply to TIME. Hosts' clocks differ, so every stored time is Redis's."""
    return reply[0] + reply[1] / 1e6


def explained(error: StoreError) -> str:
    kept = "Nothing that it had acknowledged is lost."
    if isinstance(error, redis.OutOfMemoryError):
        return f"it is out of memory. Raise its `maxmemory`, then start again. {kept}"
    if "MISCONF" in str(error):
        return f"it cannot write to its disk. Free some space there, then start again. {kept}"
    return str(error)
