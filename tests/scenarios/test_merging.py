"""Landing a change in a repository that someone is working in."""

import shutil

import pytest

from tests.repository import CONFIG
from tests.world import Feature, contract, propose, put


@pytest.fixture
def approved(world):
    world.play("weeks")
    assert world.run("weeks", merge=False).states == ["approved"]
    return world


def test_a_merge_waits_for_uncommitted_work_that_is_in_its_way(approved):
    approved.repo.write({"weeks.py": "mine"})

    result = approved.openflows("approve", "T-1", "--json")

    assert (result.status, result.ticket["state"]) == (1, "blocked")
    assert "weeks.py" in result.ticket["reason"]
    assert (approved.repo.path / "weeks.py").read_text() == "mine"

    approved.repo.write({"weeks.py": None})
    assert approved.openflows("retry", "T-1", "--json").states == ["merged"]
    assert approved.repo.subjects() == ["weeks", "Start"]


@pytest.mark.parametrize(
    ("method", "first_parents"),
    [
        ("squash", ["weeks", "Meanwhile", "Start"]),
        ("merge", ["weeks", "Meanwhile", "Start"]),
        ("rebase", ["Answer", "Add the test", "Meanwhile", "Start"]),
    ],
)
def test_each_method_lands_on_a_base_that_has_moved(approved, method, first_parents):
    approved.configure(merge={"method": method})
    approved.repo.commit({"other.py": ""}, "Meanwhile")

    assert approved.openflows("approve", "T-1").status == 0

    assert approved.repo.git("log", "--first-parent", "--format=%s").splitlines() == first_parents
    assert len(approved.repo.git("log", "-1", "--format=%P").split()) == 1 + (method == "merge")
    assert {"other.py", "weeks.py"} <= set(approved.repo.git("ls-files").split())


def test_a_change_that_fails_on_the_new_tip_goes_back_and_the_base_stays_green(approved):
    test = "import os\n\n\ndef test_alone():\n    assert not os.path.exists('weeks.py')\n"
    approved.repo.commit({"tests/test_alone.py": test}, "Meanwhile")

    result = approved.openflows("approve", "T-1", "--json")

    assert (result.status, result.states) == (1, ["revising"])
    assert "test_alone` fails" in approved.show()["feedback"][0]
    assert approved.repo.subjects() == ["Meanwhile", "Start"]


def test_a_conflict_goes_back_with_the_base_merged_in_and_needs_a_new_approval(approved):
    approved.repo.commit({"weeks.py": "OTHER = 2\n"}, "Meanwhile")
    resolved = put({"weeks.py": "OTHER = 2\n\n\ndef answer():\n    return 1\n"})
    revise = f"grep -q '<<<<' weeks.py\n{resolved}git commit -qam Resolve; h handoff write"
    approved.play("weeks", revise=revise)

    assert approved.openflows("approve", "T-1", "--json").states == ["revising"]
    ticket = approved.run(merge=False).ticket
    assert ticket["state"] == "approved"
    assert ticket["reason"].startswith("It came back after its approval. trunk has moved on, and")
    assert "- `weeks.py`" in approved.show()["prompts"][-1]["text"].partition("in progress")[2]
    assert approved.openflows("approve", "T-1", "--json").states == ["merged"]
    assert "OTHER = 2" in (approved.repo.path / "weeks.py").read_text()


@pytest.mark.parametrize("how", ["--ff-only", "--squash"])
def test_a_change_that_a_person_merged_by_hand_is_not_merged_again(approved, how):
    approved.repo.git("merge", how, "openflows/T-1-weeks")
    tip = approved.repo.commit({}, "By hand")

    assert approved.openflows("approve", "T-1", "--json").states == ["merged"]
    assert approved.repo.git("rev-parse", "trunk") == tip


def test_the_default_branch_may_have_any_name_and_need_not_be_checked_out(world):
    world.repo.git("branch", "--move", "release/1.x")
    world.repo.git("switch", "--create", "my-work")
    world.repo.commit({"mine.py": ""}, "Mine")
    world.repo.write({"rates.py": "VAT = 'half done'\n"})
    world.play("weeks")

    assert world.run("weeks").states == ["merged"]

    assert world.repo.subjects("release/1.x") == ["weeks", "Start"]
    assert world.repo.git("status", "--short", "--branch") == "## my-work\n M rates.py"


def test_a_shallow_clone_works(world):
    world.repo.commit({"other.py": ""}, "Second")
    shallow = world.root / "shallow"
    world.repo.git("clone", "--quiet", "--depth=1", f"file://{world.repo.path}", shallow)
    world.repo.path = shallow
    world.play("weeks")

    assert world.run("weeks").states == ["merged"]
    assert world.repo.subjects() == ["weeks", "Second"]


def test_a_refactor_needs_no_red_proof(world):
    build = put({"rates.py": "VAT = 2 * 10\n"}) + "save Tidy\n" + Feature("x").hand_over
    world.play(
        "tidy", plan=propose(contract(["rates.py"], "test_vat", kind="refactor")), build=build
    )

    assert world.run("tidy").states == ["merged"]


def test_a_path_that_the_base_has_since_protected_goes_back_to_a_person(approved):
    approved.repo.commit({"openflows.toml": f"protected = ['weeks.py']\n{CONFIG}"}, "Protect")

    approved.openflows("approve", "T-1")
    result = approved.run()

    assert (result.status, result.ticket["state"]) == (3, "blocked")
    assert "weeks.py is protected" in result.ticket["reason"]
    assert approved.openflows("approve", "T-1", "--json").states == ["merged"]


def test_nothing_lands_on_a_tip_whose_tests_do_not_load(approved):
    approved.repo.commit({"tests/test_broken.py": "import nowhere\n"}, "Break")

    assert "Mend the base first" in approved.openflows("approve", "T-1", "--json").ticket["reason"]
    assert approved.openflows("cancel", "T-1", "--json").states == ["cancelled"]


def test_a_persons_commits_on_the_branch_are_kept_and_reviewed_afresh(approved):
    approved.repo.git("switch", "openflows/T-1-weeks")
    approved.repo.commit({"weeks.py": "def answer():\n    return 1  # better\n"})
    approved.repo.git("switch", "trunk")

    assert approved.openflows("approve", "T-1", "--json").states == ["review_ready"]
    assert approved.repo.subjects() == ["Start"]

    assert approved.run(merge=False).states == ["approved"]
    assert approved.openflows("approve", "T-1", "--json").states == ["merged"]
    assert "# better" in (approved.repo.path / "weeks.py").read_text()


def test_a_checked_out_ticket_branch_stops_a_revision_before_its_agent_starts(approved):
    approved.repo.git("switch", "openflows/T-1-weeks")
    approved.openflows("reject", "T-1", "--notes", "More.")

    assert "Switch to another branch" in approved.run().ticket["reason"]
    assert "revise" not in [prompt["step"] for prompt in approved.show()["prompts"]]


def test_commits_that_were_purged_from_the_base_do_not_come_back(approved):
    approved.repo.git("commit", "--amend", "--message", "Start, without the secret")

    assert "trunk was rewritten" in approved.openflows("approve", "T-1", "--json").ticket["reason"]


def test_a_base_that_one_command_names_is_not_the_next_ones(world):
    world.repo.git("branch", "release")
    world.repo.git("branch", "openflows")

    def submit(*more):
        return world.openflows("submit", "--repo=repo", "--task=x", "--json", *more).ticket

    assert submit("--base=release")["base"] == "release"
    assert submit().items() >= {"base": "trunk", "branch": "openflows-T-2-x"}.items()
    world.openflows("tenant", "add", "repo", "--base=release")
    assert submit()["base"] == "release"


def test_a_tenant_follows_its_repository_when_told_that_it_moved(approved):
    approved.repo.path = approved.repo.path.rename(approved.root / "moved")
    assert "If it has moved" in approved.openflows("approve", "T-1", "--json").ticket["reason"]

    approved.openflows("tenant", "add", "moved", "--name", "repo")

    assert approved.openflows("retry", "T-1", "--json").states == ["merged"]


@pytest.mark.parametrize(
    ("method", "is_built"), [("squash", True), ("rebase", True), ("squash", False)]
)
def test_a_restored_backup_does_not_merge_again_what_a_person_reverted(world, method, is_built):
    world.configure(merge={"method": method})
    world.play("weeks", **{} if is_built else {"plan": "h status set blocked --reason Wait"})
    world.run("weeks", merge=False)
    world.repo.commit({"other.py": ""}, "Meanwhile")
    shutil.copytree(world.home / "redis", world.root / "backup")
    world.play("weeks")

    def finish():
        world.openflows("retry", "T-1")
        world.run(merge=False)
        return world.openflows("approve", "T-1", "--json").ticket

    before = world.repo.git("rev-parse", "trunk")
    assert finish()["state"] == "merged"
    world.repo.git("revert", "--no-edit", f"{before}..trunk")
    reverted = world.repo.git("rev-parse", "trunk")
    shutil.rmtree(world.home / "redis")
    shutil.copytree(world.root / "backup", world.home / "redis")

    assert "trunk has since changed or reverted some of it" in finish()["reason"]
    assert world.repo.git("rev-parse", "trunk") == reverted


def test_another_stores_ticket_of_the_same_name_is_not_taken_for_this_one(approved):
    trailers = "Ticket: T-1\nTicket-filed: 2026-01-01T00:00:00.000+00:00"
    approved.repo.commit({"other.py": ""}, f"Theirs\n\n{trailers}")

    assert approved.openflows("approve", "T-1", "--json").states == ["merged"]
    assert approved.repo.subjects() == ["weeks", "Theirs", "Start"]


@pytest.mark.parametrize("is_mended", [False, True])
def test_a_reviews_excuse_is_shown_again_before_the_merge(world, is_mended):
    outage = world.hold("outage")
    test = f"import os, rates\ndef test_vat():\n    assert not os.path.exists('{outage}')\n"
    other = "def test_other():\n    assert 1 + 1 == 2\n"
    files = {"tests/test_rates.py": f"{test}    assert not os.path.exists('weeks.py')\n"}
    world.repo.commit(files | {"tests/test_sums.py": other})
    world.play("weeks", revise="h status set blocked --reason Caught")
    assert world.run("weeks", merge=False).states == ["approved"]
    if is_mended:
        outage.unlink()

    world.openflows("approve", "T-1")
    world.run(merge=False)

    ticket = world.show()
    excused = "Excused, as failing on trunk too: tests.test_rates::test_vat."
    assert ticket["state"] == ("blocked" if is_mended else "merged")
    assert ticket["reason"].endswith("Caught" if is_mended else excused)


def test_a_check_that_could_not_run_is_tried_again_once_it_is_mended(world):
    outage = world.hold("outage")
    config = (world.repo.path / "openflows.toml").read_text()
    world.repo.commit({"openflows.toml": config.replace("run = '", f"run = '[ -e {outage} ] || ")})
    plan = propose(contract(["rates.py"], "test_vat", kind="refactor"))
    build = "echo '# VAT.' >> rates.py; save Explain\nh pr opened\nh handoff write"
    world.play("explain", plan=plan, build=build)

    assert "cannot run on the base or on the head" in world.run("explain").ticket["reason"]
    outage.unlink()

    world.openflows("retry", "T-1")

    ticket = world.run(merge=False).ticket
    assert (ticket["state"], ticket["round"]) == ("merged", 1)


def test_an_agent_speaks_for_nobody_in_a_folder_either(world):
    weeks, forged = Feature("weeks"), "Signed-off-by: Ada <ada@example.com>"
    amend = f"git commit -q --amend --author='Ada <ada@example.com>' -m It -m Why. -m '{forged}'\n"
    hand_over = "h handoff write --title 'A newer @types/node'"
    plan = propose(weeks.contract.replace("It answers.", "It answers.\nApproved-by: ada"))
    world.play("weeks", plan=plan, build=weeks.red + weeks.code() + amend + hand_over)
    world.configure(merge={"method": "merge"})

    assert world.run("weeks").states == ["merged"]

    history = world.repo.git("log", "--format=%B%an %ae")
    assert history.startswith("A newer @types/node\n\nIt answers.\n\nWhy.\n\nTicket: T-1\n")
    assert "ada" not in history.lower()
