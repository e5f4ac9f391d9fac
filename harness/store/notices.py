"""What each notification endpoint has been told."""

from harness.records.base import Record
from harness.store import keys
from harness.store.client import RedisConnection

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
