"""A person's commits on a ticket's branch are kept, and give FORGE no new freedom."""

from tests.scenarios.hosted.project import on_github
from tests.scenarios.hosted.test_label_to_merge import DOCUMENT, WEEKS
from tests.world import put

STOP = "h status set blocked --reason Stopped"


def test_a_persons_push_is_kept_and_voids_the_approval_and_the_evidence(project):
    project.world.play("weeks", revise=DOCUMENT + WEEKS.hand_over)
    branch = project.run("weeks", merge=False).ticket["branch"]
    number = project.pull["number"]
    project.site.review(number, "approved")
    theirs = project.push(branch, {"NOTES.md": "Outside the contract.\n"})
    project.until(lambda: project.pull["head"] == theirs, "the push")

    assert project.run(merge=False).states == ["approved"]
    assert project.sentinel_reviews()[-1]["commit"] == theirs
    assert not project.pull["merged"]

    project.site.review(number, "changes_requested", "Explain it.")
    assert project.run(merge=False).ticket["round"] == 2
    assert "By hand" in project.clone(branch).subjects("HEAD")
    assert project.openflows("approve", "T-1", "--json").states == ["merged"]
    assert (project.clone().path / "NOTES.md").exists()


@on_github
def test_a_push_while_forge_works_is_merged_with_what_it_has_saved(project):
    hold = project.world.hold("build.hold")
    project.serve()
    first = WEEKS.red + "h pr opened\n" + WEEKS.code() + "h tests red\nhold build.hold\n"
    project.label(build=f"[ -e NOTES.md ] || {{ {first} }}\n{WEEKS.hand_over}")
    project.until(lambda: "holding" in project.world.log(), "FORGE at work")

    project.push(project.ticket().branch, {"NOTES.md": "Mine.\n"})

    branch = project.reaches("approved").branch
    assert hold.exists()
    assert {"By hand", "Answer"} <= set(project.clone(branch).subjects("HEAD"))


@on_github
def test_forge_cannot_drop_a_persons_commit(project):
    revise = f"git reset -q --hard HEAD~\n{DOCUMENT}h pr opened || h status set blocked --reason no"
    project.world.play("weeks", revise=revise)
    branch = project.run("weeks", merge=False).ticket["branch"]
    theirs = project.push(branch, {"weeks.py": "def answer():\n    return 2\n"})

    assert project.run(merge=False).states == ["blocked"]

    assert "your history no longer has it" in project.world.log()
    assert project.site.branches()[branch] == theirs
    assert project.verdict_on(theirs) == "failed"


def sent_back(project, revise):
    """FORGE has saved a revision that was not published. Returns the branch."""
    project.world.play("weeks", revise=f"{revise}\n{STOP}")
    branch = project.run("weeks", merge=False).ticket["branch"]
    project.openflows("reject", "T-1", "--notes=More.")
    assert project.run(merge=False).states == ["blocked"]
    project.world.play("weeks", revise=STOP)
    return branch


@on_github
def test_what_a_person_pushed_away_is_not_pushed_back(project):
    branch = sent_back(project, DOCUMENT)
    clone = project.clone(branch)
    clone.git("commit", "--amend", "--message", "Answer, without the secret")
    clone.git("push", "--force", "origin", branch)

    assert project.run(merge=False).states == ["approved"]
    assert project.site.branches()[branch] == clone.git("rev-parse", "HEAD")


@on_github
def test_a_person_may_change_a_frozen_test_and_forge_still_may_not(project):
    gutted = put({WEEKS.test_file: "def test_it():\n    import weeks\n"}) + "save Gut"
    branch = sent_back(project, gutted)

    project.push(branch, {"NOTES.md": "Mine.\n"})
    assert project.run(merge=False).states == ["blocked"]
    assert "was frozen" in project.world.show()["feedback"][0]

    project.push(branch, {WEEKS.test_file: WEEKS.test.replace("== 1", "in [1]")})
    assert project.run(merge=False).states == ["approved"]


@on_github
def test_a_persons_push_does_not_let_forge_undo_the_base_outside_its_contract(project):
    revise = f"git checkout HEAD -- .; git commit -qm Ours\nh handoff write || {STOP}"
    project.world.play("weeks", revise=revise)
    project.push(project.run("weeks", merge=False).ticket["branch"], {"NOTES.md": "Mine.\n"})
    project.push("trunk", {"rates.py": "VAT = 20  # mended\n", "weeks.py": "OTHER = 2\n"})

    assert project.run().states == ["blocked"]
    assert "rates.py is not among the contract's files" in project.world.log()
