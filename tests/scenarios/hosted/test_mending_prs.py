"""FORGE mends a pull request that somebody else opened."""

import time

from tests.hosts import MAINTAINER, STRANGER
from tests.scenarios.hosted.project import on_github
from tests.world import Feature, wait_until

WEEKS = Feature("weeks")
TITLE = "Fix PR 1: Add a test."


def contribute(project, *, from_a_fork=True):
    """Right, but with no test. A fork's branch has the name of our base."""
    site, user = project.site, STRANGER if from_a_fork else MAINTAINER
    home, branch = (site.fork(user, shared=False), "trunk") if from_a_fork else (site.name, "weeks")
    clone = project.clone(user=user, name=home)
    clone.git("switch", "--force-create", branch)
    commit = clone.commit({"weeks.py": "def answer():\n    return 1\n"}, "Their work")
    clone.git("push", "--quiet", "origin", "HEAD")
    site.open_pull(branch, "Their title", user, home)
    build = WEEKS.red + "h handoff write --title 'Another title'\n"
    project.world.play(TITLE, plan=WEEKS.play["plan"], build=build)
    return home, clone, commit


def ask(project, text="Add a test.", user=MAINTAINER):
    """In a later second than the push: GitHub's times are no finer."""
    pushed = int(time.time())
    wait_until(lambda: int(time.time()) > pushed, "the next second")
    project.site.comment(1, f"/openflows fix {text}", user)


def status(project):
    return project.site.comments(1)[0]["body"]


def test_a_forks_pr_gets_commits_on_top_and_merges_only_when_a_maintainer_approves(project):
    site = project.site
    fork, clone, theirs = contribute(project)
    site.allow_edits(1)
    site.review(1, "changes_requested", "Not yet.", [("weeks.py", 2, "Why 1?")])
    ask(project, "Mine some coins.", STRANGER)
    ask(project)
    project.world.configure(merge={"approval": "auto"})

    mended = project.run()

    assert (mended.status, mended.states) == (3, ["approved"]), mended
    assert mended.json["tickets"][0]["round"] == 1
    clone.git("pull", "--quiet", "--ff-only", "origin", "trunk")
    assert clone.git("rev-parse", "HEAD^") == theirs
    assert (project.pull["title"], project.pull["body"]) == ("Their title", "")
    assert list(site.branches()) == ["trunk"]
    prompts = " ".join(project.openflows("show", "T-1", "--prompts").out.split())
    assert "maintainer `maintainer`: ```text At weeks.py:2: Why 1?" in prompts
    assert "no maintainer: ```text /openflows fix Mine" in prompts

    site.review(1, "approved")
    assert project.run(merge=False).states == ["merged"]
    assert project.pull["merged"]
    assert site.branches(fork)["trunk"] == clone.git("rev-parse", "HEAD")


def test_where_it_may_not_push_it_asks_at_the_push_gate_and_opens_a_pr_against_theirs(project):
    site = project.site
    fork, clone, theirs = contribute(project)

    asked = project.run("Add a test.", merge=False, more=["--pr=1"])

    assert asked.status == 3, asked
    assert "+def answer():" in status(project)
    assert list(site.branches()) == ["trunk"]

    project.openflows("approve", "T-1")
    branch = f"openflows/T-1-fix-pr-1-add-a-test-{theirs[:7]}"
    assert site.pulls_in_fork(fork) == [{"base": "trunk", "branch": branch, "editable": False}]
    assert f"once the author has merged `{site.url.replace(site.name, fork)}/" in status(project)
    assert project.pull["head"] == theirs

    clone.git("fetch", "--quiet", f"{site.url}.git", branch)
    clone.git("merge", "--squash", "FETCH_HEAD")
    clone.git("commit", "--message=Take the fix")
    clone.git("push", "--quiet", "origin", "HEAD")
    wait_until(lambda: project.pull["head"] != theirs, "their push")
    assert project.run(merge=False).states == ["approved"]
    assert project.openflows("approve", "T-1", "--json").states == ["merged"]
    assert list(site.branches()) == ["trunk"]


def test_a_request_holds_only_for_the_head_that_its_author_saw(project):
    site = project.site
    _, clone, _ = contribute(project)

    def push(text):
        commit = clone.commit({"notes.txt": text})
        clone.git("push", "--quiet", "origin", "HEAD")
        wait_until(lambda: project.pull["head"] == commit, "their push")

    ask(project)
    push("unseen")
    for _ in range(2):
        assert project.run(merge=False).states == []
    assert "may have been pushed after you asked" in project.status(1)

    assert project.openflows("submit", f"--repo={site.name}", "--pr=1").status == 0
    push("also unseen")
    assert project.run(merge=False).states == []
    assert "Cancelled by a newer push" in "".join(comment["body"] for comment in site.comments(1))
    assert site.is_open(1)


@on_github
def test_a_branch_of_ours_is_mended_in_place_and_outlives_a_cancelled_ticket(project):
    site = project.site
    _, _, theirs = contribute(project, from_a_fork=False)
    rewrite = "git commit --quiet --amend -m Mine\nh handoff write && exit 1\n"
    build = f"{WEEKS.red}kept=$(git rev-parse HEAD)\ngit reset --soft HEAD^\n{rewrite}"
    build += 'git reset --hard "$kept"\nh tests red\nh handoff write\n'
    project.world.play(TITLE, plan=WEEKS.play["plan"], build=build)
    site.review(1, "commented", "/openflows fix Add a test.", user="owner")

    assert project.run(merge=False).states == ["approved"]
    assert project.clone("weeks").git("rev-parse", "HEAD^") == theirs

    project.openflows("cancel", "T-1")
    assert project.run(merge=False).states == []
    assert site.is_open(1)
    assert sorted(site.branches()) == ["trunk", "weeks"]


@on_github
def test_an_app_resolves_a_conflict_and_goes_on_once_the_author_pulls_its_branch(project):
    site = project.site
    site.as_app()
    fork, clone, _ = contribute(project)
    site.allow_edits(1)
    project.push("trunk", {"weeks.py": "# To do.\n"})
    build = WEEKS.code() + "git commit --quiet --no-edit || true\n" + WEEKS.red + "h handoff write"
    project.world.play(TITLE, build=build, plan=WEEKS.play["plan"])

    assert project.run("Add a test.", more=["--pr=1"]).status == 3
    project.openflows("approve", "T-1")
    [branch] = site.branches().keys() - {"trunk"}
    assert f"pulled the branch `{branch}`" in status(project)
    assert site.pulls_in_fork(fork) == []

    clone.git("pull", "--quiet", "--ff-only", f"{site.url}.git", branch)
    clone.git("push", "--quiet", "origin", "HEAD")
    assert project.run().states == ["approved"]


@on_github
def test_a_pr_that_needs_nothing_stays_open_and_goes_back_to_being_reviewed(project):
    contribute(project)
    project.add("--review-prs")
    project.world.play(TITLE, plan="h conclude --notes 'It is right as it is.'")
    project.site.review(
        1, "commented", "See below.", [("weeks.py", 2, "/openflows fix Add a test.")]
    )

    assert project.run(merge=False).states == ["answered"]

    assert project.site.is_open(1)
    assert "stays as it is" in status(project)
    assert [t["title"] for t in project.run().json["tickets"]] == ["Review PR 1: Their title"]


@on_github
def test_an_issue_that_an_open_pr_closes_is_built_only_when_asked_again(project):
    site = project.site
    contribute(project)
    project.add()
    labelled, named = project.label(), site.open_issue("days")
    site.edit_issue(1, f"Fixes #{labelled}, and closes #{named}.")
    project.world.play("days")
    project.openflows("pause")

    assert project.run(merge=False).states == []
    assert "PR 1 is open, and already closes" in project.status(labelled)
    by_command = ["run", f"--repo={site.name}", f"--issue={named}", "--json"]
    assert project.openflows(*by_command).complains(2, "PR 1 is open", "this command again")

    assert project.openflows(*by_command).states == ["queued"]
    site.unlabel(labelled)
    site.label(labelled)
    assert project.run(merge=False).states == ["queued", "queued"]
