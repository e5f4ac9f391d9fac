"""The real agent CLIs behind a provider that fails. Only the model is scripted."""

import importlib.util
import json
import random
import re
from collections import Counter

import pytest

from harness.runtimes.catalog import RUNTIMES
from tests.faulty_model import Faults, FaultyModel, error
from tests.live.plays import SCRIPT, ResponsesModel, write
from tests.programs import require
from tests.world import Feature

STOP = "openflows-harness status set blocked --reason enough"
LLAMA_OVERFLOW = error(400, "exceed_context_size_error", "the request exceeds the context size")


class FaultyResponsesModel(Faults, ResponsesModel):
    pass


@pytest.fixture(params=["claude-code", "codex"])
def runtime(request):
    return request.param


@pytest.fixture
def model(world, runtime):
    is_codex = runtime == "codex"
    require(importlib.util.find_spec("codex_cli_bin" if is_codex else "claude_agent_sdk"), runtime)
    server = (FaultyResponsesModel if is_codex else FaultyModel)(dict(SCRIPT))
    world.configure(forge={"runtime": runtime}, limits={"attempts": 1, "faults": 1})
    world.env |= {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "dummy"}
    world.env |= {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "dummy"}
    with server.running():
        yield server


def cut_before(event, ending=""):
    return lambda reply: (200, reply[: reply.index(f"event: {event}")] + ending, {})


def script_for(feature):
    code = write(f"{feature.name}.py", "def answer():\n    return 1\n")
    return [
        write("CONTRACT.md", feature.contract) + " && openflows-harness handoff write",
        write(feature.test_file, feature.test) + " && git add tests && git commit -qm Test",
        f"{code} && git add {feature.name}.py && git commit -qm Code",
        "openflows-harness handoff write",
    ]


@pytest.mark.parametrize("runtime", ["claude-code"])
def test_twenty_tickets_merge_though_a_fifth_of_the_calls_fail(world, model):
    overloaded = 'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error"}}\n\n'
    faults = {  # each with the tokens that the provider bills for it
        "overload": (error(529, "overloaded_error"), 0, 0),
        "server error": (error(500, "api_error"), 0, 0),
        "rate limit": (error(429, "rate_limit_error", retry_after="1"), 0, 0),
        "hang-up": (lambda reply: (200, "", {"content-length": "100"}), 0, 0),
        "empty": (lambda reply: (200, "", {}), 0, 0),
        "error in the stream": (cut_before("content_block_start", overloaded), 0, 0),
        "cut": (cut_before("message_delta"), 30_000, 100),
    }
    chance, happened = random.Random(1), Counter()

    def choose_fault(headers, request):
        is_faulty = chance.random() < 0.2
        name = min(faults, key=happened.__getitem__) if is_faulty else "answered"
        happened[name] += 1
        return faults[name][0] if is_faulty else None

    model.choose_fault, model.usage = choose_fault, {"input_tokens": 30_000, "output_tokens": 100}
    names = [f"unit_{letter}x" for letter in "abcdefghijklmnopqrst"]
    model.script = {f"FORGE: plan / {name}": script_for(Feature(name)) for name in names}
    world.configure(plan={"approval": "auto"})

    result = world.finish(world.start(*world.run_words(*names)), 1200)

    assert result.states == ["merged"] * 20
    assert all(happened[name] for name in faults)
    for ticket in result.json["tickets"]:
        kinds = {entry["kind"] for entry in world.journal(ticket["id"])}
        assert not {"attempt_failed", "faulted", "postponed"} & kinds
    billed = faults | {"answered": (None, 30_000, 100)}
    bill = sum(n * (billed[name][1] * 2 + billed[name][2] * 10) for name, n in happened.items())
    ledger = sum(ticket["cost_usd"] for ticket in result.json["tickets"])
    assert ledger == pytest.approx(bill / 1e6, rel=0.02)
    print(f"{dict(happened)}: billed ${bill / 1e6:.4f}, ledger ${ledger:.4f}")


def test_an_overflow_in_another_servers_words_leads_to_compaction(world, model):
    model.script["FORGE: plan"] = ["echo one", "echo two", "echo BULK$((6 * 7))", STOP]
    summaries = []

    def choose_fault(headers, request):
        said = json.dumps(request.get("messages") or request["input"])
        if re.search("detailed summary of the conversation|CONTEXT CHECKPOINT COMPACTION", said):
            summaries.append(request)
            model.script["FORGE: plan"] = model.script[""] = []
        elif summaries:
            model.script["FORGE: plan"] = model.script[""] = [STOP] * 9
        elif "BULK42" in said:
            return LLAMA_OVERFLOW
        return None

    model.choose_fault = choose_fault

    assert world.run("weeks").ticket["reason"] == "enough", world.log()
    assert summaries
    assert world.steps() == ["plan"]


def test_a_first_prompt_that_does_not_fit_blocks_at_once(world, model):
    model.always(LLAMA_OVERFLOW)

    assert "The first prompt alone is too long" in world.run("weeks").ticket["reason"]
    assert world.steps() == ["plan"]


def test_a_loop_is_nudged_in_the_same_conversation(world, model):
    model.script["FORGE: plan"] = [*["grep -c missing rates.py"] * 5, STOP]

    assert world.run("weeks").ticket["reason"] == "enough"

    heard = json.dumps(model.requests[-1][1])
    assert len(model.requests) == 6
    assert heard.index("# FORGE: plan") < heard.index("you kept making the same calls")
    assert "The step is not finished" not in heard


def test_after_a_long_outage_the_step_goes_on_in_the_same_conversation(world, model):
    world.configure(limits={"wait_minutes": 0.1})
    model.script["FORGE: plan"] = ["echo EARLIER$((6 * 7))", STOP]

    def choose_fault(headers, request):
        is_down = len(model.requests) > 1 and "a service was away" not in json.dumps(request)
        return error(503, "api_error") if is_down else None

    model.choose_fault = choose_fault

    assert world.run("weeks").ticket["reason"] == "enough"
    assert world.steps() == ["plan", "plan"]
    assert "EARLIER42" in json.dumps(model.requests[-1][1])


def test_doctor_knows_the_name_that_the_cli_sends_by_default(world, model, runtime):
    model.script["FORGE: plan"] = [STOP]
    world.run("weeks")
    assert model.requests[0][1]["model"] == RUNTIMES[runtime].resolve_model("sonnet")


@pytest.mark.parametrize("runtime", ["claude-code"])
def test_a_refusal_stops_at_once_and_no_other_model_is_tried(world, model):
    def refuse(reply):
        start = cut_before("content_block_start")(reply)[1]
        end = reply[reply.index("event: message_delta") :].replace("tool_use", "refusal")
        return 200, start + end, {}

    model.always(refuse)

    ticket = world.run("weeks").ticket
    assert "safety filter" in ticket["reason"]
    assert (len(model.requests), ticket["cost_usd"]) == (1, 0)


@pytest.mark.parametrize("runtime", ["claude-code"])
def test_a_subagent_may_have_a_cheaper_model_and_not_a_dearer_one(world, model):
    def delegate(alias):
        given = {"description": "Help", "subagent_type": "general-purpose", "model": alias}
        return {"name": "Agent", "input": given | {"prompt": "# HELPER: task"}}

    aliases = ("haiku", "opus", "fable")
    model.script["FORGE: plan"] = [*map(delegate, aliases), STOP]

    assert world.run("weeks").ticket["reason"] == "enough"

    haiku, *dearer = map(RUNTIMES["claude-code"].resolve_model, aliases)
    assert world.show()["steps"][0]["answered_by"] == [haiku, "claude-sonnet-5-6"]
    assert all(f"asked for {name}, and gets its own" in world.log() for name in dearer)
