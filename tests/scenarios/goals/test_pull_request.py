"""From a delivered goal to the base branch, when something happens meanwhile."""

import sys

import pytest

from tests.product import graph, node, observe, opinion

# Dies once between filing the PR's ticket and saying so, and then waits for that PR to merge.
DYING = """
import os, pathlib, signal, sys, time
from nexus.app import main
from nexus.features.goals import commits

hand_over, died = commits._file_delivery_ticket, pathlib.Path(__file__).with_suffix(".died")

def die(attempt, *rest):
    name = hand_over(attempt, *rest)
    if not died.exists():
        died.touch()
        while attempt.host.has_branch(rest[0].branch):
            time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGKILL)
    return name

commits._file_delivery_ticket = die
sys.exit(main())
"""


def test_a_goal_ends_although_its_pr_merged_while_its_last_step_lay_dead(world, product):
    world.configure(limits={"lease_seconds": 3})
    product.build_until("wrap_up", "--merge")
    (script := world.root / "dying.py").write_text(DYING)
    world.command = [sys.executable, "-B", str(script)]

    result = world.openflows("run", "--repo=repo", "--json")

    assert (result.status, world.show()["state"]) == (0, "delivered"), result
    assert world.steps().count("wrap_up") == 2


@pytest.mark.parametrize("step", ["plan_tickets_1", "supervise"])
def test_commits_that_were_purged_from_the_base_do_not_come_back(world, product, step):
    product.repo.commit({"customers.csv": "ada\n"}, "Oops")
    usual = {
        "plan_tickets_1": graph(node("alpha")),
        "supervise": observe("AC2", "beta") + opinion(9),
    }
    product.play(**{step: f"hold here\n{usual[step]}"})
    held = world.hold("here")
    running = world.start(*product.words("--auto", "--merge"))
    world.wait_for_hold("here")
    product.repo.git("reset", "--quiet", "--hard", "HEAD~")
    held.unlink()

    goal = world.finish(running).json["goal"]

    assert (goal["state"], "trunk was rewritten" in goal["reason"]) == ("blocked", True)
    assert product.repo.subjects() == ["Start"]
