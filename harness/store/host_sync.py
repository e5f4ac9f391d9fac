"""What NEXUS keeps about a tenant's code host: what it said there, and what went wrong."""

import secrets
from collections.abc import Collection, Mapping, Sequence

from pydantic import Field

from harness.base.record import Record
from harness.store import keys
from harness.store.connection import Pipeline, RedisConnection


# FOLDED: What the platform has said about one ticket on its code host.
class HostSyncState(Record):
    secret: str  # makes the marks that nobody can write before the platform has
    version: int = 0  # of the ticket, when all had been said about it

    comment: int = 0  # the status comment
    text: str = ""  # its hash
    began: int = 0  # the first status comment, in case that one was deleted
    asked: str = ""  # the wait that it shows
    asked_at: float = 0  # by the server's clock

    reviews: dict[str, int] = Field(default_factory=dict)  # subject -> id; 0 if it was refused
    status: str = ""  # the latest commit status


_HINT_SECONDS = 3600
_RATE_LIMIT_SECONDS = 3600  # by then a server has granted a new one


class HostSyncStore:
    def __init__(self, link: RedisConnection, tenant: str) -> None:
        self._link, self._client, self._keys = link, link.client, keys.TenantKeys(tenant)

    def get(self, ticket: str) -> HostSyncState:
        """The secret is stored before it is used, so that a lost reply leaves a mark to find."""
        new = HostSyncState(secret=secrets.token_hex(16)).model_dump_json()
        calls = self._client.pipeline().hsetnx(self._keys.host_sync, ticket, new)
        return HostSyncState.model_validate_json(
            calls.hget(self._keys.host_sync, ticket).execute()[1]
        )

    def put(self, ticket: str, talk: HostSyncState) -> None:
        self._link.write(
            lambda pipe: pipe.hset(self._keys.host_sync, ticket, talk.model_dump_json())
        )

    def errors_for(self, tickets: Sequence[str]) -> dict[str, str]:
        """Why the code host is behind on each of these. The whole tenant's trouble comes first."""
        of_all, *own = self._client.hmget(self._keys.sync_errors, ["", *tickets])
        return {t: (of_all or one or b"").decode() for t, one in zip(tickets, own, strict=True)}

    def errors(self) -> list[str]:
        stored = sorted(self._client.hgetall(self._keys.sync_errors).items())
        return [b": ".join(filter(None, pair)).decode() for pair in stored]

    def set_error(self, about: str, trouble: str) -> None:
        if trouble:
            self._link.write(lambda pipe: pipe.hset(self._keys.sync_errors, about, trouble))
        elif self._client.hexists(self._keys.sync_errors, about):
            self._link.write(lambda pipe: pipe.hdel(self._keys.sync_errors, about))

    def drop_errors(self, but: Collection[str]) -> None:
        """Those of work that nobody will try again."""
        for about in set(map(bytes.decode, self._client.hkeys(self._keys.sync_errors))) - set(but):
            self.set_error(about, "")

    def requests_left(self) -> int | None:
        stored = self._client.get(self._keys.rate_limit)
        return None if stored is None else int(stored)

    def set_requests_left(self, left: int | None) -> None:
        if left is not None and left != self.requests_left():
            self._client.set(self._keys.rate_limit, left, ex=_RATE_LIMIT_SECONDS)

    def add_webhook_hint(self, about: str) -> None:
        key = self._keys.webhook_hints
        self._client.pipeline().sadd(key, about).expire(key, _HINT_SECONDS).execute()

    def take_webhook_hints(self) -> set[str]:
        return set(map(bytes.decode, self._client.spop(self._keys.webhook_hints, 1000)))


# FOLDED: Which checks failed when they were last seen on the tip of a tenant's base branch.
class BaseBranchStatus:
    def __init__(self, link: RedisConnection) -> None:
        self._link = link

    def failing(self, tenant: str) -> dict[str, str]:
        """Each check, with the commit that it failed on."""
        stored = self._link.client.hgetall(keys.TenantKeys(tenant).base_failures)
        return {check.decode(): commit.decode() for check, commit in sorted(stored.items())}

    def put(self, tenant: str, failing: Mapping[str, str]) -> None:
        key = keys.TenantKeys(tenant).base_failures

        def writes(pipe: Pipeline) -> None:
            pipe.delete(key)
            if failing:
                pipe.hset(key, mapping=failing)

        self._link.write(writes)
