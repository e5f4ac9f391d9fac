"""Run one agent's step for a command that keeps no ticket, on a throwaway store."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from harness.base.settings import Settings
from harness.config.registry import Registry
from harness.runner.engine import Engine
from harness.store.shared import open_store
from harness.tickets.tenant import Tenant
from nexus.daemon.startup import open_engine
from nexus.feature import get_catalog


@contextmanager
def open_scratch_engine(settings: Settings, registry: Registry, tenant: Tenant) -> Iterator[Engine]:
    """It has only this tenant, and the library that is in force."""
    library = None
    if settings.library.exists():
        with open_engine(settings) as own:
            library = own.store.library.get_active()
    with (
        tempfile.TemporaryDirectory(prefix="openflows-") as scratch,
        open_store(Settings({"OPENFLOWS_HOME": scratch})) as store,
    ):
        store.tenants.add(tenant)
        if library:
            store.library.activate(*library, is_current=lambda: True)
        yield Engine(settings, registry, get_catalog(), store)
