"""Which tenant a command means, if it names none."""

from contextlib import suppress

from harness.errors import BadInput
from harness.hosts.locate import locate
from harness.records.tenant import Tenant
from harness.settings import Settings
from harness.store.shared import SharedStore
from harness.text import listing
from nexus.engine.binding import find_tenant


def one_tenant(store: SharedStore, settings: Settings, name: str) -> Tenant:
    if name:
        return store.tenants.get(name)
    with suppress(BadInput):
        if here := find_tenant(store, settings, str(locate("."))):
            return here
    others = [tenant for tenant in store.tenants.all() if not tenant.is_library]
    if len(others) == 1:
        return others[0]
    if others:
        raise BadInput(f"Add --tenant NAME. There are: {listing([t.name for t in others], 20)}.")
    raise BadInput("There is no tenant yet. Add one with `openflows tenant add PATH`.")
