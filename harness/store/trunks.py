"""Which checks failed when they were last seen on the tip of a tenant's base branch."""

from collections.abc import Mapping

from harness.store import keys
from harness.store.client import Pipeline, RedisConnection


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
