"""Who writes the cache of builds, who reads it, and for how long.

A shell script stands in for the compiler. It prints what it finds in Go's cache, and adds to it.
"""

import os
import time
from dataclasses import replace

import pytest

from harness.config.repo_config import Check, RepoConfig
from harness.git.mirror import GitIdentity
from harness.workspaces import archives
from harness.workspaces.build_cache import BUILD_CACHE, KEPT_BUILDS, BuildCache
from harness.workspaces.cache_cleanup import prune_caches
from tests.bench import ReviewBench

COMPILE = "d=~/.cache/go-build; mkdir -p $d; ls $d | grep -v testexpire; touch $d/$(cat name)"
CHECK = Check(name="build", run=COMPILE)
CONFIG = RepoConfig(checks=(CHECK,))
DAY = 24 * 3600


class Project:
    def __init__(self, folder):
        toml = f"[[checks]]\nname = 'build'\nrun = '{COMPILE}'\n"
        self.bench = ReviewBench(folder, {"go.mod": "", "name": "base", "openflows.toml": toml}, [])
        trees = self.bench.compare({"name": "head"})
        self.base, self.mirror, self.runner = trees.base, trees.mirror, self.bench.runner(trees)
        self.cache = self.bench.settings.folder(BUILD_CACHE)

    def commit(self, name, *parents):
        tree = self.mirror.with_files(self.mirror.get_tree(self.base), {"name": name.encode()})
        return self.mirror.commit(tree, parents or [self.base], name)

    def run(self, commit, base=None, check=CHECK, config=CONFIG, **clones):
        """Return what a check finds in the cache. Without `base`, the commit is the base."""
        runner = replace(self.runner, config=config, clones=replace(self.runner.clones, **clones))
        result = runner.run(check, self.mirror.get_tree(commit), base or commit, "a tree")
        assert result.status == 0
        return result.output.split()

    def age(self, seconds):
        for path in self.cache.glob("*/*"):
            os.utime(path, (time.time() - seconds,) * 2)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_change_reads_what_the_base_built_and_writes_nothing(project):
    head = project.commit("head")

    assert project.run(head, project.base) == []
    assert project.run(project.base) == []
    assert project.run(head, project.base) == ["base"]
    assert project.run(project.commit("other"), project.base) == ["base"]


def test_a_command_that_is_no_declared_check_reads_and_does_not_write(project):
    probe = Check(name="probe", run=f"{COMPILE}; touch $d/poison")
    for check in probe, probe.replace(name=CHECK.name):
        project.run(project.base, check=check)

    assert project.run(project.base) == []
    assert project.run(project.base, check=probe) == ["base"]


def test_a_workspace_for_overlaid_files_reads_and_does_not_write(project):
    def run_overlaid():
        with project.runner.prepare(project.mirror.get_tree(project.base), project.base) as place:
            return place.run(CHECK, "a mutant", files={"name": b"mutant"}).output.split()

    assert run_overlaid() == []
    assert project.run(project.base) == []
    assert run_overlaid() == ["base"]


def test_a_branch_that_was_a_base_serves_no_other_even_once_merged(project):
    project.run(branch := project.commit("poison"))
    merged = project.commit("merged", project.base, branch)

    assert project.run(project.commit("head"), project.base) == []
    assert project.run(project.commit("head", merged), merged) == []


def test_the_rules_of_another_branch_write_nothing_that_these_rules_read(project):
    project.run(project.base, config=CONFIG.replace(setup="echo poison > name"))

    assert project.run(project.commit("head"), project.base) == []


def test_a_build_does_not_outlast_a_change_to_a_file_that_setup_names(project):
    config = CONFIG.replace(setup="test -f ./name")
    project.run(project.base, config=config)

    assert project.run(project.base, config=config) == ["base"]
    assert project.run(project.commit("head"), project.base, config=config) == []


def test_a_base_that_has_moved_on_builds_from_nothing_once_a_day(project):
    project.run(project.base)
    later = project.commit("later")
    assert project.run(later) == ["base"]
    assert len(list(project.cache.glob("*/*"))) == 1

    project.age(2 * DAY)
    assert project.run(project.base) == ["base"]
    assert project.run(later) == []
    assert project.run(project.commit("head", later), later) == ["later"]


def test_a_fresh_review_sees_no_earlier_build(project):
    project.run(project.base)

    assert project.run(project.commit("head"), project.base, epoch="fresh") == []


def test_a_build_is_not_used_after_a_week_and_is_then_deleted(project):
    project.run(project.base)
    project.age(8 * DAY)

    assert project.run(project.commit("head"), project.base) == []
    prune_caches(project.bench.settings)
    assert not list(project.cache.glob("*/*"))


def test_only_the_newest_builds_stay(project):
    (project.cache / "repository").mkdir()
    for number in range(KEPT_BUILDS + 2):
        (project.cache / f"repository/{number}.tar").touch()

    prune_caches(project.bench.settings)
    assert len(list(project.cache.glob("*/*"))) == KEPT_BUILDS


def test_a_build_that_would_crowd_a_workspace_is_not_kept(project):
    large = CHECK.replace(run=f"{COMPILE}; truncate -s 5M $d/large")
    policy = project.bench.policy.replace(disk_mb=16)
    project.run(project.base, check=large, config=RepoConfig(checks=(large,)), policy=policy)

    assert [path.suffix for path in project.cache.glob("*/*")] == [".none"]


def test_nothing_is_kept_on_a_nearly_full_disk(project, monkeypatch):
    monkeypatch.setattr(archives, "free_bytes", lambda folder: archives.MIN_FREE_BYTES)
    project.run(project.base)

    assert not list(project.cache.glob("*/*.tar"))


def test_two_workers_that_build_at_once_leave_one_archive(project):
    clones, base = project.runner.clones, project.base
    with clones.open(base, "trunk", GitIdentity.for_role("nexus")) as clone:
        slower = BuildCache(clones, clone, CONFIG, project.mirror.get_tree(base), base)
        with slower.around_run(CHECK, is_whole=True):
            clone.run_script("mkdir -p ~/.cache/go-build/slower", stdout=print)
            project.run(base)

    assert len(list(project.cache.glob("*/*"))) == 1
    assert project.run(project.commit("head"), base) == ["base"]
