"""A check or a `setup` that goes over `workspace.disk_mb` has failed."""

from dataclasses import replace

import pytest

from harness.base.errors import NeedsOperatorError
from harness.workspaces.download_cache import DOWNLOAD_CACHE
from tests.bench import ReviewBench

CONFIG = """
setup = 'sh setup.sh'
[[checks]]
name = 'build'
run = 'sh build.sh'
"""
FILL = "fallocate -l 20M big"


def run_check(tmp_path, base, change):
    files = {"openflows.toml": CONFIG, "setup.sh": "", "build.sh": "", **base}
    bench = ReviewBench(tmp_path, files, [])
    compared = bench.compare(change)
    [check], runner = compared.config.checks, bench.runner(compared, "")
    runner.clones = replace(runner.clones, policy=runner.clones.policy.replace(disk_mb=16))
    return runner.run(check, compared.head_tree, compared.base, "")


@pytest.mark.parametrize("script", ["build.sh", "setup.sh"])
def test_a_change_that_goes_over_fails_its_check(tmp_path, script):
    result = run_check(tmp_path, {}, {script: FILL})

    assert not result.is_green
    assert "raise `workspace.disk_mb`" in result.output


def test_if_the_bases_setup_goes_over_a_person_is_needed(tmp_path):
    with pytest.raises(NeedsOperatorError, match=r"On the base branch.*raise `workspace\.disk_mb`"):
        run_check(tmp_path, {"setup.sh": FILL}, {})


@pytest.mark.parametrize(("megabytes", "archives"), [(1, 1), (20, 0)])
def test_no_archive_of_downloads_is_larger_than_the_limit(tmp_path, megabytes, archives):
    sparse = f"mkdir -p ~/.npm/_cacache; truncate -s {megabytes}M ~/.npm/_cacache/package"

    assert run_check(tmp_path, {"setup.sh": sparse}, {}).is_green
    assert len(list(tmp_path.glob(f"**/{DOWNLOAD_CACHE}/*/*"))) == archives
