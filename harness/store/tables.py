"""A tenant's named records: its scripts, its schedules and its suites."""

from collections.abc import Callable
from typing import Generic, TypeVar

from harness.records.base import Record
from harness.store.client import Pipeline, RedisConnection

RecordT = TypeVar("RecordT", bound=Record)


class RecordTable(Generic[RecordT]):
    def __init__(self, link: RedisConnection, key: str, kind: type[RecordT]) -> None:
        self._link, self._key, self._kind = link, key, kind

    def get(self, name: str) -> RecordT | None:
        stored = self._link.client.hget(self._key, name)
        return self._kind.model_validate_json(stored) if stored else None

    def all(self) -> list[RecordT]:
        """By name."""
        stored = sorted(self._link.client.hgetall(self._key).items())
        return [self._kind.model_validate_json(row) for _, row in stored]

    def put(self, name: str, row: RecordT | None) -> None:
        """None removes it."""
        self.update(name, lambda _: row)

    def update(self, name: str, decide: Callable[[RecordT | None], RecordT | None]) -> None:
        def body(pipe: Pipeline) -> None:
            pipe.watch(self._key)
            new = decide(self.get(name))
            pipe.multi()
            if new:
                pipe.hset(self._key, name, new.model_dump_json())
            else:
                pipe.hdel(self._key, name)

        self._link.transact(body)
