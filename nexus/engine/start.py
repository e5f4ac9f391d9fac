"""Start a process that may change tickets."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.errors import BadInput
from harness.records.registry import Registry, load_registry
from harness.settings import Settings
from harness.steps.catalog import Catalog, Platform
from harness.store.connection import open_store
from nexus.flows.catalog import CATALOG
from nexus.library.adoption import keep_up


def checked_registry(settings: Settings, catalog: Catalog = CATALOG) -> Registry:
    registry = load_registry(settings, catalog.agent_roles)
    for role, agent in registry.agents.items():
        steps = [step.name for step in catalog.agent_steps if step.role == role]
        for step in agent.steps.keys() - set(steps):
            place = f"{settings.registry}: unknown key `agents.{role}.steps.{step}`"
            raise BadInput(f"{place}. Its steps are: {', '.join(steps)}.")
    return registry


@contextmanager
def open_platform(settings: Settings, catalog: Catalog = CATALOG) -> Iterator[Platform]:
    registry = checked_registry(settings, catalog)
    with open_store(settings) as store:
        platform = Platform(settings, registry, catalog, store)
        keep_up(platform)
        yield platform
