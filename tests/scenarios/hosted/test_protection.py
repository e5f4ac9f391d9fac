"""A branch's protection is never bypassed, and every wait for it has a cause and an end."""

import pytest

from harness.hosts.api import STATUS_NAME
from tests.scenarios.hosted.project import on_github
from tests.scenarios.test_merge_queue import dislikes, queue_up, suite_runs_while_merging


@pytest.fixture
def automatic(project):
    project.world.configure(merge={"approval": "auto"})
    return project


def held(project, phrase):
    project.until(lambda: phrase in project.change().held, f"a hold for `{phrase}`")
    return project.ticket().commits.head


@on_github
@pytest.mark.parametrize("how", [{}, {"rulesets": True}, {"readable": False}], ids=str)
def test_a_branch_that_requires_sentinels_own_check_does_not_wait_for_itself(project, how):
    project.site.protect(checks=[STATUS_NAME], **how)
    project.world.play("weeks")

    assert project.run("weeks").states == ["merged"]


def test_an_administrators_token_waits_for_a_required_approval_and_then_goes_on(automatic):
    automatic.world.configure(limits={"wait_minutes": 0})
    automatic.site.protect(approvals=1)
    automatic.serve()
    issue = automatic.label()

    assert "Gave up waiting" in automatic.reaches("blocked").reason
    assert "It goes on by itself" in automatic.status(issue)
    assert not automatic.pull["merged"]

    automatic.site.review(automatic.pull["number"], "approved")
    automatic.reaches("merged")


def test_a_required_check_that_is_missing_or_running_is_not_a_pass(automatic):
    automatic.site.protect(checks=["build"])
    automatic.serve()
    issue = automatic.label()
    head = held(automatic, " ")
    automatic.site.report(head, "build", "pending")
    automatic.settle(issue)
    assert not automatic.pull["merged"]

    automatic.site.report(head, "build", "passed")
    automatic.reaches("merged")


@on_github
def test_ci_that_never_ends_is_given_up_on_by_name(project):
    project.world.configure(limits={"wait_minutes": 0.1})
    project.world.play("weeks")
    project.run("weeks", merge=False)
    project.site.report(project.pull["head"], "nightly", "pending")

    ticket = project.openflows("approve", "T-1", "--json").ticket

    assert ticket["reason"].endswith("The repository's CI has not finished: nightly.")
    assert (ticket["state"], project.pull["merged"]) == ("blocked", False)


def test_the_base_is_brought_in_where_a_branch_must_be_up_to_date(project):
    project.world.play("weeks")
    project.run("weeks", merge=False)
    reviewed = project.pull["head"]
    project.push("trunk", {"other.py": ""}, "Meanwhile")
    project.site.protect(checks=[STATUS_NAME], up_to_date=True)

    assert project.openflows("approve", "T-1", "--json").states == ["merged"]

    assert project.pull["head"] != reviewed
    assert [review["commit"] for review in project.sentinel_reviews()] == [reviewed]
    assert project.world.steps().count("review") == 1


def test_a_batch_lands_on_a_server_without_its_culprit(project):
    world = project.world
    world.play("a")
    world.play("b")
    world.play("c", build=dislikes("c", "a"), revise="h status set blocked --reason 'Which?'")
    world.env |= project.site.environ
    world.repo.path = project.site.name
    queue_up(world, *"abc")

    assert world.run(merge=False).states == ["merged", "merged", "blocked"]

    assert [subject[0] for subject in project.clone().subjects()] == ["b", "a", "S"]
    assert sorted(project.site.branches()) == ["openflows/T-3-c", "trunk"]
    assert suite_runs_while_merging(world, 3) >= 2


@on_github
def test_a_push_at_the_last_moment_is_not_merged(project):
    project.world.play("weeks")
    branch = project.run("weeks", merge=False).ticket["branch"]
    clone = project.clone(branch)
    clone.commit({"weeks.py": "def answer():\n    return 2\n"})
    bare = project.site.hub.bare.path

    def push():
        clone.git("push", "--quiet", bare, branch)
        project.site.hub.notice_pushes("maintainer")

    project.site.before("PUT", "/merge$", push)
    project.world.play("weeks", revise="h status set blocked --reason Theirs")
    project.openflows("approve", "T-1")

    assert project.run(merge=False).states == ["blocked"]
    assert not project.pull["merged"]


@on_github
def test_an_objection_that_no_poll_has_seen_stops_the_merge(project):
    project.world.play("weeks")
    project.run("weeks", merge=False)
    project.site.review(project.pull["number"], "changes_requested", "Wait.")

    assert project.openflows("approve", "T-1", "--json").states == ["revising"]
    assert not project.pull["merged"]


@on_github
def test_githubs_own_merge_queue_is_used_and_is_given_sentinels_check(automatic):
    site = automatic.site
    site.protect(checks=[STATUS_NAME], merge_queue=True)
    automatic.serve()
    automatic.label()
    held(automatic, "It is in the merge queue of trunk.")

    automatic.until(lambda: (site.advance_queue(), automatic.pull["merged"])[1], "GitHub's merge")

    automatic.reaches("merged")
    assert not [request for request in site.requests if request[0] == "PUT"]
    assert list(site.branches()) == ["trunk"]


@on_github
def test_a_pr_that_is_sent_back_leaves_githubs_queue(automatic):
    automatic.site.protect(merge_queue=True)
    automatic.serve()
    issue = automatic.label(revise="h status set blocked --reason How")
    held(automatic, "merge queue")

    automatic.site.comment(issue, "/openflows reject It loses data.")

    automatic.reaches("blocked")
    assert not automatic.site.hub.queue


@on_github
def test_ci_that_the_base_has_is_given_time_to_start(automatic):
    automatic.site.report(automatic.site.branches()["trunk"], "build", "passed")
    automatic.serve()
    automatic.label()

    automatic.site.report(held(automatic, "has not started yet"), "build", "passed")

    automatic.reaches("merged")


@on_github
def test_a_pr_that_githubs_queue_drops_says_which_check_failed(automatic):
    site = automatic.site
    site.protect(checks=["build"], merge_queue=True)
    automatic.serve()
    automatic.label()
    site.report(held(automatic, " "), "build", "passed")
    held(automatic, "merge queue")
    site.advance_queue()
    automatic.until(lambda: len(automatic.change().enqueued) == 40, "the queue's commit")

    site.report(automatic.change().enqueued, "build", "failed")
    site.advance_queue()

    assert automatic.reaches("blocked").reason.endswith("These failed there: build.")
