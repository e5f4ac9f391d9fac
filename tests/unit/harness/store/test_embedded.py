"""The private Redis's comings and goings, and the stored format's version."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness.base.errors import InputError, PlatformError
from harness.base.settings import Settings
from harness.store import keys
from harness.store.shared import open_store
from harness.tickets.tenant import Tenant
from tests.programs import program
from tests.redis_server import BRANDS, RedisServer

ACME = Tenant(name="acme", path="/nowhere", base="trunk")

pytestmark = pytest.mark.integration
on_a_server = pytest.mark.parametrize("store", BRANDS, indirect=True)


@pytest.fixture(autouse=True)
def _redis():
    program("redis-server")


def server_of(store):
    return Path("/proc", str(store.connection.client.info("server")["process_id"]))


def test_the_last_client_out_stops_the_server_and_its_data_stays(home):
    with open_store(home) as first:
        with open_store(home) as second:
            second.tenants.add(ACME)
            server = server_of(second)
        assert server_of(first) == server
    assert not server.exists()

    with open_store(home) as later:
        assert later.tenants.all() == [ACME]


def test_commands_that_start_together_share_one_server(world):
    adds = [world.start("submit", "--repo", "repo", "--task", "x") for _ in range(4)]

    assert [world.finish(process).status for process in adds] == [0] * 4
    assert world.states() == ["queued"] * 4
    assert len(world.openflows("tenant", "list", "--json").json["tenants"]) == 1


@on_a_server
def test_a_newer_format_is_refused_untouched(home, store):
    store.connection.client.set(keys.FORMAT, keys.FORMAT_VERSION + 1)
    writes = store.connection.client.info("persistence")["rdb_changes_since_last_save"]

    with pytest.raises(PlatformError, match=r"stored format 2.*Upgrade"), open_store(home):
        pass

    assert store.connection.client.info("persistence")["rdb_changes_since_last_save"] == writes


def test_a_server_without_a_command_of_redis_6_2_is_refused_at_once():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(RedisServer(folder, lacks=["ZMSCORE"])) as old,
        pytest.raises(PlatformError, match=r"needs 6\.2 or later"),
        open_store(Settings({"OPENFLOWS_REDIS_URL": old.url})),
    ):
        pass


@on_a_server
def test_an_existing_redis_is_used_and_left_running(store, tmp_path):
    url = f"unix://{store.connection.client.get_connection_kwargs()['path']}"

    with open_store(Settings({"OPENFLOWS_REDIS_URL": url, "OPENFLOWS_HOME": "/nowhere"})) as shared:
        shared.tenants.add(ACME)

    assert store.tenants.all() == [ACME]


@pytest.mark.parametrize("url", ["localhost:6379", "http://x", "redis://:pa#ss@h:port"])
def test_a_url_that_is_not_one_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="OPENFLOWS_REDIS_URL is not a Redis URL"):
        open_store(Settings({"OPENFLOWS_REDIS_URL": url})).__enter__()
