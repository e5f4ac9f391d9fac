"""Start a process that may change tickets."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from harness.errors import BadInput
from harness.records.registry import Registry, load_registry
from harness.settings import Settings
from harness.steps.catalog import Catalog, Platform
from harness.store.connection import open_store
from nexus.flows.catalog import CATALOG
from nexus.library.adoption import keep_up

_log = logging.getLogger("openflows")


def checked_registry(settings: Settings, catalog: Catalog = CATALOG) -> Registry:
    registry = load_registry(settings, catalog.agent_roles)
    for role, agent in registry.agents.items():
        steps = [step.name for step in catalog.agent_steps if step.role == role]
        for step in agent.steps.keys() - set(steps):
            place = f"{settings.registry}: unknown key `agents.{role}.steps.{step}`"
            raise BadInput(f"{place}. Its steps are: {', '.join(steps)}.")
    return registry


class RegistryFile:
    """The registry, read again whenever its file has changed."""

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings, self._catalog = settings, catalog
        self._stamp = self._last_change()
        self.first = self._latest = checked_registry(settings, catalog)

    def reload(self) -> Registry:
        """While the file is missing or wrong, as in the middle of an edit, the last one holds."""
        if (stamp := self._last_change()) and stamp != self._stamp:
            try:
                self._latest = self._as_started(checked_registry(self._settings, self._catalog))
            except BadInput as error:
                _log.warning(f"{error} Until that is mended, the registry stays as it was.")
            self._stamp = stamp
        return self._latest

    def _as_started(self, registry: Registry) -> Registry:
        """A process and its workers must agree on these, so they change only at a restart."""
        limits = registry.limits.but(lease_seconds=self.first.limits.lease_seconds)
        workspace = registry.workspace.but(provider=self.first.workspace.provider)
        return registry.but(limits=limits, workspace=workspace)

    def _last_change(self) -> tuple[int, int, int] | None:
        try:
            about = self._settings.registry.stat()
        except OSError:
            return None
        return about.st_ino, about.st_size, about.st_ctime_ns


@contextmanager
def open_platform(settings: Settings, catalog: Catalog = CATALOG) -> Iterator[Platform]:
    registry = RegistryFile(settings, catalog)
    with open_store(settings) as store:
        platform = Platform(settings, registry.first, catalog, store, registry.reload)
        keep_up(platform)
        yield platform
