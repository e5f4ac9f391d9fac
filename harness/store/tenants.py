"""The bound repositories."""

from harness.base.errors import NotAllowedError, NotFoundError
from harness.base.text import one_line, pluralise
from harness.store import keys
from harness.store.connection import Pipeline, RedisStoreBase
from harness.tickets.tenant import Tenant


class TenantStore(RedisStoreBase):
    def add(self, tenant: Tenant) -> bool:
        """False if the name is taken."""
        return bool(self._client.hsetnx(keys.TENANTS, tenant.name, tenant.model_dump_json()))

    def update(self, tenant: Tenant) -> None:
        self._client.hset(keys.TENANTS, tenant.name, tenant.model_dump_json())

    def get(self, name: str) -> Tenant:
        name = one_line(name)
        stored = self._client.hget(keys.TENANTS, name)
        if stored is None or not self._connection.shows(name):
            raise NotFoundError(f"There is no tenant `{name}`. See `openflows tenant list`.")
        return Tenant.model_validate_json(stored)

    def all(self) -> list[Tenant]:
        found = map(Tenant.model_validate_json, self._client.hvals(keys.TENANTS))
        shown = (tenant for tenant in found if self._connection.shows(tenant.name))
        return sorted(shown, key=lambda tenant: tenant.name)

    def remove(self, name: str) -> None:
        """Unbind the repository. Its finished tickets stay, for `show` and for a later `add`."""
        own = keys.TenantKeys(self.get(name).name)

        def body(pipe: Pipeline) -> None:
            pipe.watch(own.open)
            if still_open := pipe.zcard(own.open):
                tickets = pluralise(still_open, "open ticket")
                raise NotAllowedError(f"`{name}` has {tickets}. Cancel them first.")
            pipe.multi()
            pipe.hdel(keys.TENANTS, name)

        self._connection.transact(body)
