"""The state of syncing with a tenant's code host, and of the checks on its base branch."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from pydantic import Field

from harness.base.record import Record
from harness.store import keys
from harness.store.connection import Pipeline, RedisStoreBase, TenantScopedStore

_HINT_SECONDS = 3600
_RATE_LIMIT_SECONDS = 3600  # by then the server has reset the limit


class HostSyncState(Record):
    """What has been posted about one ticket on its code host."""

    secret: str  # for markers in our comments that nobody else can forge in advance
    version: int = 0  # of the ticket, when it was last fully posted

    comment: int = 0  # the status comment
    text: str = ""  # its hash
    began: int = 0  # the first status comment, in case that one was deleted
    asked: str = ""  # the question or gate that it shows
    asked_at: float = 0  # by the server's clock
    notified: str = ""  # the latest need of a person that a new comment announced

    reviews: dict[str, int] = Field(default_factory=dict)  # subject -> id; 0 if it was refused
    status: str = ""  # the latest commit status
    settled: tuple[str, ...] = ()  # the subjects of the reviews whose threads were resolved
    replies: tuple[str, ...] = ()  # FORGE's that were posted, each as its thread and round
    asked_on: tuple[Literal["issue", "pull"], int] | None = None  # for a question's answer


class HostSyncStore(TenantScopedStore):
    def get(self, ticket: str) -> HostSyncState:
        """The secret is stored before its first use, so a post is found even after a lost reply."""
        key, new = self._keys.host_sync, HostSyncState(secret=secrets.token_hex(16))
        calls = self._client.pipeline().hsetnx(key, ticket, new.model_dump_json())
        return HostSyncState.model_validate_json(calls.hget(key, ticket).execute()[1])

    def put(self, ticket: str, state: HostSyncState) -> None:
        value = state.model_dump_json()
        self._connection.write(lambda pipe: pipe.hset(self._keys.host_sync, ticket, value))

    def get_errors_of(self, tickets: Sequence[str]) -> dict[str, str]:
        """Each ticket's last sync error. An error of the whole tenant takes priority."""
        of_all, *own = self._client.hmget(self._keys.sync_errors, ["", *tickets])
        return {t: (of_all or one or b"").decode() for t, one in zip(tickets, own, strict=True)}

    def errors(self) -> list[str]:
        stored = sorted(self._client.hgetall(self._keys.sync_errors).items())
        return [b": ".join(filter(None, pair)).decode() for pair in stored]

    def set_error(self, about: str, error: str) -> None:
        if error:
            self._connection.write(lambda pipe: pipe.hset(self._keys.sync_errors, about, error))
        elif self._client.hexists(self._keys.sync_errors, about):
            self._connection.write(lambda pipe: pipe.hdel(self._keys.sync_errors, about))

    def drop_errors(self, keep: Collection[str]) -> None:
        """Forget the errors of work that will not be retried."""
        for about in map(bytes.decode, self._client.hkeys(self._keys.sync_errors)):
            if about not in keep:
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


class BaseBranchStatus(RedisStoreBase):
    def failing(self, tenant: str) -> dict[str, str]:
        """Each check that last failed on the base's tip, with that commit."""
        stored = self._client.hgetall(keys.TenantKeys(tenant).base_failures)
        return {check.decode(): commit.decode() for check, commit in sorted(stored.items())}

    def put(self, tenant: str, failing: Mapping[str, str]) -> None:
        key = keys.TenantKeys(tenant).base_failures

        def writes(pipe: Pipeline) -> None:
            pipe.delete(key)
            if failing:
                pipe.hset(key, mapping=failing)

        self._connection.write(writes)
