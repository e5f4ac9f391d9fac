"""Every test of the store runs on Redis and on Valkey."""

import os
from pathlib import Path

import pytest

from harness.lifecycle.admission import Crew
from harness.records.registry import build_registry
from harness.records.tenant import Tenant
from harness.steps.catalog import Platform
from harness.store.connection import open_store
from nexus.flows.catalog import CATALOG
from tests.redis_server import BRANDS, server_program


@pytest.fixture(params=BRANDS)
def brand(request, monkeypatch):
    folder = Path(server_program(request.param)).parent
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return request.param


@pytest.fixture
def store(home, brand):
    with open_store(home) as opened:
        assert opened.link.client.info("server").get("server_name", "redis") == brand
        yield opened


@pytest.fixture
def platform(home, store):
    store.tenants.add(Tenant(name="acme", path="/nowhere", base="trunk"))
    store.schedule.announce(Crew(name="crew", host="", workers=9, limits={"forge": 1}), 600)
    return Platform(home, build_registry({}), CATALOG, store)


@pytest.fixture
def redis(store):
    return store.link.client
