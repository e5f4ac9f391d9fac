"""An issue is labelled, and its maintainers never leave the code host."""

import re

import pytest

from tests.hosts import OWNER, STRANGER
from tests.scenarios.hosted.project import on_github
from tests.world import Feature, contract, propose, put

WEEKS = Feature("weeks")
DOCUMENT = put({"weeks.py": 'def answer():\n    """One."""\n    return 1\n'}) + "save Explain\n"


def test_an_issue_goes_from_its_label_to_a_merge_through_a_round_of_comments(project):
    site = project.site
    site.protect(checks=["openflows/sentinel"], approvals=1)
    project.serve()
    issue = project.label(body="It should answer.", revise=DOCUMENT + WEEKS.hand_over)

    project.reaches("approved")
    pull = project.pull
    assert f"Closes #{issue}" in pull["body"]
    assert WEEKS.contract.strip() in pull["body"]
    assert "waits for your approval" in project.status(issue)
    [review] = project.sentinel_reviews()
    assert (review["state"], review["commit"]) == ("commented", pull["head"])
    assert re.search(r"(?m)^- AC1: it is 1.*\n  - Met: .*test_it", review["body"])
    assert project.verdict_on(pull["head"]) == "passed"

    notes = [("weeks.py", 1, "Add a docstring.")]
    site.review(pull["number"], "changes_requested", "Nearly.", notes)
    ticket = project.reaches("approved", round=2)
    prompt = project.world.show()["prompts"][-1]["text"]
    assert "maintainer says: Nearly." in prompt
    assert "maintainer says, at `weeks.py:1`: Add a docstring." in prompt
    assert "review_rounds" not in ticket.strikes

    project.until(lambda: project.pull["head"] == ticket.commits.head, "the new head")
    site.review(pull["number"], "approved")
    project.reaches("merged")

    assert project.pull["merged"]
    assert not site.is_open(issue)
    assert list(site.branches()) == ["trunk"]
    trunk = project.clone()
    assert trunk.subjects() == [f"weeks (#{pull['number']})", "Start"]
    assert "Approved-by: maintainer" in trunk.git("log", "-1")
    assert "One." in (trunk.path / "weeks.py").read_text()
    # Its own comments and reviews, made with a maintainer's token, set nothing off.
    assert [r["commit"] for r in project.sentinel_reviews()] == [pull["head"], ticket.commits.head]
    assert project.world.steps().count("revise") == 1
    assert len(site.comments(issue)) == 1
    assert "T-1 is merged" in project.status(issue)


def test_a_solo_maintainer_is_heard_though_the_platform_uses_their_account(project):
    project.serve()
    issue = project.label(revise=DOCUMENT + WEEKS.hand_over)
    project.reaches("approved")
    number = project.pull["number"]

    project.site.comment(number, "/openflows approve", user=STRANGER)
    project.site.comment(number, "> /openflows approve\n\nIs that all?", user=OWNER)
    project.site.review(number, "approved", user=STRANGER)
    project.site.review(number, "changes_requested", "Delete it all.", user=STRANGER)
    project.settle(issue)
    assert (project.ticket().state, project.ticket().round) == ("approved", 1)

    project.site.review(number, "commented", "", [("weeks.py", 2, "Why 1?")], user=OWNER)
    project.reaches("approved", round=2)
    project.site.comment(number, "/openflows approve\r\nThanks.", user=OWNER)

    project.reaches("merged")
    assert project.change().approver == OWNER


def test_a_blocked_ticket_asks_on_the_issue_and_takes_its_answer_there(project):
    ask = "h status set blocked --reason 'How long is a week, @everyone? Fixes #99'"
    build = f"h dispatch read | grep -q Seven || {{ {ask}; exit; }}\n{WEEKS.play['build']}"
    project.serve()
    issue = project.label(build=build)
    project.reaches("blocked")
    assert "How long is a week" in project.status(issue)
    assert "@everyone" not in project.status(issue)

    project.site.comment(issue, "Ten days.", user=STRANGER)
    project.site.comment(issue, "Seven days.")

    [said] = project.reaches("approved").guidance
    assert said.endswith("maintainer answered: Seven days.")


@on_github
def test_retry_and_reject_are_commands_too(project):
    project.world.configure(limits={"attempts": 1})
    project.serve()
    issue = project.label(plan="exit 1")
    project.reaches("blocked")
    project.world.play("weeks", revise=DOCUMENT + WEEKS.hand_over)

    project.site.comment(issue, "/openflows retry")
    project.reaches("approved")
    project.site.comment(issue, "/OpenFlows reject: say what it answers.")

    assert project.reaches("approved", round=2).guidance[-1].endswith("say what it answers.")


@on_github
def test_an_approval_by_comment_counts_only_for_what_its_writer_could_see(project):
    hold = project.world.hold("build.hold")
    project.serve()
    issue = project.label(build="hold build.hold\n" + WEEKS.play["build"])
    project.reaches("building")

    project.site.comment(issue, "/openflows approve")
    project.says(issue, "was not acted on: it came when T-1 was not waiting for that")
    hold.unlink()
    project.reaches("approved")
    project.settle(issue)

    assert project.ticket().state == "approved"


@on_github
def test_changes_that_are_asked_for_while_forge_works_come_before_an_automatic_merge(project):
    hold = project.world.hold("build.hold")
    project.world.configure(merge={"approval": "auto"})
    project.serve()
    build = WEEKS.red + WEEKS.code() + "h pr opened\nhold build.hold\nh handoff write"
    project.label(build=build, revise=DOCUMENT + WEEKS.hand_over)
    project.until(project.site.pulls, "the PR")

    project.site.review(project.pull["number"], "changes_requested", "Explain it.")
    hold.unlink()

    assert project.reaches("approved", round=2).guidance == ("maintainer says: Explain it.",)


@pytest.mark.parametrize("how", ["closing issue", "taking the label off", "closing PR"])
def test_closing_or_unlabelling_cancels(project, how):
    project.serve()
    issue = project.label()
    ticket = project.reaches("approved")

    if how == "taking the label off":
        project.site.unlabel(issue)
    else:
        project.site.close(issue if how == "closing issue" else project.pull["number"])

    assert project.reaches("cancelled").reason.startswith(f"Cancelled by {how}")
    assert not project.pull["open"]
    assert ticket.branch in project.site.branches()
    assert project.world.states() == ["cancelled"]


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
@pytest.mark.parametrize("who", ["platform", "person"])
def test_each_method_finishes_the_ticket_whoever_merges(project, who, method):
    project.world.configure(merge={"method": method})
    project.world.play("weeks")
    assert project.run("weeks", merge=False).states == ["approved"]
    clone = project.clone()
    clone.git("push", "--quiet", "origin", "trunk:refs/heads/openflows/theirs")
    project.push("trunk", {"other.py": ""}, "Meanwhile")

    if who == "person":
        project.site.merge(project.pull["number"], method)
        ticket = project.run(merge=False).ticket
    else:
        ticket = project.openflows("approve", "T-1", "--json").ticket

    trunk = project.clone()
    by = " by maintainer" * (who == "person")
    assert ticket["reason"] == f"Merged into trunk as {trunk.git('rev-parse', 'HEAD')[:10]}{by}."
    assert len(trunk.git("log", "-1", "--format=%P").split()) == 1 + (method == "merge")
    assert ("Add the test" in trunk.subjects()) == (method != "squash")
    assert sorted(project.site.branches()) == ["openflows/theirs", "trunk"]


@on_github
def test_the_branch_is_kept_if_a_persons_merge_leaves_trunk_red(project):
    project.world.play("weeks")
    branch = project.run("weeks", merge=False).ticket["branch"]
    test = "import os\n\n\ndef test_alone():\n    assert not os.path.exists('weeks.py')\n"
    project.push("trunk", {"tests/test_alone.py": test})
    project.site.merge(project.pull["number"])

    ticket = project.run(merge=False).ticket

    assert ticket["reason"].endswith("trunk now fails `tests`, so the branch was kept.")
    assert branch in project.site.branches()


def test_an_issue_can_be_built_by_hand_on_any_base_from_its_fresh_tip(project):
    project.clone().git("push", "--quiet", "origin", "trunk:refs/heads/release/1.x")
    project.add()
    project.push("release/1.x", {"fresh.py": ""}, "Fresh")
    project.world.play("weeks", plan="test -e fresh.py\n" + WEEKS.play["plan"])
    issue = project.site.open_issue("weeks")

    result = project.run(more=[f"--issue={issue}", "--base=release/1.x"])

    assert (result.status, result.ticket["issue"]) == (0, issue)
    assert result.ticket["pr_url"].startswith(project.site.url)
    assert project.clone("release/1.x").subjects("HEAD")[1:] == ["Fresh", "Start"]
    assert project.clone().subjects() == ["Start"]
    assert not project.site.is_open(issue)
    assert project.run(more=[f"--issue={issue}"]).complains(2, "is closed")


def test_a_failure_of_the_repositorys_ci_is_the_next_round_unless_the_base_has_it_too(project):
    site = project.site
    site.report(site.branches()["trunk"], "docs", "failed", "Broken for weeks.")
    project.serve()
    project.label(revise=DOCUMENT + WEEKS.hand_over)
    head = project.reaches("approved").commits.head

    site.report(head, "docs", "failed", "Broken for weeks.")
    site.report(head, "lint", "failed", "weeks.py:1 D103 missing docstring")

    ticket = project.reaches("approved", round=2)
    prompt = project.world.show()["prompts"][-1]["text"]
    assert "D103 missing docstring" in prompt
    assert "Broken for weeks" not in prompt
    assert ticket.strikes["review_rounds"] == 1


def test_a_change_to_ci_files_is_not_pushed_until_a_person_has_seen_it(project):
    path = ".github/workflows/ci.yml"
    plan = propose(contract(["weeks.py", WEEKS.test_file, path], f"{WEEKS.test_file}::test_it"))
    build = WEEKS.red + put({path: "run: echo $SECRET\n"}) + WEEKS.code() + WEEKS.hand_over
    project.world.configure(merge={"approval": "auto"})
    project.serve()
    issue = project.label(plan=plan, build=build)

    assert project.reaches("blocked").gate.name == "push"
    assert (list(project.site.branches()), project.site.pulls()) == (["trunk"], [])
    assert "+run: echo $SECRET" in project.status(issue)
    assert "+run: echo $SECRET" in project.openflows("show", "T-1").out

    project.site.comment(issue, "/openflows approve")
    project.reaches("merged")
    assert len(project.sentinel_reviews()) == 1


def test_branches_can_go_to_a_fork(project):
    fork = project.site.fork(OWNER if project.site.kind == "github" else STRANGER)
    assert "with its secrets" in project.add().err
    assert project.add(f"--fork={fork}").err == ""
    project.world.play("weeks")

    branch = project.run("weeks", merge=False).ticket["branch"]

    assert branch in project.site.branches(fork)
    assert list(project.site.branches()) == ["trunk"]
    assert project.openflows("approve", "T-1", "--json").states == ["merged"]
    assert branch not in project.site.branches(fork)
