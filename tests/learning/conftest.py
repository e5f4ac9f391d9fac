import pytest

from harness.config.registry import build_registry
from harness.runner.engine import Engine
from harness.tickets.tenant import Tenant
from tests.catalog import CATALOG


@pytest.fixture
def engine(home, store):
    """With no worker, so that tickets stay as they are put."""
    store.tenants.add(Tenant(name="acme", path="/nowhere", base="trunk"))
    return Engine(home, build_registry({}), CATALOG, store)
