"""From a delivered goal to the base branch."""

import sys

from tests.product import TITLE, states
from tests.world import Feature, put

# Dies once between filing the PR's ticket and saying so, and then waits for that PR to merge.
DYING = """
import os, pathlib, signal, sys, time
from nexus.cli.main import main
from nexus.flows.goal import bookends

hand_over, died = bookends._hand_to_the_queue, pathlib.Path(__file__).with_suffix(".died")

def die(attempt, *rest):
    name = hand_over(attempt, *rest)
    if not died.exists():
        died.touch()
        while attempt.host.has_branch(rest[0].branch):
            time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGKILL)
    return name

bookends._hand_to_the_queue = die
sys.exit(main())
"""


def test_neither_a_newer_base_nor_a_revision_gets_past_a_hard_check(world, product):
    product.plan["hard_checks"] = [{"name": "no debug", "run": "! grep -q DEBUG *.py"}]
    still_wrong = put({"alpha.py": "def answer():\n    return 1  # DEBUG\n"}) + "save Try\n"
    product.play(
        revise_2="h tests red\n" + still_wrong + Feature("alpha").hand_over,
        revise_3="h status set blocked --reason 'I give up.'",
    )
    pr = product.build().json["tickets"][-1]["id"]
    moved = product.repo.commit({"other.py": "DEBUG = True\n"})

    world.openflows("approve", pr)
    world.openflows("run", "--repo=repo")

    assert product.repo.git("rev-parse", "trunk") == moved
    assert world.steps(pr)[-4:] == ["merge", "revise", "verify", "revise"]
    prompts = [each["text"] for each in world.show(pr)["prompts"] if each["step"] == "revise"]
    assert ["hard check `no debug` fails" in text for text in prompts] == [True, True]


def test_the_confirmed_checks_judge_it_where_the_base_has_only_a_readme(world, product):
    product.from_nothing()
    product.repo.commit({"README.md": "Soon.\n"})

    result = product.build("--merge")

    assert (result.status, states(result)[TITLE]) == (0, "merged"), result
    assert "openflows.toml" in product.repo.git("ls-tree", "trunk")


def test_a_goal_ends_although_its_pr_merged_while_its_last_step_lay_dead(world, product):
    world.configure(limits={"lease_seconds": 3})
    (script := world.root / "dying.py").write_text(DYING)
    world.command = [sys.executable, "-B", str(script)]

    result = product.build("--merge")

    assert (result.status, result.json["state"]) == (0, "delivered"), result
    assert world.steps().count("wrap_up") == 2
