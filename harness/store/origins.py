"""What each outside cause came to, such as a label or a time of day, so that it acts once."""

from harness.store import keys
from harness.store.client import RedisConnection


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
