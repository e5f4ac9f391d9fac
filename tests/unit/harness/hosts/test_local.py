"""A local repository is someone's working copy."""

import subprocess

import pytest

from harness.errors import BadInput, Obstacle
from harness.hosts.local import LocalHost
from harness.hosts.locate import default_branch, locate
from harness.workspaces.mirror import Entry
from tests.repository import Repository


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo", {"a": "a", "b": "b", ".gitignore": "local\n"})


@pytest.fixture
def host(home, repo):
    return LocalHost(home, str(repo.path))


def change(host, path="a"):
    tip = host.fetch("trunk")
    blob = host.mirror.git("hash-object", "-w", "--stdin", stdin=b"theirs")
    tree = host.mirror.compose(host.mirror.tree_of(tip), {path: Entry("100644", blob)})
    return tip, host.mirror.commit(tree, [tip], "Theirs")


def test_landing_keeps_edits_staged_work_and_new_files_elsewhere(repo, host):
    repo.write({"b": "staged"})
    repo.git("add", "b")
    repo.write({"b": "edited", "new": "new"})
    before = repo.git("status", "--porcelain")

    assert host.land("trunk", *change(host))

    assert repo.git("status", "--porcelain") == before
    assert [(repo.path / name).read_text() for name in "ab"] == ["theirs", "edited"]
    assert repo.git("show", ":b") == "staged"


@pytest.mark.parametrize("path", ["a", "untracked", "local"])
def test_landing_overwrites_no_edited_untracked_or_ignored_file(repo, host, path):
    repo.git("config", "merge.autoStash", "true")
    repo.write({path: "mine"})

    with pytest.raises(Obstacle, match="Commit or stash"):
        host.land("trunk", *change(host, path))

    assert (repo.path / path).read_text() == "mine"
    assert (repo.subjects(), repo.git("stash", "list")) == (["Start"], "")


def test_landing_does_not_bring_back_a_file_that_was_moved_away(repo, host):
    (repo.path / "a").rename(repo.path / "c")

    with pytest.raises(Obstacle, match="deleted here: a"):
        host.land("trunk", *change(host))


def test_a_partial_clone_is_named_as_the_cause(repo, home, tmp_path):
    repo.commit({"a": "second"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", f"file://{repo.path}", tmp_path / "partial")
    repo.path.rename(tmp_path / "offline")

    with pytest.raises(BadInput, match="partial clone"):
        LocalHost(home, str(tmp_path / "partial")).fetch("trunk")


def test_landing_updates_a_linked_worktree(repo, host, tmp_path):
    repo.git("switch", "--create", "other")
    repo.git("worktree", "add", tmp_path / "linked", "trunk")

    assert host.land("trunk", *change(host))
    assert ((tmp_path / "linked/a").read_text(), (repo.path / "a").read_text()) == ("theirs", "a")


def test_a_branch_that_is_being_rebased_is_left_alone(repo, host):
    repo.commit({"b": "second"}, "Second")
    with pytest.raises(AssertionError):
        repo.git("rebase", "--exec", "false", "HEAD~")

    with pytest.raises(Obstacle, match="will not move trunk"):
        host.land("trunk", *change(host))


def test_landing_is_refused_once_the_tip_has_moved(repo, host):
    tip, commit = change(host)
    repo.commit({"b": "later"}, "Later")

    assert not host.land("trunk", tip, commit)
    assert repo.subjects() == ["Later", "Start"]


def test_the_repositorys_hooks_do_not_run(repo, host, tmp_path):
    for name in ("post-merge", "reference-transaction"):
        hook = repo.path / ".git/hooks" / name
        hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
        hook.chmod(0o755)

    assert host.land("trunk", *change(host))
    assert not (tmp_path / "ran").exists()


def test_the_mirror_takes_nothing_from_other_branches(repo, host):
    repo.git("switch", "--create", "private")
    private = repo.commit({"secret": "secret"})

    host.fetch("trunk")

    assert not host.mirror.has(private)


def test_a_folder_inside_a_repository_and_a_file_url_both_name_it(repo):
    (repo.path / "sub dir").mkdir()
    assert (
        locate(str(repo.path / "sub dir")) == locate(f"file://{repo.path}/sub%20dir") == repo.path
    )


@pytest.mark.parametrize("name", ["main", "master", "production", "release/1.x"])
def test_the_default_branch_is_found_from_another_branch_a_clone_and_a_bare_copy(tmp_path, name):
    repo = Repository(tmp_path / "repo", {"a": "a"}, branch=name)
    for options in ["--quiet"], ["--bare"]:
        copy = tmp_path / options[0]
        subprocess.run(["git", "clone", *options, "--", repo.path, copy], capture_output=True)
        assert default_branch(copy) == name
    repo.git("switch", "--create", "a-feature")

    assert default_branch(repo.path) == name
