"""`openflows mcp`: what an agent may do, what it reads, and what is left when it goes away."""

import json
import os
import re
import subprocess
import sys

import pytest

from nexus.mcp.pages import PAGE_CHARACTERS
from tests.operations.adapters import Command, Laptop
from tests.operations.board import serving
from tests.operations.mcp_client import ToolError, connect
from tests.operations.test_remote import ABSENT
from tests.warm import OPENFLOWS
from tests.world import Feature, wait_until

WEEKS = Feature("weeks")
# The SDK uses `fcntl` on all but Windows.
ON_A_MAC = (
    f"import sys; sys.modules.update(dict.fromkeys({ABSENT.removeprefix('fcntl').split()}))\n"
    "import httpx, typer, rich.console, mcp; sys.platform = 'darwin'\n"
    "from nexus.app import main; main()"
)


def refusal(agent, tool, **arguments):
    with pytest.raises(ToolError) as raised:
        agent.call(tool, **arguments)
    return str(raised.value)


@pytest.mark.parametrize("person", [Command, Laptop])
def test_an_agent_steers_only_its_own_tickets_and_decides_nothing(world, person):
    world.openflows("tenant", "add", "repo")
    with serving(world, workers=0) as board:
        person = person(board)  # whose login or token may do everything
        theirs = person.submit("A person's")["id"]
        env = person.env | {"PATH": world.env["PATH"]} if isinstance(person, Laptop) else None
        with connect(world, env=env) as agent:
            assert not {"approve", "reject", "answer", "retry"} & agent.list_tools().keys()
            own, vouched = (agent.call("submit", task=title).split()[0] for title in "ab")
            board.decide(vouched, "merge")

            assert "left to a person" in refusal(agent, "approve", id=own, version=1)
            for more in {"merge": True}, {"budget_usd": 11}:
                assert "needs the scope `decide`" in refusal(agent, "submit", task="c", **more)
            for other in theirs, vouched:
                assert "not yours alone" in refusal(agent, "say", id=other, text="A back door.")
            assert "`id`" in refusal(agent, "pause")
            assert "did you mean `task`" in refusal(agent, "submit", tasks="c")
            agent.call("say", id=own, text="Keep it small.")

        [name] = {entry["actor"] for entry in person.journal(theirs)}
        assert {entry["actor"] for entry in person.journal(own)} == {f"{name} (MCP)"}


def test_from_a_laptop_an_agent_follows_a_ticket_and_reads_it_in_pages(world):
    hold = world.hold("plan.hold")
    world.play("weeks", plan=f"seq 4000; hold plan.hold\n{WEEKS.play['plan']}")
    world.openflows("tenant", "add", "repo")
    with serving(world) as board:
        laptop, command = Laptop(board), (sys.executable, "-c", ON_A_MAC)
        with connect(world, env=laptop.env, cwd=laptop.home, command=command) as agent:
            agent.call("submit", task="weeks")
            world.wait_for_hold("plan.hold")
            assert "still at work" in agent.call("wait", id="1", seconds=0)
            waiting = agent.start("wait", id="T-1", seconds=600)
            assert "T-1" in agent.call("status")
            assert not waiting.done()
            hold.unlink()

            assert re.search(
                r"contract_proposed.*\nT-1 approved ", waiting.result().content[0].text, re.S
            )
            assert "+def answer():" in agent.call("diff", id="T-1")
            assert "answer():" not in agent.call("diff", id="T-1", path=WEEKS.test_file)
            latest, earlier = (agent.call("logs", id="T-1", page=page) for page in (1, 2))
            assert len(latest) < PAGE_CHARACTERS + 100
            assert "\n4000\n" in latest
            assert latest.endswith("call again with page=2.]")
            assert earlier.startswith("--- plan ---")
            assert "needs Linux" in refusal(agent, "review")
        assert list(laptop.home.iterdir()) == []


def test_review_judges_the_work_tree_without_a_model_and_says_if_it_has_no_sandbox(world):
    world.configure(sentinel={"runtime": "claude-code"})
    world.repo.commit({"nexus/__init__.py": "raise SystemExit('This is not OpenFlows.')\n"})
    with connect(world) as agent:
        assert refusal(agent, "review").startswith("Nothing was reviewed. There is nothing to")
        (world.repo.path / WEEKS.test_file).write_text(WEEKS.test)
        (world.repo.path / "weeks.py").write_text("def answer():\n    return 2\n")

        assert re.match(r"Rejected.*test_weeks", agent.call("review"), re.S)
        assert "ANTHROPIC_API_KEY" in refusal(agent, "review", critic=True)

        world.configure(workspace={"provider": "docker"})
    without_docker = world.env | {"DOCKER_HOST": f"unix://{world.root}/absent.sock"}
    with connect(world, env=without_docker) as agent:
        assert re.search("in a sandbox on this machine.*Docker", refusal(agent, "review"))


@pytest.mark.parametrize("end", ["close", "terminate", "kill"])
def test_a_review_blocks_no_other_call_and_ends_with_the_client(world, end):
    (world.repo.path / WEEKS.test_file).write_text(
        "import time\n\ndef test_it():\n    open('waits', 'w').close()\n    time.sleep(3600)\n"
    )
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": hello | {"clientInfo": {"name": "a", "version": "1"}},
        },
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "review"}},
        {"id": 3, "method": "tools/call", "params": {"name": "inbox"}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [OPENFLOWS, "mcp"], env=world.env, cwd=world.repo.path, **pipes
    ) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 3]
        wait_until(lambda: any("waits" in files for *_, files in os.walk(world.home)), "the test")

        server.stdin.close() if end == "close" else getattr(server, end)()

        assert server.wait(60) == (-9 if end == "kill" else 0)
        assert all(json.loads(line)["jsonrpc"] for line in server.stdout)
    wait_until(lambda: not world.processes(), "the end of the review")
    assert not list(world.home.glob("workspaces/*"))
