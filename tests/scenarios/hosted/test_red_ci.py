"""Flaky jobs and optional checks, from the server's report to the merge."""

from tests.scenarios.hosted.project import on_gitea

UNRELATED = "h handoff write --notes 'The runner lost its network.'"


def test_a_flaky_job_needs_no_edit_and_no_second_approval(project):
    site = project.site
    site.report(site.branches()["trunk"], "ci", "passed")
    site.protect(checks=["ci"])
    project.serve()
    issue = project.label(revise=UNRELATED)
    head = project.reaches("approved").commits.head
    site.comment(issue, "/openflows approve")
    project.until(lambda: project.change().held, "the wait for CI")

    project.flaky_job("ci")

    ticket = project.reaches("merged")
    assert (ticket.commits.head, ticket.round) == (head, 1 if site.kind == "github" else 2)
    assert project.world.steps().count("review") == 1
    assert ("passed only when it was rerun: ci" in ticket.reason) == (site.kind == "github")


@on_gitea
def test_a_person_approves_past_an_optional_check_and_the_pr_says_so(project):
    site = project.site
    site.protect(checks=["ci"])
    project.serve()
    issue = project.label()
    head = project.reaches("approved").commits.head
    site.report(head, "preview", "failed", "No seat")
    site.report(head, "ci", "passed")

    project.says(issue, "CI fails here: preview. Approve to merge it all the same")
    project.reaches("blocked", round=1)
    site.comment(issue, "/openflows approve")

    project.reaches("merged")
    assert "maintainer approved past: preview." in project.status(issue)
