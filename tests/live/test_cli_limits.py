"""The limits and settings that the real CLIs are given. Only the model is scripted."""

import importlib.util
import json
import subprocess
from contextlib import ExitStack

import pytest

from harness.config.registry import AgentConfig
from harness.runtimes.catalog import RUNTIMES
from harness.runtimes.protocol import LaunchOptions
from nexus.demo.scripted_model import ScriptedModel
from tests.live.plays import SCRIPT, ResponsesModel
from tests.programs import require
from tests.world import wait_until

STOP = "openflows-harness status set blocked --reason enough"
USAGE = {"input_tokens": 1000, "output_tokens": 100}
WINDOW = 32_000
SLOW_CHECK = '[[checks]]\nname = "slow"\nrun = "sleep 2 && echo slow-$((6 * 7))"\n'
# A stand-in for a server, started as the prompt says.
START = "setsid sh -c 'echo $$ >/tmp/pid; exec sleep 600' >/tmp/out.log 2>&1 &"
PROBE = "until test -s /tmp/pid; do sleep 0.1; done; kill $(cat /tmp/pid) && echo alive-$((6 * 7))"


@pytest.fixture
def serve(world):
    def start(runtime, server, **agent):
        package = {"claude-code": "claude_agent_sdk", "codex": "codex_cli_bin"}[runtime]
        require(importlib.util.find_spec(package), f"the extra for {runtime}")
        agent["runtime"] = runtime
        world.configure(forge=agent, sentinel=agent, limits={"attempts": 1})
        world.env |= {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "dummy"}
        world.env |= {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "dummy"}
        stack.enter_context(server.running())
        return server

    with ExitStack() as stack:
        yield start


def bash(command, timeout):
    return {"name": "Bash", "input": {"command": command, "timeout": timeout}}


def test_under_claude_code_only_a_check_outlasts_its_timeout_in_either_role(world, serve):
    config = (world.repo.path / "openflows.toml").read_text()
    world.repo.commit({"openflows.toml": f"{config}\n{SLOW_CHECK}"})
    tries = [
        START,
        bash("sleep 600", timeout=500),
        bash("sleep 2 && echo slow-$((6 * 7)) 2>&1 | tail", timeout=500),
        "read answer || echo unanswered-$((6 * 7))",
        PROBE,
    ]
    script = {
        step: [*tries, *SCRIPT[step]] for step in ("FORGE: plan", "SENTINEL: review the plan")
    }
    script["FORGE: build"] = [STOP]
    model = serve("claude-code", ScriptedModel(script, USAGE))

    assert world.run("weeks").ticket["reason"] == "enough"

    sent = [json.dumps(body["messages"]) for _, body in model.requests]
    for step in "# FORGE: plan", "# SENTINEL: ":
        heard = [text for text in sent if step in text and "# FORGE: build" not in text][-1]
        assert heard.count("Command timed out") == 1
        for phrase in "slow-42", "unanswered-42", "alive-42":
            assert phrase in heard


def test_codex_leaves_a_command_running_and_has_control_back(world, serve):
    arguments = json.dumps({"cmd": "sleep 600"})
    server = {"type": "function_call", "name": "exec_command", "arguments": arguments}
    script = {"FORGE: plan": [START, server, PROBE, STOP]}
    model = serve("codex", ResponsesModel(script), model="gpt-5.5")

    assert world.run("weeks").ticket["reason"] == "enough"

    heard = json.dumps(model.requests[-1][1]["input"])
    assert "Process running with session ID" in heard
    assert "alive-42" in heard


@pytest.mark.parametrize(
    ("runtime", "kind"), [("claude-code", ScriptedModel), ("codex", ResponsesModel)]
)
def test_the_command_that_either_cli_runs_is_shown(world, serve, runtime, kind):
    held = world.hold("command")
    command = f"while test -e {held}; do sleep 0.1; done"
    serve(runtime, kind({"FORGE: plan": ["true", command, STOP]}, USAGE))
    world.openflows("submit", "--repo=repo", "--task=weeks")
    run = world.start(*world.run_words())

    def shows_it():
        now = world.show()["activity"]
        return now and now["kind"] == "command" and command in now["subject"]

    wait_until(shows_it, "the command")
    held.unlink()
    assert world.finish(run).ticket["reason"] == "enough"
    assert command not in json.dumps([world.journal(), world.show()])


class GrowingModel(ScriptedModel):
    """Counts a token for four bytes, and has the agent print more until it is asked to compact."""

    def __init__(self):
        super().__init__({})
        self.sizes, self.has_compacted = [], False

    def choose_command(self, request, *, is_compacting):
        self.sizes.append(len(json.dumps(request)) // 4)
        self.has_compacted |= is_compacting
        if is_compacting:
            return None
        is_done = self.has_compacted or len(self.sizes) > 25
        return STOP if is_done else f"seq -f 'line %g of {len(self.sizes)}' 500"


class GrowingMessagesModel(GrowingModel):
    def answer(self, request):
        is_compacting = "<summary>" in json.dumps(request["messages"][-2:])
        command = self.choose_command(request, is_compacting=is_compacting)
        self.script = {"FORGE: plan": [command] if command else []}
        self.usage = {"input_tokens": self.sizes[-1], "output_tokens": 20}
        return super().answer(request | {"messages": ["# FORGE: plan"]})


class GrowingResponsesModel(GrowingModel, ResponsesModel):
    def answer(self, request):
        is_compacting = "COMPACTION" in json.dumps(request["input"][-1])
        command = self.choose_command(request, is_compacting=is_compacting)
        self.script = {"FORGE: plan": [command] if command else []}
        self.usage = {"input_tokens": self.sizes[-1], "output_tokens": 20}
        return super().answer(request | {"input": ["# FORGE: plan"]})


@pytest.mark.parametrize("name", ["sonnet", "qwen3-coder"])
def test_claude_code_sends_the_effort_and_compacts_within_a_small_window(world, serve, name):
    model = GrowingMessagesModel()
    serve("claude-code", model, model=name, effort="low", context_tokens=WINDOW)

    assert world.run("weeks").ticket["reason"] == "enough"

    assert model.has_compacted
    assert max(model.sizes) > WINDOW / 2
    for size, (_, body) in zip(model.sizes, model.requests, strict=True):
        assert size + body["max_tokens"] <= WINDOW
        assert body["output_config"]["effort"] == "low"


@pytest.mark.parametrize("name", ["gpt-5.5", "qwen3-coder"])
def test_codex_sends_the_effort_and_compacts_within_a_small_window(world, serve, name):
    model = GrowingResponsesModel()
    serve("codex", model, model=name, effort="high", context_tokens=WINDOW)

    assert world.run("weeks").ticket["reason"] == "enough"

    assert model.has_compacted
    assert WINDOW / 2 < max(model.sizes) < WINDOW * 7 / 8
    assert {body["reasoning"]["effort"] for _, body in model.requests} == {"high"}


@pytest.mark.parametrize("alias", ["sonnet", "opus", "haiku"])
def test_the_ledger_has_the_cost_that_claude_code_reports(world, serve, tmp_path, alias):
    usage = USAGE | {"cache_read_input_tokens": 30_000, "cache_creation_input_tokens": 7000}
    model = serve("claude-code", ScriptedModel({"FORGE: plan": ["true", STOP]}, usage), model=alias)
    world.run("weeks")
    [step] = world.show()["steps"]

    # The log leaves out the CLI's own figure, so it makes the same two calls again, alone.
    model.script = {"FORGE: plan": ["true"]}
    [binary] = RUNTIMES["claude-code"].build_launch(AgentConfig(), LaunchOptions()).tools.values()
    env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin", "ANTHROPIC_API_KEY": "dummy"}
    env |= {"ANTHROPIC_BASE_URL": model.url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    argv = [binary, "--print", "--output-format=json", f"--model={alias}", "--setting-sources="]
    argv += ["--allowedTools=Bash(true)"]
    said = subprocess.check_output(argv, input=b"# FORGE: plan", env=env, cwd=tmp_path, timeout=60)

    assert (step["turns"], len(model.requests)) == (2, 4)
    assert step["cost_usd"] == pytest.approx(json.loads(said)["total_cost_usd"], abs=1e-6)
