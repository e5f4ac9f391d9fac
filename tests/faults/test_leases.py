"""What a worker or a NEXUS that was given up for dead can still do: nothing."""

import signal
from pathlib import Path

import pytest

from nexus.demo.scripted_model import ScriptedModel
from tests.faults import aftermath
from tests.faults.fleet import HOSTS, NEXUSES, family, signal_each
from tests.hosts import MAINTAINER
from tests.world import Feature

WEEKS = Feature("weeks")
ASK = """python3 - <<'END'
import os, urllib.request as web
web.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", b'{"model": "m", "messages": []}')
END
"""


@pytest.fixture
def calls(world):
    """Those that have reached the model."""
    with (model := ScriptedModel({})).running():
        world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
        yield model.requests


def submit(fleet):
    fleet.world.openflows("submit", "--repo=repo", "--task=weeks")


def ticket(fleet):
    return fleet.store.tickets.get("T-1")


def worker_of(fleet):
    return int(ticket(fleet).work.worker.partition(":")[2])


def holding(fleet):
    fleet.until(lambda: "holding here" in fleet.world.log(), "the agent")


def test_a_superseded_attempts_writes_pushes_and_model_calls_are_refused(world, make_fleet, calls):
    """The worker freezes and its agent does not. All three wait at its sockets when it thaws."""
    fleet, held = make_fleet(), world.hold("here")
    late = f"{WEEKS.code(666)}h pr opened & h status set testing &\n{ASK}"
    world.play("weeks", build=f"{ASK}{WEEKS.red}hold here\n{late}")
    fleet.start_all()
    submit(fleet)
    holding(fleet)
    first = fleet.owner_of(worker_of(fleet))
    about = world.processes()
    its_own = [pid for pid in family(fleet.processes[first].pid) if "trapped" in about.get(pid, "")]
    signal_each(its_own, signal.SIGSTOP)
    later = world.hold("later")
    world.play("weeks", build="hold later\nh tests red\n" + WEEKS.code() + WEEKS.hand_over)
    held.unlink()
    fleet.until(lambda: "holding later" in world.log(), "another host's attempt")
    before, asking = ticket(fleet), [Path(f"/proc/{pid}/cmdline") for pid in family(its_own[0])]
    for words in "openflows-harness pr opened", "openflows-harness status set", "python3 - ":
        assert any(words in command.read_text().replace("\0", " ")[:90] for command in asking)

    signal_each(reversed(its_own), signal.SIGCONT)
    fleet.until(lambda: not list((world.root / first).glob("workspaces/*")), "the first one's end")

    assert (ticket(fleet), len(calls), world.repo.branches()) == (before, 1, ["trunk"])
    later.unlink()
    fleet.until(lambda: ticket(fleet).state == "merged", "the merge")
    assert set(fleet.stop().values()) == {0}
    assert "return 1" in (world.repo.path / "weeks.py").read_text()
    assert world.repo.branches() == ["trunk"]
    aftermath.nothing_is_left(fleet)


def test_a_host_that_joins_over_tls_and_is_cut_off_is_replaced_and_comes_back(world, make_fleet):
    fleet, held = make_fleet(apart=True), world.hold("here")
    world.play("weeks", plan="hold here\n" + WEEKS.play["plan"])
    fleet.start("nexus0", "serve", "--workers=0")
    fleet.start("far", "worker", "--workers=1")
    submit(fleet)
    holding(fleet)

    fleet.network.cut()
    fleet.start("near", "worker", "--workers=1")
    held.unlink()
    fleet.until(lambda: ticket(fleet).state == "merged", "the near host's work")
    fleet.network.mend()

    assert set(fleet.stop().values()) == {0}
    assert world.steps().count("plan") == 2
    aftermath.the_journal_explains(fleet, ticket(fleet))
    aftermath.nothing_is_left(fleet)


def test_a_dead_hosts_sandbox_dies_and_the_sweep_spares_live_work(world, make_fleet):
    fleet = make_fleet()
    world.hold("here")
    world.play("weeks", plan='setsid tail -f "$PLAYS/actor.sh" > /dev/null & hold here')
    fleet.start_all()
    submit(fleet)
    holding(fleet)
    first = fleet.owner_of(worker_of(fleet))
    descendants = set(family(fleet.processes[first].pid))
    [orphan] = world.root.glob("*/workspaces/*")

    fleet.kill(first)
    fleet.until(lambda: world.log().count("holding") == 2 and not orphan.exists(), "the redo")

    assert descendants.isdisjoint(world.processes())
    [live] = world.root.glob("*/workspaces/*")
    assert live.parts[-3] in HOSTS
    world.openflows("cancel", "T-1")
    fleet.stop()
    aftermath.nothing_is_left(fleet)


def test_a_machine_that_sleeps_for_many_leases_ends_no_step(world, make_fleet):
    fleet, held = make_fleet(), world.hold("here")
    world.configure(limits={"lease_seconds": 6})
    world.play("weeks", build="hold here\n" + WEEKS.play["build"])
    fleet.start_all()
    submit(fleet)
    holding(fleet)

    for name in fleet.processes:
        fleet.freeze(name)
    fleet.until(lambda: not fleet.redis.client.keys("*:pulse:*"), "the heartbeat's end")
    fleet.later(6, lambda: [fleet.thaw(name) for name in fleet.processes])
    fleet.until(fleet.is_whole, "the fleet, awake")
    held.unlink()
    fleet.until(lambda: ticket(fleet).finished, "the merge")

    assert world.steps() == ["plan", "review_plan", "build", "verify", "review", "merge"]
    assert set(fleet.stop().values()) == {0}


def test_a_frozen_worker_process_is_replaced_by_its_own_host(world, make_fleet):
    fleet = make_fleet()
    world.play("weeks")
    fleet.start("nexus0", "serve", "--workers=1")
    fleet.until(lambda: fleet.redis.client.smembers("rq:workers"), "the worker")
    [worker] = fleet.redis.client.smembers("rq:workers")
    signal_each([int(fleet.redis.client.hget(worker, "pid"))], signal.SIGSTOP)

    submit(fleet)

    fleet.until(lambda: ticket(fleet).state == "merged", "the merge")
    fleet.stop()
    aftermath.nothing_is_left(fleet)


def test_a_deposed_leader_starts_no_second_ticket_and_stands_by(world, make_fleet, gitea):
    fleet, site = make_fleet(), gitea.site()
    site.fill(world.repo)
    world.env |= site.environ
    world.openflows("tenant", "add", site.name, "--name=acme")
    for name in NEXUSES:
        fleet.start(name, "serve", "--workers=0")
    first = fleet.until(fleet.is_whole, "a leader")
    fleet.traps["before submitted"] = [lambda _: fleet.freeze(first)]

    site.label(number := site.open_issue("weeks", "", MAINTAINER))
    fleet.until(lambda: site.comments(number), "the other's first comment")
    second = fleet.leader
    fleet.thaw(first)
    fleet.until(lambda: "Standing by" in fleet.said(first), "it to notice")

    assert (
        f"0 workers on 1 host, led by {fleet.store.locks.leader()}" in world.openflows("doctor").out
    )
    assert "leads now" in fleet.said(second)
    assert fleet.leader == second != first
    assert (len(world.journal()), len(site.comments(number))) == (1, 1)
    assert set(fleet.stop().values()) == {0}
