"""What NEXUS keeps about a tenant's code host: what it said there, and what went wrong."""

import secrets
from collections.abc import Collection, Sequence

from harness.records.talk import Talk
from harness.store import keys
from harness.store.client import Link

_NUDGE_SECONDS = 3600
_ALLOWANCE_SECONDS = 3600  # by then a server has granted a new one


class Talks:
    def __init__(self, link: Link, tenant: str) -> None:
        self._link, self._client, self._keys = link, link.client, keys.TenantKeys(tenant)

    def get(self, ticket: str) -> Talk:
        """The secret is stored before it is used, so that a lost reply leaves a mark to find."""
        new = Talk(secret=secrets.token_hex(16)).model_dump_json()
        calls = self._client.pipeline().hsetnx(self._keys.talks, ticket, new)
        return Talk.model_validate_json(calls.hget(self._keys.talks, ticket).execute()[1])

    def put(self, ticket: str, talk: Talk) -> None:
        self._link.write(lambda pipe: pipe.hset(self._keys.talks, ticket, talk.model_dump_json()))

    def troubles_of(self, tickets: Sequence[str]) -> dict[str, str]:
        """Why the code host is behind on each of these. The whole tenant's trouble comes first."""
        of_all, *own = self._client.hmget(self._keys.troubles, ["", *tickets])
        return {t: (of_all or one or b"").decode() for t, one in zip(tickets, own, strict=True)}

    def troubles(self) -> list[str]:
        stored = sorted(self._client.hgetall(self._keys.troubles).items())
        return [b": ".join(filter(None, pair)).decode() for pair in stored]

    def set_trouble(self, about: str, trouble: str) -> None:
        if trouble:
            self._link.write(lambda pipe: pipe.hset(self._keys.troubles, about, trouble))
        elif self._client.hexists(self._keys.troubles, about):
            self._link.write(lambda pipe: pipe.hdel(self._keys.troubles, about))

    def drop_troubles(self, but: Collection[str]) -> None:
        """Those of work that nobody will try again."""
        for about in set(map(bytes.decode, self._client.hkeys(self._keys.troubles))) - set(but):
            self.set_trouble(about, "")

    def requests_left(self) -> int | None:
        stored = self._client.get(self._keys.allowance)
        return None if stored is None else int(stored)

    def set_requests_left(self, left: int | None) -> None:
        if left is not None and left != self.requests_left():
            self._client.set(self._keys.allowance, left, ex=_ALLOWANCE_SECONDS)

    def nudge(self, about: str) -> None:
        key = self._keys.nudges
        self._client.pipeline().sadd(key, about).expire(key, _NUDGE_SECONDS).execute()

    def take_nudges(self) -> set[str]:
        return set(map(bytes.decode, self._client.spop(self._keys.nudges, 1000)))
