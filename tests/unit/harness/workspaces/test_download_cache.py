"""`setup` runs every time, and finds what the base's downloaded. A download is a random stamp."""

import pytest

from tests.bench import ReviewBench

PACKAGE, BUILD = "~/.npm/_cacache/package", "~/.cache/pip/wheels/build"
FETCH = "; ".join(
    f"[ -e {path} ] || {{ mkdir -p $(dirname {path}); od -An -N8 -tx8 /dev/urandom > {path}; }}"
    for path in (PACKAGE, BUILD)
)
CONFIG = f"""
setup = '{FETCH}; cp -r app ~/copy'
[[checks]]
name = 'look'
run = 'cat {PACKAGE} {BUILD} ~/copy/*'
"""
FILES = {"openflows.toml": CONFIG, "deps.lock": "one\n", "app/code": "old\n"}


@pytest.fixture
def sees(tmp_path):
    """The download, the build and the copies that a check finds on a tree with these files."""
    bench = ReviewBench(tmp_path, FILES, [])

    def look(files, epoch=""):
        change = bench.compare(files)
        [check], runner = change.config.checks, bench.runner(change, epoch)
        return runner.run(check, change.head_tree, change.base, "").output.split()

    return look


def test_the_bases_downloads_serve_every_tree_with_the_same_lock_files(sees):
    download, *_ = sees({})

    assert sees({"app/code": "new", "tests/test_b.py": ""})[0] == download
    assert sees({"deps.lock": "two"})[0] != download
    assert sees({}, epoch="fresh")[0] != download


def test_nothing_is_kept_from_a_change(sees):
    downloads = [sees({"app/code": "new"})[0] for _ in range(2)] + [sees({})[0]]

    assert len(set(downloads)) == 3


def test_nothing_that_setup_built_or_copied_is_kept(sees):
    _, build, _ = sees({})

    assert sees({})[1] != build
    assert sees({"app/code": "new"})[2:] == ["new"]
    assert sees({"app/more": "added"})[2:] == ["old", "added"]
