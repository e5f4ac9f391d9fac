"""What people do to a repository while tickets are open in it."""

import re
import shlex
import shutil

import pytest

from tests.in_process import in_process
from tests.repository import QUICK, Repository

BRANCH = "openflows/T-1-weeks"


@pytest.fixture(autouse=True)
def worker(world):
    with in_process(world) as made:
        yield made


@pytest.fixture
def approved(world):
    world.play("weeks")
    assert world.run("weeks", merge=False).states == ["approved"]
    return world


def approve(world):
    return world.openflows("approve", "T-1", "--json").ticket


def advice(text, program):
    return shlex.split(re.search(rf"`{program} ([^`]+)`", text)[1])


def tenants(world):
    listed = world.openflows("tenant", "list", "--json").json["tenants"]
    return [(tenant["name"], tenant["path"], tenant["base"]) for tenant in listed]


def test_a_base_that_was_renamed_twice_is_followed(approved):
    approved.repo.git("branch", "main")  # the likelier name, and not the same branch
    approved.repo.git("branch", "--move", "next")
    approved.repo.git("branch", "--move", "stable")

    assert approve(approved).items() >= {"state": "merged", "base": "stable"}.items()
    assert approved.repo.subjects("stable") == ["weeks", "Start"]
    assert approved.repo.subjects("main") == ["Start"]
    assert tenants(approved) == [("repo", str(approved.repo.path), "stable")]


def test_a_deleted_base_is_not_taken_for_another_branch_until_a_person_names_one(approved):
    approved.repo.git("switch", "--create", "main")
    approved.repo.git("branch", "--delete", "trunk")
    assert approved.run(merge=False).status == 3
    stopped = approve(approved)
    assert (stopped["state"], approved.repo.subjects("main")) == ("blocked", ["Start"])

    words = advice(stopped["reason"].replace("NEW_NAME", "main"), "openflows")
    assert approved.openflows(*words).status == 0

    assert approved.openflows("retry", "T-1", "--json").states == ["merged"]
    assert approved.repo.subjects("main") == ["weeks", "Start"]


@pytest.mark.parametrize("option", ["--repo=repo", "--tenant=repo"])
def test_new_tickets_go_to_the_renamed_base(world, option):
    world.repo.git("branch", "release")
    world.openflows("tenant", "add", "repo", "--base=release")
    world.repo.git("branch", "--move", "release", "stable")

    assert world.openflows("submit", option, "--task=x", "--json").ticket["base"] == "stable"


def test_a_moved_folder_is_known_by_its_tickets_and_a_clone_is_not(approved):
    approved.repo.git("clone", "--quiet", ".", clone := approved.root / "clone")
    approved.repo.path = moved = approved.repo.path.rename(approved.root / "moved")

    approved.openflows("run", "--repo", clone)
    assert approved.run(merge=False).states == ["approved"]

    assert tenants(approved) == [("clone", str(clone), "trunk"), ("repo", str(moved), "trunk")]
    assert approve(approved)["state"] == "merged"

    approved.repo.path = moved.rename(approved.root / "moved again")
    approved.run(merge=False)
    assert tenants(approved)[1:] == [("repo", str(approved.repo.path), "trunk")]


def test_a_tenant_whose_worktree_was_deleted_moves_to_the_repository_as_advised(world):
    main, linked = world.repo.path, world.root / "linked"
    world.repo.git("worktree", "add", "-b", "side", linked)
    world.openflows("tenant", "add", main)
    world.play("weeks")
    world.openflows("run", "--repo", linked, "--task=weeks")
    shutil.rmtree(linked)

    move = advice(approve(world)["reason"].replace("NEW_PATH", str(main)), "openflows")
    assert world.openflows(*advice(world.openflows(*move).err, "openflows")).status == 0
    assert world.openflows(*move).status == 0

    assert world.openflows("retry", "T-1", "--json").states == ["merged"]


def test_a_branch_that_is_rebased_as_advised_merges_and_no_workspace_sees_the_purged(world):
    world.repo.commit({"key.txt": "hunter2\n"}, "Configure")
    secret = world.repo.git("rev-parse", "HEAD:key.txt")
    world.play("weeks")
    assert world.run("weeks", merge=False).states == ["approved"]
    world.repo.git("rm", "key.txt")
    world.repo.git("commit", "--amend", "--allow-empty", "--message=Configure, without the key")
    stopped = approve(world)
    assert stopped["state"] == "blocked"

    look = f"git cat-file -e {secret} && echo 'it is there' || echo 'it is gone'\n"
    world.play("days", plan=look + "h status set blocked --reason Looked")
    world.run("days")
    assert "it is gone" in world.log("T-2").splitlines()

    world.repo.git(*advice(stopped["reason"], "git"))
    world.repo.git("switch", "trunk")
    world.openflows("retry", "T-1")

    assert world.run(merge=False).states == ["approved", "blocked"]
    assert approve(world)["state"] == "merged"
    assert world.repo.subjects() == ["weeks", "Configure, without the key", "Start"]
    assert secret not in world.repo.git("rev-list", "--objects", "trunk")


def test_a_commit_on_top_of_the_old_history_is_no_rebase(approved):
    approved.repo.git("switch", BRANCH)
    approved.repo.commit({"NOTES.md": ""})
    approved.repo.git("switch", "trunk")
    approved.repo.git("commit", "--amend", "--message=Reworded")

    assert "trunk was rewritten" in approve(approved)["reason"]


def test_a_squash_by_hand_is_recognised_after_later_edits_and_without_its_branch(approved):
    approved.repo.git("merge", "--squash", BRANCH)
    approved.repo.commit({}, "By hand")
    approved.repo.git("branch", "--delete", "--force", BRANCH)
    tip = approved.repo.commit({"weeks.py": "def answer():\n    return 2 - 1\n"}, "Edit")

    assert approve(approved)["state"] == "merged"
    assert approved.repo.git("rev-parse", "trunk") == tip


@pytest.mark.parametrize(
    ("runner", "says"),
    [
        ("import os\nos.kill(os.getpid(), 9)\n", "could not be tested afterwards"),
        ("", "could not be tested afterwards"),
        (QUICK["run_tests.py"], "now fails `tests`"),
    ],
    ids=["killed", "no report", "a failing test"],
)
def test_the_base_is_said_to_fail_only_if_a_check_showed_it(approved, runner, says):
    approved.repo.git("merge", "--squash", BRANCH)
    approved.repo.commit({"run_tests.py": runner, "rates.py": "VAT = 0\n"}, "By hand")

    merged = approve(approved)

    assert merged["state"] == "merged"
    assert f"trunk {says}, so the branch was kept." in merged["reason"]
    assert BRANCH in approved.repo.branches()


def test_a_ticket_merges_in_a_sha256_repository(world):
    shutil.rmtree(world.repo.path / ".git")
    world.repo.git("init", "--initial-branch=trunk", "--object-format=sha256")
    world.repo.commit({}, "Start")
    world.play("weeks")

    assert world.run("weeks").states == ["merged"]


def test_a_ticket_with_no_branch_yet_does_not_give_its_tenant_to_another_repository(world):
    world.openflows("submit", "--repo=repo", "--task=weeks")
    world.repo.path.rename(world.root / "unmounted")
    Repository(world.root / "other", {"README.md": "Another project.\n"})

    world.openflows("submit", "--repo=other", "--task=years")

    tickets = world.openflows("status", "--json").json["tickets"]
    assert sorted(ticket["tenant"] for ticket in tickets) == ["other", "repo"]
