"""The small tables: a tenant's named records, idempotency keys, notifications and the library."""

from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

from harness.base.record import Record
from harness.store import keys
from harness.store.connection import Pipeline, RedisConnection, RedisStoreBase, TenantScopedStore

RecordT = TypeVar("RecordT", bound=Record)
_NOTIFICATION_TTL = 90 * 24 * 3600


class RecordTable(RedisStoreBase, Generic[RecordT]):
    def __init__(self, connection: RedisConnection, key: str, kind: type[RecordT]) -> None:
        super().__init__(connection)
        self._key, self._kind = key, kind

    def get(self, name: str) -> RecordT | None:
        stored = self._client.hget(self._key, name)
        return self._kind.model_validate_json(stored) if stored else None

    def all(self) -> list[RecordT]:
        """By name."""
        stored = sorted(self._client.hgetall(self._key).items())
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

        self._connection.transact(body)


class IdempotencyKeys(TenantScopedStore):
    """The outcome of each outside trigger, such as a label or a cron time, so that it acts once."""

    def get(self, key: str) -> str:
        return (self._client.hget(self._keys.idempotency, key) or b"").decode()

    def set_once(self, key: str, outcome: str) -> str:
        """Store the outcome unless there is one already, and return the stored one."""
        self._connection.write(lambda pipe: pipe.hsetnx(self._keys.idempotency, key, outcome))
        return self.get(key)

    def set_cursor(self, key: str, position: str) -> None:
        """Store how far a feed has been read. `get` returns it."""
        self._connection.write(lambda pipe: pipe.hset(self._keys.idempotency, key, position))


class NotificationState(Record):
    about: frozenset[str] = frozenset()  # the keys of sent notifications that still apply
    failures: int = 0  # in a row, counting a try that is under way
    not_before: float = 0


class NotificationStore(RedisStoreBase):
    """Delivery state by endpoint. An endpoint is named by the hash of its secret URL."""

    def get(self, endpoint: str) -> NotificationState:
        stored = self._client.get(keys.notification_state(endpoint))
        return NotificationState.model_validate_json(stored) if stored else NotificationState()

    def put(self, endpoint: str, state: NotificationState) -> None:
        key, value = keys.notification_state(endpoint), state.model_dump_json()
        self._connection.write(lambda pipe: pipe.set(key, value, ex=_NOTIFICATION_TTL))


class LibraryStatus(NamedTuple):
    commit: str  # the active one; empty for the shipped library
    refused: str  # a later commit, which failed lint
    problems: str  # lint's problems with that commit, one a line


class LibraryStore(RedisStoreBase):
    """The operator's prompt library for all hosts: the last commit that passed lint."""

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

        self._connection.transact(body)
