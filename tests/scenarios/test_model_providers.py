"""What becomes of tickets when the model's provider fails, or the model gets nowhere."""

import json
import shutil
import sys

import pytest

from nexus.demo.runner import DEMO_FOLDER
from tests.faulty_model import FaultyModel, error
from tests.live.plays import SCRIPT
from tests.operations.board import serving
from tests.operations.overnight import ASK
from tests.world import Feature, wait_until

NAMES = ("weeks", "months", "years")
DEAD_KEY = error(401, "authentication_error", "invalid x-api-key")


@pytest.fixture
def model(world):
    with (server := FaultyModel(dict(SCRIPT))).running():
        world.env |= {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "old"}
        yield server


@pytest.fixture
def backlog(world, model):
    """Three tickets, each of which calls the model once. The key `old` is dead."""
    model.choose_fault = lambda headers, _: DEAD_KEY if headers["x-api-key"] == "old" else None
    world.configure(forge={"max_instances": 2})
    for name in NAMES:
        world.play(name, plan=ASK + Feature(name).play["plan"])


@pytest.fixture
def small_agent(world):
    """The demo's, which does what the model says."""
    agent = shutil.copy(DEMO_FOLDER / "agent.py", world.plays)
    world.configure(forge={"command": [sys.executable, "-I", str(agent)], "model": "gpt-6.1-sol"})


def kinds(world):
    return [entry["kind"] for entry in world.journal()]


@pytest.mark.parametrize("mend", ["a new key", "resume", "retry"])
def test_a_dead_key_blocks_one_ticket_and_holds_the_rest_until_it_is_mended(
    world, model, backlog, mend
):
    stopped = world.run(*NAMES)

    [blocked] = [ticket for ticket in stopped.json["tickets"] if ticket["state"] == "blocked"]
    assert (stopped.status, stopped.states[2]) == (1, "queued")
    assert "invalid x-api-key" in blocked["reason"]
    assert len(model.requests) <= 2
    assert f"model account of {blocked['id']} is held" in world.openflows("status").out
    assert "Next: openflows resume" in world.openflows("run", "--repo=repo").out
    assert len(model.requests) <= 2

    if mend == "a new key":
        world.env["ANTHROPIC_API_KEY"] = "new"
    else:
        model.always(None)
        assert world.openflows(mend, *[blocked["id"]] * (mend == "retry")).status == 0

    assert world.openflows("run", "--repo=repo", "--json").states == ["merged"] * 3
    assert not {"attempt_failed", "faulted"} & set(kinds(world))


def test_a_running_fleet_goes_on_by_itself_once_the_registry_mends_the_login(world, model, backlog):
    model.choose_fault = lambda headers, _: (
        None if "anthropic-workspace-id" in headers else error(400, "x", "anthropic-workspace-id?")
    )
    with serving(world) as board:
        for name in NAMES:
            board.submit(name)
        wait_until(lambda: "blocked" in world.states(), "the first refusal")
        assert len(world.openflows("inbox", "--json").states) == 1
        assert board.metric("model_accounts_held") == 1
        assert board.metric("person_requests_total", reason="provider") == 1
        assert board.metric("model_calls_total", outcome="account") >= 1

        world.configure(forge={"upstream": {"headers": {"anthropic-workspace-id": "w"}}})

        wait_until(lambda: world.states() == ["approved"] * 3, "all three", 200)
        assert board.metric("model_accounts_held") == 0


def test_the_fallback_takes_over_in_an_outage_for_that_step_alone(world, model, small_agent):
    world.configure(forge={"fallback": {"model": "claude-haiku-4-5"}}, limits={"wait_minutes": 0.2})

    def choose_fault(_, request):
        is_down = request["model"] == "gpt-6.1-sol" and "# FORGE: plan" in json.dumps(request)
        return error(529, "overloaded_error") if is_down else None

    model.choose_fault = choose_fault

    assert world.run("weeks").states == ["merged"]

    steps = [(s["step"], s["answered_by"]) for s in world.show()["steps"] if s["model"]]
    assert steps == [("plan", []), ("plan", ["claude-haiku-4-5"]), ("build", ["gpt-6.1-sol"])]
    assert "Trying again in" in world.log()
    assert not {"attempt_failed", "faulted"} & set(kinds(world))


def test_work_since_the_contracts_approval_is_kept_when_the_provider_refuses(world, model):
    world.configure(plan={"approval": "auto"})
    approved = Feature("weeks").play["plan"]
    asks = 'h status set blocked --reason "$(ls *.txt)"'
    world.play("weeks", plan=f"{approved}touch notes.txt\n{ASK}", build=asks)
    model.always(DEAD_KEY)
    assert "invalid x-api-key" in world.run("weeks").ticket["reason"]

    world.openflows("resume")

    assert world.openflows("run", "--repo=repo", "--json").ticket["reason"] == "notes.txt"


def test_a_loop_gets_one_nudge_and_then_ends_the_attempt_with_its_work_saved(
    world, model, small_agent
):
    world.configure(limits={"attempts": 1})
    model.script["FORGE: plan"] = ["touch notes.txt", *["grep -c missing rates.py"] * 50]

    reason = world.run("weeks").ticket["reason"]

    assert "kept making the same calls" in reason
    assert "grep -c missing" in reason
    assert len(model.requests) == 2 * 6
    assert "do something else" in json.dumps(model.requests[-1][1])
    model.script["FORGE: plan"] = ['openflows-harness status set blocked --reason "$(ls *.txt)"']
    world.openflows("retry", "T-1")
    assert world.openflows("run", "--repo=repo", "--json").ticket["reason"] == "notes.txt"


def test_an_error_that_we_do_not_know_is_not_the_agents(world, model, small_agent):
    world.configure(limits={"faults": 2})
    model.always(error(422, "never_seen_before"))

    assert "met 2 faults" in world.run("weeks").ticket["reason"]
    assert "attempt_failed" not in kinds(world)


def test_show_and_doctor_say_what_the_costs_rest_on(world, model, small_agent):
    model.usage = {"input_tokens": 0, "output_tokens": 0}
    world.configure(forge={"model": "our-own:7b"}, limits={"ticket_usd": 0.001})

    assert "`limits.ticket_usd`" in world.run("weeks").ticket["reason"]

    [step] = world.show()["steps"]
    assert step["estimated_usd"] == step["cost_usd"] > 0
    assert step["answered_by"] == step["unpriced"] == ["our-own:7b"]
    shown = world.openflows("show", "T-1").out
    assert "is estimated" in shown
    assert "No price is known for our-own:7b" in shown

    def check_forge():
        result = world.openflows("doctor", "--json")
        [found] = [check for check in result.json["checks"] if check["name"] == "forge"]
        return result.status, found["warning"], found["message"]

    status, is_a_warning, message = check_forge()
    assert (status, is_a_warning) == (0, True)
    assert "The login works" in message
    assert "No price is known for our-own:7b" in message
    model.always(DEAD_KEY)
    status, _, message = check_forge()
    assert (status, "answered 401" in message) == (4, True)
