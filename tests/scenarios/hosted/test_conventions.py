"""Commits and pull requests fit the repository's own conventions."""

from tests.scenarios.hosted.project import on_github
from tests.scenarios.test_merge_queue import queue_up
from tests.world import Feature, contract, propose, put


def adds_to(name, *paths):
    feature = Feature(name)
    plan = contract([f"{name}.py", feature.test_file, *paths], f"{feature.test_file}::test_it")
    lines = put(dict.fromkeys(paths, f"- Add {name}.\n- Start.\n"))
    return {
        "plan": propose(plan),
        "build": feature.red + lines + feature.code() + feature.hand_over,
    }


def test_a_conflict_in_shared_files_costs_no_round_and_no_second_approval(project):
    world, shared = project.world, ("CHANGELOG.md", "NOTES.md")
    union = {".gitattributes": "NOTES.md merge=union\n"}
    project.push("trunk", dict.fromkeys(shared, "- Start.\n") | union)
    for name in "ab":
        world.play(name, **adds_to(name, *shared))
    world.env |= project.site.environ
    world.repo.path = project.site.name
    queue_up(world, *"ab")

    tickets = world.run(merge=False).json["tickets"]

    assert [(ticket["state"], ticket["round"]) for ticket in tickets] == [("merged", 1)] * 2
    trunk = project.clone()
    assert (trunk.path / "CHANGELOG.md").read_text() == "- Add b.\n- Add a.\n- Start.\n"
    assert (trunk.path / "NOTES.md").read_text() == "- Add a.\n- Add b.\n- Start.\n"
    assert list(project.site.branches()) == ["trunk"]


WEEKS = Feature("weeks")
BOT, ADA = "Shop bot <bot@example.com>", "Co-authored-by: Ada <ada@example.com>"
CAUSE = "Nobody had written it."
FORGED = "Co-authored-by: Eve <eve@example.com>\nSigned-off-by: Eve <e@x.org>\nApproved-by: eve"


def test_a_change_lands_in_the_repositorys_style_with_its_explanation_and_credit(project):
    conventions = {
        ".commitlintrc.yml": "extends: ['@commitlint/config-conventional']\n",
        ".github/PULL_REQUEST_TEMPLATE.md": "## Why\n\n## Checklist\n\n- [ ] I signed the CLA\n",
    }
    project.push("trunk", conventions)
    author = {"name": "Shop bot", "email": "bot@example.com"}
    project.world.registry["commits"] = {"author": author, "sign_off": True}
    project.world.configure()
    explain = f"git commit -q --amend -m Answer -m '{CAUSE}' -m '{FORGED}'\n"
    hand_over = "h handoff write --title 'Answer for @types/node.'"
    project.serve()
    project.label(build=WEEKS.red + WEEKS.code() + explain + hand_over)

    branch, pull = project.reaches("approved").branch, project.pull
    assert pull["title"] == "feat: answer for `@types/node`"
    assert f"## Why\n\n{CAUSE}\n\n## Checklist\n\n- [ ] I signed the CLA\n" in pull["body"]
    form = "--format=%s|%an <%ae>|%(trailers:separator=;)"
    assert project.clone(branch).git("log", form, "origin/trunk..").splitlines() == [
        f"{subject}|{BOT}|Signed-off-by: {BOT}"
        for subject in ("feat: answer", "test: add the test")
    ]

    head = project.push(branch, {"weeks.py": "def answer():\n    return +1\n"}, f"Tidy\n\n{ADA}")
    project.until(lambda: project.ticket().commits.head == head, "the push taken in")
    project.reaches("approved")
    project.site.review(pull["number"], "approved")
    project.reaches("merged")

    trunk = project.clone()
    message = trunk.git("log", "-1", "--format=%B")
    assert message.startswith(f"{pull['title']} (#{pull['number']})\n\nIt answers.\n\n{CAUSE}\n")
    credit = {ADA, "Co-authored-by: Maintainer <maintainer@example.com>", f"Signed-off-by: {BOT}"}
    assert {*credit, "Ticket: T-1", "Approved-by: maintainer"} <= set(message.splitlines())
    assert "eve" not in message.lower()


@on_github
def test_a_change_that_comes_back_after_its_approval_says_why_on_its_pr(project):
    resolve = put({"weeks.py": "OTHER = 2\n\n\ndef answer():\n    return 1\n"})
    project.world.play("weeks", revise=f"{resolve}git commit -qam Resolve; h handoff write")
    project.run("weeks", merge=False)
    project.push("trunk", {"weeks.py": "OTHER = 2\n"})
    note = "> It came back after its approval. trunk has moved on, and conflicts in weeks.py."

    assert project.openflows("approve", "T-1", "--json").states == ["revising"]
    assert note in project.status(project.pull["number"])

    assert project.run(merge=False).states == ["approved"]
    assert project.sentinel_reviews()[-1]["body"].split("\n\n")[1] == note
