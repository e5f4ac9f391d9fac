"""A tenant's named records: its scripts, its schedules and its suites."""

from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

from harness.base.record import Record
from harness.store import keys
from harness.store.connection import Pipeline, RedisConnection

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


# FOLDED: What each outside cause came to, such as a label or a time of day, so that it acts once.
class IdempotencyKeys:
    def __init__(self, link: RedisConnection, tenant: str) -> None:
        self._link, self._key = link, keys.TenantKeys(tenant).idempotency

    def get(self, origin: str) -> str:
        return (self._link.client.hget(self._key, origin) or b"").decode()

    def set_once(self, origin: str, outcome: str) -> str:
        """The first outcome stands, and is returned."""
        self._link.write(lambda pipe: pipe.hsetnx(self._key, origin, outcome))
        return self.get(origin)

    def set_cursor(self, name: str, place: str) -> None:
        """How far some reading has got. `outcome_of` returns it."""
        self._link.write(lambda pipe: pipe.hset(self._key, name, place))


# FOLDED: What each notification endpoint has been told.
_KEPT_SECONDS = 90 * 24 * 3600


class NotificationState(Record):
    about: frozenset[str] = frozenset()  # the keys of notices that still stood
    failures: int = 0  # in a row, counting a try that is under way
    not_before: float = 0


class NotificationStore:
    """An endpoint goes by the hash of its URL, which holds a secret."""

    def __init__(self, link: RedisConnection) -> None:
        self._link = link

    def get(self, endpoint: str) -> NotificationState:
        stored = self._link.client.get(keys.notification_state(endpoint))
        return NotificationState.model_validate_json(stored) if stored else NotificationState()

    def put(self, endpoint: str, told: NotificationState) -> None:
        key, value = keys.notification_state(endpoint), told.model_dump_json()
        self._link.write(lambda pipe: pipe.set(key, value, ex=_KEPT_SECONDS))


# FOLDED: The operator's library, as every host may read it: the last commit that passed lint.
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
