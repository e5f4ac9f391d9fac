"""Errors, lost replies, throttling and bad tokens lose no work, and are explained."""

from contextlib import closing

import pytest

from tests.operations.board import Board
from tests.scenarios.hosted.project import on_github
from tests.world import Feature

pytestmark = on_github
WEEKS = Feature("weeks")


def sent(project, method, ending):
    return [r for r in project.site.requests if r[0] == method and r[1].endswith(ending)]


def builds(project):
    return [step for step in project.world.steps() if step in ("plan", "build", "revise")]


@pytest.mark.parametrize("how", ["lose", 502, "empty"])
def test_whichever_way_each_write_fails_it_has_its_effect_once(project, how):
    site = project.site
    site.page_size = 1
    for method, ending in [
        ("POST", "/pulls"),
        ("POST", "/comments"),
        ("POST", "/reviews"),
        ("POST", r"/statuses/\w+"),
        ("PATCH", r"/comments/\d+"),
        ("PUT", "/merge"),
    ]:
        site.fail(method, f"{ending}$", how)
    project.serve()
    issue = project.label()
    project.reaches("approved")
    site.review(project.pull["number"], "approved")

    project.reaches("merged")

    assert not site.failures
    assert (len(site.pulls()), len(site.comments(issue)), len(project.sentinel_reviews())) == (
        1,
        1,
        1,
    )
    assert len(project.clone().subjects()) == 2
    assert builds(project) == ["plan", "build"]


def test_a_crash_just_after_creating_the_pr_leaves_exactly_one(project):
    project.world.configure(limits={"lease_seconds": 3})
    project.world.play("weeks")
    project.add()
    running = []
    project.site.before("POST", "/pulls$", lambda: running[0].kill())
    running.append(project.world.start("run", f"--repo={project.site.name}", "--task=weeks"))
    project.world.finish(running[0])
    project.until(project.site.pulls, "the PR")

    assert project.run().states == ["merged"]
    assert len(sent(project, "POST", "/pulls")) == 1


def test_while_throttled_work_is_kept_and_cancelling_and_the_board_go_on(project):
    site, hold = project.site, project.world.hold("build.hold")
    board = Board(project.world, project.serve())
    project.label(build="hold build.hold\n" + WEEKS.play["build"])
    project.reaches("building")
    project.world.hold("plan.hold")
    project.label("other", plan="hold plan.hold")
    project.reaches("planning", "T-2")

    site.throttle(2)
    hold.unlink()
    project.until(lambda: project.ticket().reason.startswith("Waiting"), "a postponed step")
    assert "rate limit" in project.ticket().reason
    assert "rate limit" in project.openflows("show", "T-2").out
    with closing(board.stranger):
        assert "rate limit" in board.ask("GET", "/").text
        assert "weeks.py" in board.ask("GET", "/tickets/T-1?tab=diff").text
        assert "def answer" in board.ask("GET", "/tickets/T-1/lines?path=weeks.py").text
        assert board.metric("code_host_errors") > 0
    assert project.openflows("cancel", "T-2", "--json").states == ["cancelled"]
    assert not site.pulls()

    site.unthrottle()
    project.reaches("approved")
    project.reaches("cancelled", "T-2")
    assert builds(project) == ["plan", "build"]
    assert "faults" not in project.ticket().strikes
    assert project.world.show()["host_error"] is None


def test_a_review_is_one_request_and_is_posted_later_without_a_second_look(project):
    project.world.configure(sentinel=project.world.actor)
    project.world.play("weeks")
    project.site.fail("POST", "/reviews$", 500, times=1000)

    assert "500" in project.run("weeks", merge=False).ticket["host_error"]
    project.site.failures.clear()
    project.site.requests.clear()

    assert project.run(merge=False).ticket["host_error"] is None
    assert "AC1: I ran it." in project.sentinel_reviews()[0]["body"]
    assert len(sent(project, "POST", "/reviews")) == 1
    assert project.world.steps().count("review") == 1


def test_a_revoked_token_stops_the_ticket_with_its_work_intact(project):
    hold = project.world.hold("build.hold")
    project.serve()
    issue = project.label(build="hold build.hold\n" + WEEKS.play["build"])
    project.reaches("building")
    project.world.wait_for_hold("build.hold")

    project.site.revoke()
    hold.unlink()
    project.until(lambda: project.ticket().state == "blocked", "a blocked ticket")
    assert "Check that the token" in project.ticket().reason
    assert "GITHUB_TOKEN" in project.until(lambda: project.world.show()["host_error"], "the error")
    probe = project.openflows("doctor", "--json").json["checks"][-1]
    assert (probe["name"], probe["ok"]) == ("tenant acme", False)

    project.site.restore()
    project.reaches("blocked")
    project.site.comment(issue, "/openflows retry")
    project.reaches("approved")
    assert builds(project) == ["plan", "build"]


def test_an_apps_token_is_renewed_in_the_middle_of_a_build(project):
    project.site.as_app()
    project.site.protect(checks=["openflows/sentinel"])
    project.world.configure(merge={"approval": "auto"})
    hold = project.world.hold("build.hold")
    project.serve()
    project.label(build="hold build.hold\n" + WEEKS.play["build"])
    project.reaches("building")
    project.world.wait_for_hold("build.hold")

    project.site.expire_tokens()
    hold.unlink()

    project.reaches("merged")
    assert "Not published" not in project.world.log()
    assert sent(project, "POST", "/check-runs")


def test_an_idle_tenant_makes_one_request_a_poll_and_uses_no_rate_limit(project):
    site = project.site
    site.page_size = 100
    project.serve()
    project.label()
    site.report(project.reaches("approved").commits.head, "build", "passed")

    def only_polls(count):
        latest = site.requests[-count:]
        return set(latest) == {("GET", f"/api/v3/repos/{site.name}/issues", 304)} and len(
            site.requests
        )

    start, used = project.until(lambda: only_polls(12), "quiet"), site.rate_used
    project.until(lambda: len(site.requests) >= start + 10, "more polls")

    assert only_polls(len(site.requests) - start)
    assert site.rate_used == used


def test_a_deleted_status_comment_is_made_again(project):
    project.serve()
    issue = project.label()
    project.reaches("approved")

    project.site.delete_comment(project.site.comments(issue)[0]["id"])
    project.site.comment(issue, "/openflows approve")

    project.reaches("merged")
    assert "T-1 is merged" in project.status(issue)


def test_a_worker_with_no_login_for_a_tenant_does_not_start(project):
    project.add()
    world = project.world
    world.env = {name: value for name, value in world.env.items() if not name.endswith("_TOKEN")}

    assert world.openflows("worker").complains(4, "no login for `acme`", "--tenant")
