"""A mirror keeps what work has lately used, and nothing else."""

import fcntl
import os
import time

import pytest

from harness.base.locks import locked
from harness.base.record import digest
from harness.git.lfs import LfsPointer, LfsStore
from harness.git.mirror import GitMirror
from harness.hosts.local import LocalCodeHost
from harness.workspaces.cache_cleanup import prune_caches
from harness.workspaces.download_cache import DOWNLOAD_CACHE, KEPT_ARCHIVES
from tests.repository import Repository

LONG_AGO = time.time() - 15 * 24 * 3600


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repo", {"a": "1"})


@pytest.fixture
def mirror(home, repository):
    made = GitMirror(home, str(repository.path))
    prune_caches(home)
    return made


def age(folder):
    for path in folder.rglob("*"):
        os.utime(path, (LONG_AGO, LONG_AGO))


def test_lfs_objects_go_once_nothing_uses_them(home, mirror):
    store, pointers = LfsStore(mirror), {text: LfsPointer(digest(text), 1) for text in (b"a", b"b")}
    for content, pointer in pointers.items():
        store.add(pointer, [content])
    (store.folder / "left-by-a-crash").mkdir()
    age(mirror.folder)
    assert store.has(pointers[b"a"])

    prune_caches(home)

    assert [path.name for path in store.folder.iterdir()] == [digest(b"a")]


def test_what_was_used_lately_stays_however_old_it_is(home, repository, mirror):
    tip = repository.git("rev-parse", "HEAD")
    abandoned = repository.commit({"b": "2"})
    mirror.fetch(tip, abandoned)
    resumed, forgotten = (mirror.commit(mirror.get_tree(tip), [tip], words) for words in "ab")
    age(mirror.folder)
    assert mirror.retain(resumed)

    prune_caches(home)

    assert list(map(mirror.has_commit, (tip, resumed, abandoned, forgotten))) == [
        True,
        True,
        False,
        False,
    ]


def test_an_unused_mirror_is_emptied_and_still_serves_whoever_has_it_open(home, repository, mirror):
    repository.git("tag", "v1")
    host = LocalCodeHost(home, str(repository.path))
    tip = host.fetch("trunk")
    age(mirror.folder)

    prune_caches(home)
    assert not mirror.has_commit(tip)

    host.fetch("trunk")
    assert (mirror.read(tip, "a"), mirror.list_tags()) == (b"1", {"refs/tags/v1": tip})


def test_packs_are_joined_as_bundles_come_in_but_not_under_a_copy(repository, mirror):
    mirror.fetch(tip := repository.git("rev-parse", "HEAD"))
    heads = [mirror.commit(mirror.get_tree(tip), [tip], str(n)) for n in range(51)]

    def packs_after(some):
        for head in some:
            mirror.unbundle(mirror.bundle(head, [tip]))
        return len(list(mirror.objects.glob("pack/*.pack")))

    with locked(mirror.objects, fcntl.LOCK_SH):
        assert packs_after(heads[:50]) == 50
    assert packs_after(heads[50:]) <= 2
    assert all(map(mirror.has_commit, heads))


def test_only_answers_about_hashes_are_remembered(repository, mirror):
    first = repository.git("rev-parse", "HEAD")
    second = repository.commit({"b": "2"})
    assert mirror.merge_base(first, second) is None
    mirror.fetch(first, second)
    assert mirror.merge_base(first, second) == first

    for commit in first, second:
        mirror.git("tag", "--force", "moving", commit)
        assert mirror.get_tree("moving") == mirror.get_tree(commit)


def test_a_lock_that_a_crash_left_does_not_stop_the_next_fetch(repository, mirror):
    tip = repository.git("rev-parse", "HEAD")
    (mirror.folder / "refs/tips").mkdir()
    (mirror.folder / f"refs/tips/{tip}.lock").touch()

    mirror.fetch(tip)

    assert mirror.has_commit(tip)


def test_downloads_that_are_old_or_too_many_are_dropped(home):
    def archive(repository, name, made):
        path = home.folder(DOWNLOAD_CACHE) / repository / f"{name}.tar"
        path.parent.mkdir(exist_ok=True)
        path.touch()
        os.utime(path, (made, made))
        return path

    archive("idle", "old", LONG_AGO)
    recent = [archive("busy", age, time.time() - age) for age in range(KEPT_ARCHIVES + 1)]

    prune_caches(home)

    assert sorted(home.folder(DOWNLOAD_CACHE).glob("*/*")) == recent[:-1]
