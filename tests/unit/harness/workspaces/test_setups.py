"""When `setup` is skipped. Each run leaves a new random stamp, which shows which one served."""

import pytest

from tests.bench import ReviewBench

STAMP = "od -An -N8 -tx8 /dev/urandom > ~/stamp"
INSTALL = f"mkdir .venv && cp deps.lock .venv/installed && {STAMP}"
FILES = {"deps.lock": "one\n", "app/code": "old\n", "tests/test_a.py": "", "-odd name": ""}


@pytest.fixture
def sandbox(tmp_path):
    def with_setup(setup):
        check = "cat ~/stamp .venv/installed ~/copy/* 2>/dev/null"
        config = f"setup = '{setup}'\n[[checks]]\nname = 'look'\nrun = '{check}'\n"
        bench = ReviewBench(tmp_path, FILES | {"openflows.toml": config}, [])
        takes = iter(range(100))

        def sees(files, epoch=""):
            change = bench.compare(files)
            [check], runner = change.config.checks, bench.runner(change, epoch)
            result = runner.run(check, change.head_tree, change.base, "", take=next(takes))
            return result.output.split()

        return sees

    return with_setup


def test_the_bases_dependencies_serve_every_tree_with_the_same_lock_files(sandbox):
    sees = sandbox(INSTALL)
    base = sees({})

    assert base[1:] == ["one"]
    assert sees({"app/code": "new", "app/more": "", "tests/test_b.py": ""}) == base
    assert sees({"deps.lock": "two"})[1:] == ["two"]
    assert sees({}, epoch="fresh") != base


def test_nothing_is_kept_from_a_change(sandbox):
    sees = sandbox(INSTALL)

    stamps = [sees({"app/code": "new"})[0] for _ in range(2)] + [sees({})[0]]

    assert len(set(stamps)) == 3


def test_a_copy_of_the_project_never_stands_in_for_changed_code(sandbox):
    sees = sandbox(f"cp -r app ~/copy && {STAMP}")
    base = sees({})

    assert sees({"tests/test_a.py": "# More."}) == base
    assert sees({"app/code": "new"})[1:] == ["new"]
    assert sees({"app/more": "added"})[1:] == ["old", "added"]


@pytest.mark.parametrize("setup", ["echo more >> deps.lock", "git show HEAD:app/code > ~/x"])
def test_a_setup_that_edits_the_tree_or_reads_through_git_runs_each_time(sandbox, setup):
    sees = sandbox(f"{setup} && {STAMP}")
    assert sees({}) != sees({})
