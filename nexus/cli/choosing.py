"""Which tenant a command means, if it names none."""

from contextlib import suppress

from harness.errors import InputError
from harness.hosts.locate import find_repo_root
from harness.records.tenant import Tenant
from harness.settings import Settings
from harness.store.shared import SharedStore
from harness.text import format_list
from nexus.engine.binding import find_tenant


def resolve_tenant(store: SharedStore, settings: Settings, name: str) -> Tenant:
    if name:
        return store.tenants.get(name)
    with suppress(InputError):
        if here := find_tenant(store, settings, str(find_repo_root("."))):
            return here
    others = [tenant for tenant in store.tenants.all() if not tenant.is_library]
    if len(others) == 1:
        return others[0]
    if others:
        raise InputError(
            f"Add --tenant NAME. There are: {format_list([t.name for t in others], 20)}."
        )
    raise InputError("There is no tenant yet. Add one with `openflows tenant add PATH`.")
