import threading

import pytest

from tests.discovery import shed_in, stages
from tests.in_process import in_process
from tests.operations.board import serving
from tests.tracking.double import KEY
from tests.tracking.stories import TOGETHER
from tests.world import wait_until

DOWN = 503, {}, None


@pytest.fixture
def shed(world, linear):
    world.env |= linear.environ
    world.registry["linear"] = {"shed": {"team": "ENG"}}
    with shed_in(world) as made:
        yield made


@pytest.fixture
def worker(shed):
    with in_process(shed.world) as made:
        yield made


def test_moving_a_card_builds_that_story_and_not_its_sibling(shed, worker, linear):
    shed.skip_iteration_zero(worker, "pipeline", **TOGETHER)
    assert stages(shed.discover()) == {"S0": "released", "S1": "startable", "S2": "startable"}
    linear.move("S1", "Todo")
    built = shed.discover()
    first, second = built.json["iterations"][1]["stories"]
    assert (first["stage"], second["stage"], second["ticket"]) == ("merged", "startable", None)
    assert linear.states() == {"S1": "Done", "S2": "Backlog"}
    for name in "ticket", "flag":
        assert first[name] in linear.card("S1")["description"]
    checks = ["Handed to SENTINEL", "Reviewed by SENTINEL", "Passed QA"]
    assert linear.headings("S1") == [
        "Started",
        *checks,
        "Sent back to FORGE",
        *checks,
        "Passed QA",
        "Accepted",
        "Merged",
        "Waits for a person to approve the release",
    ]
    [readied] = (entry for entry in shed.world.journal("T-1") if entry["kind"] == "readied")
    assert readied["actor"] == "Ada (Linear)"


def test_a_linear_that_is_down_delays_only_its_own_updates(shed, linear):
    world, over = shed.world, threading.Event()
    world.configure(limits={"poll_seconds": 0.2})
    shed.skip_to("threats")
    linear.before = lambda _: over.wait(60) and DOWN
    with serving(world, workers=1) as board:
        wait_until(lambda: linear.requests, "a request that hangs")
        board.reaches("proposed")
        linear.before = lambda _: DOWN
        over.set()
        wait_until(lambda: len(linear.requests) > 1, "a second try")
        assert not linear.issues
        linear.before = lambda _: None
        wait_until(lambda: linear.states() == {"S1": "Backlog", "S2": "Backlog"}, "the cards")
        assert "Linear is not up to date for shed" in str(board.stop())

    linear.before = lambda _: DOWN
    result = shed.discover()
    assert (result.status, result.json["state"]) == (3, "proposed")
    assert [line for line in result.err.splitlines() if "Linear" in line] == [
        "Linear is not up to date for shed. Linear fails, with status 503."
    ]


def test_doctor_checks_the_key_the_team_and_the_ready_state(shed, linear):
    shed.skip_to("rules")
    shed.world.registry["linear"] |= {
        "barn": {"team": "ENG"},
        "loft": {"team": "ENG", "ready": "X"},
    }
    shed.world.configure()
    result = shed.world.openflows("doctor", "--json")
    found = {check["name"]: check for check in result.json["checks"]}
    good, unknown, bad = (found[f"linear {name}"] for name in ("shed", "barn", "loft"))
    assert (good["ok"], good["warning"], unknown["warning"], bad["ok"]) == (
        True,
        False,
        True,
        False,
    )
    assert "where Todo starts work" in good["message"]
    assert KEY not in result.out
