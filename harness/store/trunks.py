"""Which checks failed when they were last seen on the tip of a tenant's base branch."""

from collections.abc import Collection, Mapping

from harness.store import keys
from harness.store.client import Link, Pipeline


class Trunks:
    def __init__(self, link: Link) -> None:
        self._link = link

    def failing(self, tenant: str) -> dict[str, str]:
        """Each check, with the commit that it failed on."""
        stored = self._link.client.hgetall(keys.TenantKeys(tenant).red)
        return {check.decode(): commit.decode() for check, commit in sorted(stored.items())}

    def note(
        self, tenant: str, commit: str, passes: Mapping[str, bool], declared: Collection[str]
    ) -> None:
        """What is known of a check that was not seen this time stands, while it is `declared`."""
        before, key = self.failing(tenant), keys.TenantKeys(tenant).red
        unseen = {name: at for name, at in before.items() if name not in passes}
        now = {name: at for name, at in unseen.items() if name in declared}
        now |= {name: commit for name, passed in passes.items() if not passed}

        def writes(pipe: Pipeline) -> None:
            pipe.delete(key)
            if now:
                pipe.hset(key, mapping=now)

        if now != before:
            self._link.write(writes)
