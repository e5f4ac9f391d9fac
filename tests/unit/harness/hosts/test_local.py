"""A local repository is someone's working copy."""

import os
import re
import shutil
import subprocess

import pytest

from harness.base.errors import InputError, NeedsOperatorError
from harness.git.command import Git
from harness.git.mirror import TreeEntry
from harness.hosts.local import LocalCodeHost
from harness.hosts.local_repo import find_default_branch, find_repo_root
from harness.workspaces.cache_cleanup import prune_caches
from tests.programs import require
from tests.repository import Repository


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo", {"a": "a", "b": "b", ".gitignore": "local\n"})


@pytest.fixture
def host(home, repo):
    return LocalCodeHost(home, str(repo.path))


def change(host, path="a"):
    tip = host.fetch("trunk")
    blob = host.mirror.git("hash-object", "-w", "--stdin", stdin=b"theirs")
    tree = host.mirror.edit_tree(host.mirror.get_tree(tip), {path: TreeEntry("100644", blob)})
    return tip, host.mirror.commit(tree, [tip], "Theirs")


def test_landing_keeps_edits_staged_work_and_new_files_elsewhere(repo, host):
    repo.write({"b": "staged"})
    repo.git("add", "b")
    repo.write({"b": "edited", "new": "new"})
    before = repo.git("status", "--porcelain")

    assert host.advance_base("trunk", *change(host))

    assert repo.git("status", "--porcelain") == before
    assert [(repo.path / name).read_text() for name in "ab"] == ["theirs", "edited"]
    assert repo.git("show", ":b") == "staged"


@pytest.mark.parametrize("path", ["a", "untracked", "local"])
def test_landing_overwrites_no_edited_untracked_or_ignored_file(repo, host, path):
    repo.git("config", "merge.autoStash", "true")
    repo.write({path: "mine"})

    with pytest.raises(NeedsOperatorError, match="Commit or stash"):
        host.advance_base("trunk", *change(host, path))

    assert (repo.path / path).read_text() == "mine"
    assert (repo.subjects(), repo.git("stash", "list")) == (["Start"], "")


def test_landing_does_not_bring_back_a_file_that_was_moved_away(repo, host):
    (repo.path / "a").rename(repo.path / "c")

    with pytest.raises(NeedsOperatorError, match="deleted here: a"):
        host.advance_base("trunk", *change(host))


def test_a_partial_clone_is_named_as_the_cause(repo, home, tmp_path):
    repo.commit({"a": "second"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", f"file://{repo.path}", tmp_path / "partial")
    repo.path.rename(tmp_path / "offline")

    with pytest.raises(InputError, match="partial clone"):
        LocalCodeHost(home, str(tmp_path / "partial")).fetch("trunk")


def test_landing_updates_a_linked_worktree(repo, host, tmp_path):
    repo.git("switch", "--create", "other")
    repo.git("worktree", "add", tmp_path / "linked", "trunk")

    assert host.advance_base("trunk", *change(host))
    assert ((tmp_path / "linked/a").read_text(), (repo.path / "a").read_text()) == ("theirs", "a")


def test_a_branch_that_is_being_rebased_is_left_alone(repo, host):
    repo.commit({"b": "second"}, "Second")
    with pytest.raises(AssertionError):
        repo.git("rebase", "--exec", "false", "HEAD~")

    with pytest.raises(NeedsOperatorError, match="will not move trunk"):
        host.advance_base("trunk", *change(host))


def test_landing_is_refused_once_the_tip_has_moved(repo, host):
    tip, commit = change(host)
    repo.commit({"b": "later"}, "Later")

    assert not host.advance_base("trunk", tip, commit)
    assert repo.subjects() == ["Later", "Start"]


def test_the_repositorys_hooks_do_not_run(repo, host, tmp_path):
    for name in ("post-merge", "reference-transaction"):
        hook = repo.path / ".git/hooks" / name
        hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
        hook.chmod(0o755)

    assert host.advance_base("trunk", *change(host))
    assert not (tmp_path / "ran").exists()


def test_the_mirror_takes_nothing_from_other_branches(repo, host):
    repo.git("switch", "--create", "private")
    private = repo.commit({"secret": "secret"})

    host.fetch("trunk")

    assert not host.mirror.has_commit(private)


def test_a_folder_inside_a_repository_and_a_file_url_both_name_it(repo):
    (repo.path / "sub dir").mkdir()
    assert (
        find_repo_root(str(repo.path / "sub dir"))
        == find_repo_root(f"file://{repo.path}/sub%20dir")
        == repo.path
    )


@pytest.mark.parametrize("name", ["main", "master", "production", "release/1.x"])
def test_the_default_branch_is_found_from_another_branch_a_clone_and_a_bare_copy(tmp_path, name):
    repo = Repository(tmp_path / "repo", {"a": "a"}, branch=name)
    for options in ["--quiet"], ["--bare"]:
        copy = tmp_path / options[0]
        subprocess.run(["git", "clone", *options, "--", repo.path, copy], capture_output=True)
        assert find_default_branch(copy) == name
    repo.git("switch", "--create", "a-feature")

    assert find_default_branch(repo.path) == name


def follow_advice(error):
    [command] = re.findall(r"`(git [^`]+)`", str(error.value))
    subprocess.run(command, shell=True, check=True, env={"PATH": os.environ["PATH"]})


def files_of(repo):
    found = (p for p in repo.path.rglob("*") if ".git" not in p.parts)
    return {path: path.is_file() and path.read_bytes() for path in found}


@pytest.fixture
def linked(repo, tmp_path):
    repo.git("switch", "--create", "other")
    repo.git("worktree", "add", tmp_path / "linked", "trunk")
    return tmp_path / "linked"


def test_a_deleted_worktree_does_not_hold_its_branch(repo, host, linked):
    shutil.rmtree(linked)

    host.check_writable("trunk")
    assert host.advance_base("trunk", *change(host))
    assert repo.subjects() == ["Theirs", "Start"]


def test_a_worktree_that_was_only_moved_still_matches_its_files(host, linked):
    moved = Repository.at(linked.rename(linked.with_name("moved")))

    assert host.advance_base("trunk", *change(host))
    assert (moved.git("status", "--porcelain"), moved.subjects("HEAD")) == ("", ["Start"])


def test_a_missing_worktree_that_is_locked_is_for_its_owner_to_give_up(repo, host, linked):
    repo.git("worktree", "lock", linked)
    shutil.rmtree(linked)
    with pytest.raises(NeedsOperatorError, match="no longer at") as error:
        host.advance_base("trunk", *change(host))

    follow_advice(error)

    assert host.advance_base("trunk", *change(host))


def test_the_worktree_of_a_moved_repository_can_be_repaired(repo, home, linked):
    host = LocalCodeHost(home, str(repo.path.rename(repo.path.with_name("my repo"))))
    with pytest.raises(NeedsOperatorError, match="lost its link") as error:
        host.advance_base("trunk", *change(host))

    follow_advice(error)

    assert host.advance_base("trunk", *change(host))
    assert (linked / "a").read_text() == "theirs"


def several_changes(host, last):
    tip, mirror = host.fetch("trunk"), host.mirror
    files = {"a": b"theirs", "folder/new": b"new", "z": last}
    tree = mirror.edit_tree(mirror.with_files(mirror.get_tree(tip), files), {"b": None})
    return tip, mirror.commit(tree, [tip], "Theirs")


@pytest.mark.parametrize("is_compressible", [True, False])
def test_a_full_disk_leaves_the_checkout_as_it_was(home, tmp_path, is_compressible):
    require(os.geteuid() == 0, "root, to mount a small disk")
    size = 3 << 20
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", disk], check=True)
    try:
        repo = Repository(disk / "repo", {"a": "a", "b": "b", "mine": "", "z": "precious"})
        repo.write({"mine": "edited"})
        host, before = LocalCodeHost(home, str(repo.path)), files_of(repo)
        landing = several_changes(host, b"z" * size if is_compressible else os.urandom(size))

        with pytest.raises(
            NeedsOperatorError, match=r"(as it was|No branch or file).*Free some space"
        ):
            host.advance_base("trunk", *landing)

        assert (files_of(repo), repo.git("status", "--porcelain")) == (before, "M mine")
        assert shutil.disk_usage(disk).free > 1 << 20
        subprocess.run(["mount", "-o", "remount,size=20m", disk], check=True)
        assert host.advance_base("trunk", *landing)
    finally:
        subprocess.run(["umount", disk], check=True)


def test_a_branch_that_cannot_move_takes_the_files_back_with_it(repo, host):
    repo.write({".gitignore": "edited"})
    before, landing = files_of(repo), several_changes(host, b"z")
    (repo.path / ".git/refs/heads/trunk.lock").touch()

    with pytest.raises(NeedsOperatorError, match="as it was"):
        host.advance_base("trunk", *landing)

    assert (files_of(repo), repo.git("status", "--porcelain")) == (before, "M .gitignore")


def test_an_edit_that_is_saved_just_as_the_merge_begins_is_kept(repo, host, monkeypatch):
    landing, attempt = change(host), Git.run_unchecked

    def save_first(git, command, *words, **options):
        if command == "merge":
            repo.write({"a": "mine"})
        return attempt(git, command, *words, **options)

    monkeypatch.setattr(Git, "run_unchecked", save_first)
    with pytest.raises(NeedsOperatorError, match="Commit or stash"):
        host.advance_base("trunk", *landing)

    assert (repo.path / "a").read_text() == "mine"


def test_files_that_cannot_be_put_back_are_named_with_the_way_to_restore_them(repo, host):
    repo.commit({"z": "precious", ".gitattributes": "z filter=broken\n"})
    for key, value in ("clean", "cat"), ("smudge", "false"), ("required", "true"):
        repo.git("config", f"filter.broken.{key}", value)
    before, landing = files_of(repo), several_changes(host, b"z")
    with pytest.raises(NeedsOperatorError, match=r"these files differ from it: .*z\.") as error:
        host.advance_base("trunk", *landing)

    repo.git("config", "filter.broken.smudge", "cat")
    follow_advice(error)

    assert files_of(repo) == before
    assert host.advance_base("trunk", *landing)


@pytest.mark.parametrize(("how", "commits"), [("--deepen=1", "2"), ("--unshallow", "3")])
def test_a_shallow_clone_that_gains_history_is_followed(repo, home, tmp_path, how, commits):
    repo.commit({"a": "second"})
    repo.commit({"a": "third"})
    repo.git("clone", "--depth=1", f"file://{repo.path}", path := str(tmp_path / "shallow"))
    (first := LocalCodeHost(home, path)).fetch("trunk")
    assert LocalCodeHost(home, path).mirror.folder == first.mirror.folder

    Repository.at(path).git("fetch", how)

    tip = (host := LocalCodeHost(home, path)).fetch("trunk")
    assert host.mirror.git("rev-list", "--count", tip) == commits


@pytest.mark.parametrize("revision", ["HEAD", "feature"])
def test_a_reviewed_commit_that_was_amended_away_is_purged(repo, host, home, revision):
    repo.git("switch", "--create", "feature")
    leaky = repo.commit({"secret": "secret"})
    host.fetch_revisions("trunk", revision)
    repo.git("commit", "--amend", "--message=Without it")

    assert not LocalCodeHost(home, str(repo.path)).mirror.has_commit(leaky)


def test_a_branch_that_was_merged_and_deleted_purges_nothing(repo, host, home):
    repo.git("switch", "--create", "feature")
    merged = repo.commit({"c": "c"})
    host.fetch_revisions("trunk", "feature")
    repo.git("branch", "--move", "--force", "trunk")

    assert LocalCodeHost(home, str(repo.path)).mirror.has_commit(merged)


def test_a_replaced_mirror_is_deleted_once_nobody_has_it_open(repo, home):
    (running := LocalCodeHost(home, str(repo.path))).fetch("trunk")
    old = running.mirror.folder
    repo.git("commit", "--amend", "--message=Reworded")
    new = LocalCodeHost(home, str(repo.path)).mirror.folder
    prune_caches(home)
    assert old.exists()

    del running
    prune_caches(home)

    assert list(old.parent.iterdir()) == [new]


def test_a_bare_repository_is_taken_under_any_setting_unless_it_is_checked_in(repo, monkeypatch):
    (repo.path / ".gitconfig").write_text("[safe]\nbareRepository = explicit\n")
    monkeypatch.setenv("HOME", str(repo.path))
    repo.git("clone", "--bare", ".", "inner")
    assert find_repo_root(str(repo.path / "inner")) == repo.path / "inner"

    repo.commit({})

    with pytest.raises(InputError, match="among the files of another"):
        find_repo_root(str(repo.path / "inner"))


def test_a_repository_of_another_user_needs_only_the_users_own_trust(repo, host, monkeypatch):
    require(os.geteuid() == 0, "root, to give a folder away")
    (repo.path / ".gitconfig").write_text(f"[safe]\ndirectory = {repo.path}\n")
    tip = repo.git("rev-parse", "HEAD")
    subprocess.run(["chown", "-R", "nobody", repo.path], check=True)
    monkeypatch.setenv("HOME", str(repo.path))

    assert host.mirror.has_commit(host.fetch("trunk"))
    assert host.get_tip("trunk") == tip
