"""The board's access tokens. Only a token's hash is stored."""

import secrets
from collections.abc import Sequence

from harness.base.record import Record, digest
from harness.base.scopes import Scope
from harness.store import keys
from harness.store.connection import RedisStoreBase, to_seconds


class ApiTokenRecord(Record):
    name: str  # recorded with each decision
    until: float
    scope: Scope = "decide"
    tenants: tuple[str, ...] | None = None  # None: all, also those that are added later


class ApiTokenStore(RedisStoreBase):
    def add(
        self, name: str, days: float, scope: Scope = "decide", tenants: Sequence[str] = ()
    ) -> str:
        now, token = self._connection.now(), secrets.token_hex(24)
        self._drop([key for key, grant in self._stored().items() if grant.until <= now])
        until, only = now + days * 24 * 3600, tuple(tenants) or None
        grant = ApiTokenRecord(name=name, until=until, scope=scope, tenants=only)
        self._client.hset(keys.TOKENS, digest(token), grant.model_dump_json())
        return token

    def find(self, token: str) -> ApiTokenRecord | None:
        reads = self._client.pipeline(transaction=False).hget(keys.TOKENS, digest(token))
        stored, clock = reads.time().execute()
        grant = ApiTokenRecord.model_validate_json(stored) if stored else None
        return grant if grant and grant.until > to_seconds(clock) else None

    def all(self) -> list[ApiTokenRecord]:
        now = self._connection.now()
        live = (grant for grant in self._stored().values() if grant.until > now)
        return sorted(live, key=lambda grant: (grant.name, grant.until))

    def remove(self, name: str) -> int:
        """Revoke all tokens with this name, and return how many there were."""
        return self._drop([key for key, grant in self._stored().items() if grant.name == name])

    def _stored(self) -> dict[bytes, ApiTokenRecord]:
        stored = self._client.hgetall(keys.TOKENS)
        return {key: ApiTokenRecord.model_validate_json(grant) for key, grant in stored.items()}

    def _drop(self, hashes: list[bytes]) -> int:
        return int(self._client.hdel(keys.TOKENS, *hashes)) if hashes else 0
