"""Every test of the store runs on fakeredis, on Redis and on Valkey."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.config.registry import build_registry
from harness.runner.engine import Engine
from harness.store.shared import open_store
from harness.tickets.admission import WorkerPool
from harness.tickets.tenant import Tenant
from tests.catalog import CATALOG
from tests.fake_store import fake_store
from tests.redis_server import BRANDS, server_program

SERVERS = [pytest.param(brand, marks=pytest.mark.integration) for brand in BRANDS]


@contextmanager
def served_by(brand, home, monkeypatch):
    folder = Path(server_program(brand)).parent
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    with open_store(home) as opened:
        assert opened.connection.client.info("server").get("server_name", "redis") == brand
        yield opened


@pytest.fixture(params=["fakeredis", *SERVERS])
def store(request, home, monkeypatch):
    brand = request.param
    with fake_store() if brand == "fakeredis" else served_by(brand, home, monkeypatch) as opened:
        yield opened


@pytest.fixture
def engine(home, store):
    store.tenants.add(Tenant(name="acme", path="/nowhere", base="trunk"))
    store.scheduler.register_pool(
        WorkerPool(name="pool", host="", workers=9, limits={"forge": 1}), 600
    )
    return Engine(home, build_registry({}), CATALOG, store)


@pytest.fixture
def redis(store):
    return store.connection.client
