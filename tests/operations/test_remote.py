"""The command as a client of a server."""

import re
import subprocess
import sys

import pytest

from nexus import app
from tests.operations.adapters import Command, Laptop
from tests.operations.board import serving
from tests.product import TITLE, Product
from tests.repository import RATES, Repository
from tests.world import wait_until

# What Windows lacks, and what a client has no use for.
ABSENT = "fcntl pwd grp resource termios redis rq docker tree_sitter harness.store harness.sandbox"


@pytest.fixture
def laptop(world):
    world.openflows("tenant", "add", "repo")
    with serving(world) as board:
        yield Laptop(board)


def test_it_prints_and_exits_as_on_the_servers_host(world, laptop):
    world.play("weeks")
    world.play("years", plan="h status set blocked --reason 'Which years, Zoë?'")

    first, second = laptop.type("run", "--task=weeks"), laptop.type("run", "--task=years", "--json")

    assert (first.status, second.status, second.states) == (3, 1, ["blocked"])
    assert re.search(r"T-1 review_ready +sentinel the evidence holds", first.out)
    assert first.out.endswith(laptop.type("inbox").out.partition("T-2")[0])
    for words in (
        *(["status"], ["status", "--all"], ["status", "--state=blocked"], ["inbox"], ["journal"]),
        *(["show", "T-1", "--prompts"], ["show", "2"], ["journal", "T-1"], ["show", "T-9"]),
        *(["gate", "status", "--ticket=T-1", "--phase=merge"], ["retry", "T-1"]),
        *(["stats"], ["stats", "--by=size", "--by=role"], ["tweak", "Bigger", "--repo=repo"]),
        *(["status", "--state=lost"], ["show", "../fleet"], ["status", "--tenant=nobody"]),
    ):
        for form in [], ["--json"]:
            assert laptop.type(*words, *form) == Command(laptop.board).type(*words, *form), words
    assert laptop.type("logs", "T-1") == world.openflows("logs", "T-1")

    merged = laptop.type("approve", "T-1", "--json")
    assert (merged.status, merged.states) == (0, ["merged"])
    for words in ["stats"], ["stats", "--json"], ["stats", "--csv", "--by=size", "--by=tenant"]:
        assert laptop.type(*words) == Command(laptop.board).type(*words), words
    assert list(laptop.home.iterdir()) == []


@pytest.mark.parametrize("is_remote", [True, False])
def test_build_shows_the_plan_and_asks_about_it_in_a_terminal(world, is_remote):
    Product(world)
    world.play("alpha", plan="h status set blocked --reason 'Far enough.'")
    world.openflows("tenant", "add", "repo")
    with serving(world) as board:
        env = Laptop(board).env if is_remote else world.env
        words = "build", TITLE, f"--repo={world.repo.path}"
        result = world.in_terminal("ye\nMake it smaller\nyes\n", *words, env=env)

    assert result.status == 1, result.out
    assert (result.out.count("Build this?"), result.out.count("AC1")) == (3, 2)
    assert result.out.count("submitted") == 2  # the goal, and its ticket
    assert "Far enough." in result.out
    assert [(each["outcome"], each["notes"]) for each in world.show()["decisions"]] == [
        *(("reject", "Make it smaller"), ("approve", ""))
    ]


def test_it_needs_nothing_that_only_linux_has(world, laptop):
    hide = f"import sys; sys.modules.update(dict.fromkeys({ABSENT.split()}))"
    script = f"{hide}; import httpx, typer, rich.console; sys.platform = 'darwin'"
    script += "; from nexus.app import main; main()"

    def type_in(*words, env=laptop.env):
        argv = [sys.executable, "-c", script, *words]
        return subprocess.run(argv, env=env, cwd=laptop.home, capture_output=True, text=True)

    world.play("weeks")
    assert type_in("run", "--task=weeks", "--merge").returncode == 0
    assert "Merged into trunk" in type_in("show", "T-1").stdout
    for command in sorted(app.FOR_CLIENTS - {"run", "show"}):
        assert type_in(command, "--help").returncode == 0, command
    assert "needs the server's host" in type_in("doctor").stderr
    assert "needs Linux" in type_in("review").stderr
    assert "set OPENFLOWS_URL" in type_in("status", env={}).stderr


def test_a_clone_names_its_tenant_and_a_strangers_names_none(world, laptop):
    world.openflows("pause")
    Repository(world.root / "other", RATES)
    world.openflows("tenant", "add", "other")
    clone = Repository(world.root / "clone")
    laptop.env["PATH"] = world.env["PATH"]

    assert laptop.type("submit", "--task=a").complains(2, "other", "repo", "--repo")
    clone.git("remote", "add", "origin", "https://ada:secret@example.com/acme/shop.git")
    refused = laptop.type("submit", "--task=a", cwd=clone.path)
    assert refused.complains(2, "https://example.com/acme/shop.git", "tenant add")

    clone.git("remote", "set-url", "origin", f"ada@server:{world.repo.path}")
    assert laptop.type("submit", "--task=a", "--json", cwd=clone.path).ticket["tenant"] == "repo"
    paused = laptop.type("run", "--repo=other", "--task=b", "--json")
    assert (paused.status, paused.ticket["tenant"]) == (3, "other")


def test_ctrl_c_leaves_the_work_running(world, laptop):
    hold = world.hold("plan.hold")
    world.play("weeks", plan="hold plan.hold; h conclude --notes Done.")
    following = laptop.start("run", "--task=weeks")
    wait_until(lambda: "started plan" in following.stdout.readline(), "the first step")

    following.send_signal(2)

    assert world.finish(following).status == 130
    hold.unlink()
    laptop.board.reaches("answered")


def test_a_wrong_address_or_token_is_named(world):
    with serving(world, workers=0) as board:
        for name, value, phrase in (
            ("OPENFLOWS_TOKEN", "", "Set OPENFLOWS_TOKEN"),
            ("OPENFLOWS_TOKEN", "abc123", "wrong, or has expired"),
            ("OPENFLOWS_URL", "openflows.example.com", "must look like"),
            ("OPENFLOWS_URL", board.link, "must look like"),
            ("OPENFLOWS_URL", f"{board.url}/inbox", "does not answer as OpenFlows does"),
        ):
            laptop = Laptop(board)
            laptop.env[name] = value
            assert laptop.type("status").complains(4, phrase)

    assert Laptop(board).type("status").complains(4, f"No answer from OpenFlows at {board.url}")
