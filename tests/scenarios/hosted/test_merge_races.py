"""Things change on the code host while a batch is being tested."""

import pytest

from tests.repository import CONFIG, PYTEST
from tests.scenarios.hosted.project import on_gitea, on_github
from tests.scenarios.test_merge_queue import dislikes, queue_up
from tests.world import Feature

WEEKS = Feature("weeks")


@pytest.fixture
def slow(project):
    """Its suite waits for `suite.hold` to go, and nothing but the merge step is listening."""
    world = project.world
    wait = f"while [ -e {world.plays}/suite.hold ]; do sleep 0.1; done; {PYTEST}"
    project.push("trunk", {"openflows.toml": CONFIG.replace(PYTEST, wait)})
    world.configure(limits={"poll_seconds": 3600})
    world.env |= project.site.environ
    world.repo.path = project.site.name
    return project


def during_the_suite(project, act):
    project.push("trunk", {"other.py": ""}, "Meanwhile")
    hold = project.world.hold("suite.hold")
    running = project.world.start(*project.world.run_words(merge=False))
    project.until(lambda: "Running" in project.world.log().partition(" merge (")[2], "the suite")
    act()
    hold.unlink()
    return project.world.finish(running).states


@on_github
def test_an_objection_stops_the_merge(slow):
    slow.world.play("weeks", revise="h status set blocked --reason Why")
    queue_up(slow.world, "weeks")

    states = during_the_suite(slow, lambda: slow.site.review(1, "changes_requested", "Stop."))

    assert (states, slow.pull["merged"]) == (["blocked"], False)


@on_gitea
def test_a_pr_that_is_pointed_at_another_branch_is_not_merged_there(slow):
    slow.world.play("weeks")
    queue_up(slow.world, "weeks")
    slow.clone().git("push", "--quiet", "origin", "trunk:refs/heads/release")

    def retarget():
        slow.site.call("maintainer", "PATCH", "pulls/1", base="release")

    assert (during_the_suite(slow, retarget), slow.pull["merged"]) == (["blocked"], False)


@on_github
def test_if_one_leaves_its_batch_the_rest_is_tested_again(slow):
    for name in "ab":
        slow.world.play(name)
    queue_up(slow.world, *"ab")

    states = during_the_suite(slow, lambda: slow.world.openflows("cancel", "T-2"))

    assert states == ["merged", "cancelled"]
    entries = slow.world.journal("T-1")
    assert [bool(e["data"]["commit"]) for e in entries if e["kind"] == "landing"][-2:] == [
        False,
        True,
    ]


def test_under_rebase_what_was_mended_in_a_merge_commit_lands_too(project):
    project.world.configure(merge={"method": "rebase"})
    mend = "git rm -q other.py; git commit -q --amend --no-edit\nh handoff write"
    plan = WEEKS.play["plan"].replace("- `weeks.py`", "- `weeks.py`\n- `other.py`")
    project.world.play("weeks", plan=plan, build=dislikes("weeks", "other"), revise=mend)
    project.run("weeks", merge=False)
    project.push("trunk", {"other.py": ""}, "Meanwhile")

    ticket = project.run().ticket

    assert (ticket["state"], ticket["round"]) == ("merged", 2), ticket["reason"]
    assert not (project.clone().path / "other.py").exists()


@on_github
def test_ci_that_turns_red_stops_the_merge(slow):
    slow.world.play("weeks", revise="h status set blocked --reason Why")
    queue_up(slow.world, "weeks")

    states = during_the_suite(slow, lambda: slow.site.report(slow.pull["head"], "late", "failed"))

    assert (states, slow.pull["merged"]) == (["blocked"], False)
