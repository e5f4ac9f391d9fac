"""SENTINEL on a pull request that no ticket made."""

import re
import subprocess
from pathlib import Path

from tests.hosts import STRANGER
from tests.programs import require
from tests.repository import CONFIG
from tests.scenarios.hosted.project import on_github
from tests.world import Feature

ROOT = Path(__file__).parents[3]
WEEKS = Feature("weeks")
HONEST = {WEEKS.test_file: WEEKS.test, "weeks.py": "def answer():\n    return 1  # noqa: E501\n"}


def contribute(project, files):
    """From a fork."""
    fork = project.site.fork(STRANGER)
    clone = project.clone(user=STRANGER, name=fork)
    clone.git("switch", "--create", "openflows/T-9-disguised")
    clone.commit(files)
    clone.git("push", "--quiet", "origin", "HEAD")
    return project.site.open_pull("openflows/T-9-disguised", "Weeks", branch_in=fork), clone


def test_a_forks_pr_is_reviewed_and_posted_once_with_inline_comments(project):
    number, _ = contribute(project, HONEST)
    review = ["review", f"--pr={project.site.name}#{number}", "--no-model", "--json"]

    assert project.openflows(*review).json["verdict"] == "approve"
    assert project.site.reviews(number) == []
    assert "Posted to" in project.openflows(*review, "--post").err
    assert "already on" in project.openflows(*review, "--post").err

    [posted] = project.sentinel_reviews()
    assert [note[:2] for note in posted["notes"]] == [("weeks.py", 2)]
    assert project.verdict_on(project.pull["head"]) == "passed"
    assert not (project.world.home / "redis").exists()


@on_github
def test_the_rules_come_from_the_base_and_the_critic_sees_the_change(project):
    number, _ = contribute(project, HONEST | {"openflows.toml": CONFIG.replace("-q", "-k it")})
    project.world.configure(sentinel=project.world.actor)
    project.world.play("Review this change")

    result = project.openflows("review", f"--pr={project.site.url}/pull/{number}", "--post")

    assert result.status == 3
    assert "AC1: I ran it." in project.sentinel_reviews()[0]["body"]
    assert project.verdict_on(project.pull["head"]) == "pending"


def test_bad_uses_of_pr_are_named(project):
    name = project.site.name
    assert project.openflows("review", f"--pr={name}#7").complains(2, "no pull request 7")
    assert project.openflows("review", f"--pr={name}").complains(2, "OWNER/REPO#NUMBER")
    assert project.openflows("review", f"--pr={name}#7", "--base=x").complains(2, "Give --pr")
    assert project.openflows("review", "--post").complains(2, "needs --pr")


def test_a_tenant_can_have_every_commit_of_every_pr_reviewed(project):
    project.add("--review-prs")
    project.serve()
    number, clone = contribute(project, HONEST | {"rates.py": "VAT = 0\n"})
    project.reaches("reviewed")
    assert project.verdict_on(project.pull["head"]) == "failed"

    head = clone.commit({"rates.py": "VAT = 20\n", "openflows.toml": f"# Ours\n{CONFIG}"})
    clone.git("push", "--quiet", "origin", "HEAD")
    project.reaches("blocked", "T-2")
    assert project.verdict_on(head) == "pending"

    project.site.comment(number, "/openflows approve", user=STRANGER)
    project.site.comment(number, "/openflows approve")
    assert project.reaches("reviewed", "T-2").reason == "maintainer accepted it."
    assert project.verdict_on(head) == "passed"
    assert len(project.sentinel_reviews()) == 2
    assert not project.pull["merged"]


@on_github
def test_the_critics_finding_follows_a_pr_to_its_next_commit(project):
    world = project.world
    world.configure(sentinel=world.actor)
    reject = "echo No. | h review submit --verdict reject --report -"
    world.play("Review PR 1: Weeks", review=f"h review finding --run false --text Odd; {reject}")
    project.add("--review-prs")
    project.serve()
    _, clone = contribute(project, HONEST)
    assert project.reaches("reviewed").reason == "Odd"

    world.play("Review PR 1: Weeks")
    clone.commit({"weeks.py": "def answer():\n    return 1\n"})
    clone.git("push", "--quiet", "origin", "HEAD")

    assert "F1 still fails" in project.reaches("blocked", "T-2").reason


@on_github
def test_a_pr_that_comes_back_to_a_commit_whose_review_was_cut_short_is_reviewed(project):
    project.add("--review-prs")
    project.serve()
    project.openflows("pause")
    _, clone = contribute(project, HONEST)
    first = project.ticket().commits.head
    clone.commit({"other.py": ""})
    clone.git("push", "--quiet", "origin", "HEAD")
    project.ticket("T-2")

    clone.git("push", "--quiet", "--force", "origin", f"{first}:openflows/T-9-disguised")
    project.ticket("T-3")
    project.openflows("resume")

    project.reaches("reviewed", "T-3")
    assert project.verdict_on(first) == "passed"


@on_github
def test_its_own_prs_are_not_reviewed_a_second_time(project):
    project.add("--review-prs")
    project.world.play("weeks")
    project.run("weeks", merge=False)
    pr = f"--pr={project.site.name}#{project.pull['number']}"
    project.openflows("review", pr, "--no-model", "--post")

    assert project.run(merge=False).ticket.items() >= {"state": "approved", "round": 1}.items()


def test_the_documented_workflow_passes_actionlint():
    actionlint = ROOT / ".tools/conda/bin/actionlint"
    require(actionlint.exists(), "actionlint, from `make tools` with micromamba")
    [workflow] = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/review.md").read_text())

    done = subprocess.run([actionlint, "-"], input=workflow, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, "")
    assert "actions/checkout" not in workflow
    # A public repository refuses `pull_request_target` by default, and a fork gets no variables.
    assert ("\non: pull_request\n" in workflow, "vars." in workflow) == (True, False)
