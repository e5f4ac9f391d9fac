"""Reviews and permissions, as teams really set them."""

from tests.hosts import MAINTAINER, OWNER
from tests.scenarios.hosted.project import on_gitea, on_github

WORKFLOW = ".github/workflows/ci.yml"


@on_github
def test_rules_that_cannot_be_read_are_a_warning_and_no_refusal(project):
    project.site.fail("GET", "/rules/branches/", 500, times=20)

    assert "The rules of trunk could not be read" in " ".join(project.add().err.split())


@on_gitea
def test_a_lone_maintainer_is_warned_and_their_lgtm_costs_nothing(project):
    site = project.site
    site.protect(approvals=1)
    site.set_access(MAINTAINER, write=False)
    project.world.configure(limits={"wait_minutes": 0})
    assert "No ticket can merge by itself" in " ".join(project.add().err.split())
    project.world.play("weeks")
    project.run("weeks", merge=False)
    number = project.pull["number"]

    site.review(number, "commented", "LGTM, thanks!", user=OWNER)
    assert project.run(merge=False).ticket.items() >= {"state": "approved", "round": 1}.items()
    assert "only comments, so it approves nothing" in project.status(number)

    reason = project.openflows("approve", "T-1", "--json").ticket["reason"]
    assert "the pull request's author cannot give one" in reason


def test_an_approval_that_is_dismissed_before_the_merge_is_asked_for_again(project):
    site = project.site
    site.protect(checks=["ci"])
    project.serve()
    project.label()
    head = project.reaches("approved").commits.head
    review = site.review(project.pull["number"], "approved")
    project.until(lambda: project.change().held, "the wait for CI")

    site.dismiss(project.pull["number"], review)
    site.report(head, "ci", "passed")

    assert "review by maintainer was dismissed" in project.reaches("approved").reason
    assert not project.pull["merged"]


@on_github
def test_a_fork_that_is_behind_in_its_workflows_stops_a_ticket_before_any_agent_runs(project):
    site = project.site
    site.logins.scopes, fork = "repo", site.fork(OWNER)
    project.push("trunk", {WORKFLOW: "on: push\n"})
    assert "Press `Sync fork`" in " ".join(project.add("--fork", fork).err.split())
    project.world.play("weeks")

    assert "is behind trunk" in project.run("weeks").ticket["reason"]
    assert project.world.show()["prompts"] == []

    site.hub.repositories[fork].take_branches(site.hub.bare.path, "trunk")
    project.openflows("retry", "T-1")
    assert project.run().states == ["merged"]


@on_github
def test_a_workflow_that_is_edited_during_the_build_is_merged_in_for_the_push(project):
    site = project.site
    site.logins.scopes = "repo"
    project.push("trunk", {WORKFLOW: "on: push\n"})
    clone = project.clone()
    clone.commit({WORKFLOW: "on: pull_request\n"})

    def edit():
        clone.git("push", "--quiet", site.hub.bare.path, "trunk")
        site.hub.notice_pushes(MAINTAINER)

    site.before("POST", "/git-receive-pack$", edit)
    project.world.play("weeks")

    ticket = project.run("weeks").ticket

    assert (ticket["state"], ticket["round"]) == ("merged", 1)
    assert "for its newer workflows" in project.openflows("journal", "T-1").out


@on_github
def test_a_token_that_can_set_no_status_still_gets_the_review_posted(project):
    project.site.as_fine_grained()
    project.add()
    project.site.logins.permissions["statuses"] = "read"
    project.world.play("weeks")

    project.run("weeks", merge=False)

    assert len(project.sentinel_reviews()) == 1


@on_github
def test_an_approval_that_our_own_update_voids_is_asked_for_again_in_plain_words(project):
    site = project.site
    project.serve()
    issue = project.label()
    project.reaches("approved")
    project.push("trunk", {"other.py": ""}, "Meanwhile")
    site.protect(approvals=1, up_to_date=True, last_push_approval=True, rulesets=True)

    site.review(project.pull["number"], "approved")
    project.says(issue, "Approve the pull request again")
    site.review(project.pull["number"], "approved")

    project.reaches("merged", round=1)
