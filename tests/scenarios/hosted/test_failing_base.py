"""What may land on a server when the base, or part of a batch, is red."""

from tests.scenarios.hosted.project import on_github
from tests.scenarios.test_merge_queue import queue_up

STOP = "h status set blocked --reason Caught"


def approved_with_red_ci(project, on_the_base):
    """`on_the_base` is how the check fared on each of the base's commits, the oldest first."""
    project.world.play("weeks")
    first, *later = on_the_base
    project.site.report(project.site.branches()["trunk"], "docs", first)
    project.run("weeks", merge=False)
    for number, outcome in enumerate(later):
        project.site.report(project.push("trunk", {f"{number}.md": ""}), "docs", outcome)
    project.site.report(project.pull["head"], "docs", "failed", "Broken.")
    return project.openflows("approve", "T-1", "--json").ticket


@on_github
def test_red_ci_is_the_changes_own_once_the_base_is_green_again(project):
    ticket = approved_with_red_ci(project, ["failed", "passed"])

    assert (ticket["state"], project.pull["merged"]) == ("revising", False)
    project.world.play("weeks", revise=f"test -e 0.md\n{STOP}")  # whatever mended the base
    assert project.run(merge=False).ticket["reason"].endswith("Caught")


@on_github
def test_ci_that_keeps_failing_on_the_base_is_excused_and_the_pr_says_so(project):
    assert approved_with_red_ci(project, ["failed", "failed"])["state"] == "merged"

    said = project.status(project.pull["number"])
    assert "Excused, as failing on trunk too: the CI check `docs`." in said


def test_one_failure_on_the_base_leaves_it_to_a_person(project):
    ticket = approved_with_red_ci(project, ["failed"])

    assert ticket["reason"].startswith("The repository's CI fails here: docs.")
    assert (ticket["round"], project.pull["merged"]) == (1, False)
    assert project.openflows("approve", "T-1", "--json").states == ["merged"]


@on_github
def test_a_batch_whose_front_is_red_by_itself_does_not_begin_to_land(project):
    world = project.world
    for name in "ab":
        world.play(name, revise=STOP)
    world.env |= project.site.environ
    world.repo.path = project.site.name
    queue_up(world, *"ab")
    pair = (
        "from os.path import exists\ndef test_it():\n    assert exists('a.py') == exists('b.py')\n"
    )
    tip = project.push("trunk", {"tests/test_pair.py": pair})

    assert world.run(merge=False).states == ["blocked", "blocked"]
    assert project.site.branches()["trunk"] == tip


@on_github
def test_ci_that_failed_must_run_again_before_the_merge(project):
    approved_with_red_ci(project, ["passed"])
    project.world.play("weeks", revise="echo '# Mended.' >> weeks.py; save Mend; h handoff write")
    project.world.configure(limits={"wait_minutes": 0})
    assert project.run(merge=False).states == ["approved"]
    project.site.report(project.pull["head"], "another", "passed")

    assert project.openflows("approve", "T-1", "--json").states == ["blocked"]

    project.site.report(project.pull["head"], "docs", "passed")
    assert project.openflows("retry", "T-1", "--json").states == ["merged"]
