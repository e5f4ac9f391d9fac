"""Open the engine for a process that may change tickets, and keep its registry up to date."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from harness.base.errors import InputError
from harness.base.settings import Settings
from harness.config.registry import Registry, load_registry
from harness.runner.engine import Engine
from harness.store.shared import SharedStore, open_store
from nexus.feature import get_catalog, installed

_log = logging.getLogger("openflows")


def load_checked_registry(settings: Settings) -> Registry:
    catalog = get_catalog()
    registry = load_registry(settings, catalog.agent_roles)
    for role, agent in registry.agents.items():
        steps = [step.name for step in catalog.agent_steps if step.role == role]
        if unknown := agent.steps.keys() - set(steps):
            place = f"{settings.registry}: unknown key `agents.{role}.steps.{unknown.pop()}`"
            raise InputError(f"{place}. Its steps are: {', '.join(steps)}.")
    return registry


class RegistryReloader:
    """The registry, read again whenever its file has changed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stamp = self._file_stamp()
        self.initial = self._latest = load_checked_registry(settings)

    def reload(self) -> Registry:
        """The current registry. While the file is missing or invalid, the last valid one."""
        if (stamp := self._file_stamp()) and stamp != self._stamp:
            try:
                self._latest = self._with_startup_settings(load_checked_registry(self._settings))
            except InputError as error:
                _log.warning(f"{error} Until that is mended, the registry stays as it was.")
            self._stamp = stamp
        return self._latest

    def _with_startup_settings(self, registry: Registry) -> Registry:
        """A process and its workers must agree on these, so they change only at a restart."""
        limits = registry.limits.replace(lease_seconds=self.initial.limits.lease_seconds)
        workspace = registry.workspace.replace(provider=self.initial.workspace.provider)
        return registry.replace(limits=limits, workspace=workspace)

    def _file_stamp(self) -> tuple[int, int, int] | None:
        try:
            stat = self._settings.registry.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_size, stat.st_ctime_ns


@contextmanager
def open_engine(settings: Settings) -> Iterator[Engine]:
    registry = RegistryReloader(settings)
    with open_store(settings) as store:
        yield start_engine(settings, registry, store)


def start_engine(settings: Settings, registry: RegistryReloader, store: SharedStore) -> Engine:
    engine = Engine(settings, registry.initial, get_catalog(), store, registry.reload)
    for feature in installed():
        feature.refresh(engine)
    return engine
