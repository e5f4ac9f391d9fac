"""What each notification endpoint has been told."""

from harness.records.base import Record
from harness.store import keys
from harness.store.client import Link

_KEPT_SECONDS = 90 * 24 * 3600


class Told(Record):
    about: frozenset[str] = frozenset()  # the keys of notices that still stood
    failures: int = 0  # in a row, counting a try that is under way
    not_before: float = 0


class Notices:
    """An endpoint goes by the hash of its URL, which holds a secret."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def told(self, endpoint: str) -> Told:
        stored = self._link.client.get(keys.told(endpoint))
        return Told.model_validate_json(stored) if stored else Told()

    def put(self, endpoint: str, told: Told) -> None:
        key, value = keys.told(endpoint), told.model_dump_json()
        self._link.write(lambda pipe: pipe.set(key, value, ex=_KEPT_SECONDS))
