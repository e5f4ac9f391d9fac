"""A person's own Claude Code, as the client of `openflows mcp`. Only its model is scripted."""

import importlib.util
import json
import shlex
import subprocess
from pathlib import Path

from harness.runtimes.protocol import find_installed_file
from nexus.demo.scripted_model import ScriptedModel
from tests.manual.pages import block
from tests.programs import require
from tests.scanning import share_scanner_cache
from tests.warm import OPENFLOWS
from tests.world import Feature

WEEKS = Feature("weeks")


def call(tool, **given):
    return {"name": f"mcp__openflows__{tool}", "input": given}


def test_claude_code_has_its_work_reviewed_and_files_a_ticket(world):
    require(importlib.util.find_spec("claude_agent_sdk"), "the `claude` extra")
    claude = find_installed_file("claude_agent_sdk", "_bundled/claude", "Claude Code", "claude")
    share_scanner_cache(world.home)
    (world.repo.path / WEEKS.test_file).write_text(WEEKS.test)
    (world.repo.path / "weeks.py").write_text("def answer():\n    return 1\n")
    calls = [call("review"), call("submit", task="Accept years"), call("approve", id="T-1")]
    model = ScriptedModel({"PERSON: task": calls})
    env = world.env | {
        "PATH": f"{Path(OPENFLOWS).parent}:{world.env['PATH']}",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "dummy-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def type_in(*words):
        how = {"env": env, "cwd": world.repo.path, "stdin": subprocess.DEVNULL, "timeout": 300}
        subprocess.run([claude, *words], check=True, **how)

    with model.running():
        type_in(*shlex.split(block("mcp", "claude mcp add").splitlines()[0])[1:])
        type_in("--print", "--tools=", "--allowedTools=mcp__openflows", "--", "# PERSON: task")

    request = model.requests[-1][1]
    offered = {tool["name"].removeprefix("mcp__openflows__") for tool in request["tools"]}
    assert offered & {"review", "submit", "wait", "approve"} == {"review", "submit", "wait"}
    review, filed, approval = (
        part
        for message in request["messages"]
        for part in message["content"]
        if isinstance(part, dict) and part["type"] == "tool_result"
    )
    assert "Approved." in json.dumps(review)
    assert "T-1 queued  Accept years" in json.dumps(filed)
    assert approval["is_error"]
    assert [entry["actor"].endswith(" (MCP)") for entry in world.journal("T-1")] == [True]
