"""Redis is away, full or careless, or the disk is full."""

import os
import subprocess
import sys
from contextlib import closing
from tempfile import TemporaryDirectory

import pytest

from tests.faults import aftermath
from tests.programs import require
from tests.redis_server import BRANDS, PASSWORD, RedisServer
from tests.world import Feature, wait_until

WEEKS = Feature("weeks")


@pytest.fixture(params=BRANDS)
def server(request, world):
    with TemporaryDirectory() as folder, closing(RedisServer(folder, request.param)) as made:
        world.env["OPENFLOWS_REDIS_URL"] = made.url
        yield made


@pytest.fixture
def small_disk(world):
    require(os.getuid() == 0, "root, to mount a small disk")
    world.home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "none", world.home], check=True)
    yield world.home
    subprocess.run(["umount", "--lazy", world.home], check=True)


@pytest.mark.parametrize("brand", BRANDS)
def test_an_agent_waits_out_an_outage_of_many_leases_and_loses_nothing(world, make_fleet, brand):
    fleet, held = make_fleet(brand), world.hold("here")
    world.configure(limits={"lease_seconds": 6})
    world.play("weeks", build="hold here\n" + WEEKS.play["build"])
    fleet.start_all()
    world.openflows("submit", "--repo=repo", "--task=weeks")
    fleet.until(lambda: "holding here" in world.log(), "the agent")
    pids = [process.pid for process in fleet.processes.values()]

    fleet.redis.kill()
    held.unlink()  # so that the agent asks for the store while it is away
    fleet.later(float(os.environ.get("OUTAGE_SECONDS", 18)), fleet.redis.start)
    fleet.until(lambda: fleet.store.tickets.get("T-1").finished, "the merge", seconds=500)

    assert world.steps() == ["plan", "review_plan", "build", "verify", "review", "merge"]
    assert [process.pid for process in fleet.processes.values()] == pids
    for name in fleet.processes:
        assert fleet.said(name).count("Redis does not answer") == 1
    assert set(fleet.stop().values()) == {0}
    aftermath.no_acknowledged_write_is_lost(fleet)
    aftermath.nothing_is_left(fleet)


def test_the_wait_for_redis_has_an_end(world, server):
    world.configure(limits={"wait_minutes": 0, "lease_seconds": 1})
    serving = world.start("serve", "--workers=1")
    serving.stdout.readline()

    server.kill()

    result = world.finish(serving)
    assert result.status == 4
    assert result.err.splitlines()[-1].startswith("openflows: Cannot use the Redis")
    assert PASSWORD not in result.err


STUCK_IN_RQ = """
import rq, time
from nexus.app import main
rq.Worker.prepare_job_execution = lambda *_, **__: print("stuck", flush=True) or time.sleep(600)
main()
"""


def test_a_job_that_has_not_reached_its_step_dies_with_its_process_too(world):
    """RQ talks to Redis first, and would wait there for as long as Redis is away."""
    world.command = [sys.executable, "-c", STUCK_IN_RQ]
    running = world.start(*world.run_words("weeks"))
    assert running.stdout.readline() == "stuck\n"

    running.terminate()

    assert world.finish(running, 30).status != 0  # its output ends only with its last descendant


def test_workers_die_with_their_process_while_redis_is_away(world, server):
    serving = world.start("serve", "--workers=2")
    wait_until(lambda: server.client.info("clients")["blocked_clients"] == 3, "all to be idle")

    server.kill()
    serving.kill()

    wait_until(lambda: not world.processes(), "their end")
    assert world.finish(serving).status == -9


def test_a_changed_password_is_no_outage(world, server):
    serving = world.start("serve", "--workers=0")
    serving.stdout.readline()

    server.client.config_set("requirepass", "another")
    server.client.client_kill_filter(_type="normal")

    result = world.finish(serving)
    assert (result.status, "password" in result.err.splitlines()[-1]) == (4, True)


def test_a_full_redis_is_a_clear_stop_and_the_ticket_goes_on_later(world, server):
    world.configure(limits={"lease_seconds": 3})
    held = world.hold("here")
    world.play("weeks", plan="hold here\n" + WEEKS.play["plan"])
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")

    server.client.config_set("maxmemory", 1)

    result = world.finish(running)
    assert result.status == 4
    assert "out of memory. Raise its `maxmemory`" in result.err
    assert "planning" in world.openflows("status").out
    assert world.openflows("export", "repo", "saved.zip").status == 0
    server.client.config_set("maxmemory", 0)
    held.unlink()
    assert world.run().states == ["merged"]


def test_a_redis_that_cannot_write_to_its_disk_is_a_clear_stop(world, server):
    (server.folder / "dump.rdb").mkdir()
    server.client.config_set("save", "3600 1")
    server.client.bgsave()
    wait_until(lambda: server.client.info()["rdb_last_bgsave_status"] == "err", "its failure")

    assert world.openflows("pause").complains(4, "cannot write to its disk")


def test_doctor_warns_of_a_redis_that_could_lose_tickets(world, server):
    def store():
        result = world.openflows("doctor", "--json")
        [found] = [check for check in result.json["checks"] if check["name"] == "store"]
        return result.status, found["warning"], found["message"]

    assert store()[:2] == (0, False)
    for setting, value, fix in [
        ("aof-load-truncated", "yes", "Set `aof-load-truncated no`"),
        ("appendfsync", "everysec", "Set `appendfsync always`"),
        ("appendonly", "no", "Set `appendonly yes`"),
        ("maxmemory-policy", "allkeys-lru", "Set `maxmemory-policy noeviction`"),
    ]:
        server.client.config_set(setting, value)
        status, warning, message = store()
        assert (status, warning, fix in message) == (0, True, True)
    serving = world.start("serve", "--workers=0")
    assert "evicts keys" in serving.stderr.readline()
    serving.terminate()
    assert world.finish(serving).status == 0


def test_a_full_disk_is_a_clear_stop_that_no_agent_is_blamed_for(world, small_disk):
    held = world.hold("here")
    world.play("weeks", plan="hold here\n" + WEEKS.play["plan"])
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")

    subprocess.run(["dd", "if=/dev/zero", f"of={small_disk}/filler", "bs=1M"], capture_output=True)

    result = world.finish(running)
    assert (result.status, "is full" in result.err.splitlines()[-1]) == (4, True), result
    assert world.run().complains(4, "is full")
    (small_disk / "filler").unlink()
    held.unlink()
    world.configure(limits={"lease_seconds": 3})
    assert world.run().states == ["merged"]
    assert "attempt_failed" not in [entry["kind"] for entry in world.journal("T-1")]


def test_an_agent_that_fills_the_disk_stops_only_its_own_ticket(world, small_disk):
    world.configure(limits={"attempts": 2, "faults": 1})
    here, go = world.hold("here"), world.hold("go")
    world.play(
        "greedy", plan="hold go; head -c 250M /dev/zero > ~/big\n" + Feature("greedy").play["plan"]
    )
    world.play("weeks", build="hold here\n" + WEEKS.play["build"])
    running = world.start(*world.run_words("greedy", "weeks"))
    world.wait_for_hold("here", "T-2")

    go.unlink()
    wait_until(lambda: world.states()[0] == "blocked", "the greedy ticket's end")
    here.unlink()

    greedy, weeks = world.finish(running).json["tickets"]

    assert (greedy["state"], weeks["state"]) == ("blocked", "merged")
    assert "is full" in greedy["reason"]
    assert world.steps("T-2").count("build") == 1

    subprocess.run(["mount", "-o", "remount,size=600m", small_disk], check=True)
    assert world.openflows("retry", "T-1").status == 0
    assert world.run().states == ["merged"]
