import pytest

from harness.records.registry import build_registry
from harness.records.tenant import Tenant
from harness.steps.catalog import Engine
from nexus.flows.catalog import CATALOG


@pytest.fixture
def platform(home, store):
    """With no worker, so that tickets stay as they are put."""
    store.tenants.add(Tenant(name="acme", path="/nowhere", base="trunk"))
    return Engine(home, build_registry({}), CATALOG, store)
