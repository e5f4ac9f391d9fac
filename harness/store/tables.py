"""A tenant's named records: its scripts, its schedules and its suites."""

from collections.abc import Callable
from typing import Generic, TypeVar

from harness.records.base import Record
from harness.store.client import Link, Pipeline

Row = TypeVar("Row", bound=Record)


class Table(Generic[Row]):
    def __init__(self, link: Link, key: str, kind: type[Row]) -> None:
        self._link, self._key, self._kind = link, key, kind

    def get(self, name: str) -> Row | None:
        stored = self._link.client.hget(self._key, name)
        return self._kind.model_validate_json(stored) if stored else None

    def all(self) -> list[Row]:
        """By name."""
        stored = sorted(self._link.client.hgetall(self._key).items())
        return [self._kind.model_validate_json(row) for _, row in stored]

    def put(self, name: str, row: Row | None) -> None:
        """None removes it."""
        self.change(name, lambda _: row)

    def change(self, name: str, decide: Callable[[Row | None], Row | None]) -> None:
        def body(pipe: Pipeline) -> None:
            pipe.watch(self._key)
            new = decide(self.get(name))
            pipe.multi()
            if new:
                pipe.hset(self._key, name, new.model_dump_json())
            else:
                pipe.hdel(self._key, name)

        self._link.transact(body)
