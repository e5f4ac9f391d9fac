"""A new test lands in the right tier, and a fast one cannot start what would make it slow."""

import subprocess
import sys
from pathlib import Path

SAMPLE = """
import contextlib, subprocess
import pytest

@pytest.fixture
def make_world(): pass

@pytest.fixture
def world(make_world): pass

@pytest.fixture
def server(): subprocess.run(["./redis-server"])

def test_rule(): subprocess.run(["true"])

def test_wiring(world): subprocess.run(["./bwrap"])

@pytest.mark.integration
def test_marked(server): pass

@pytest.mark.parametrize("host", ["gitea"])
def test_hosted(world, host): pass

def test_unmarked(server): pass

def test_swallowed():
    with contextlib.suppress(Exception):
        subprocess.run(["./bwrap"])
"""


def test_tiers_follow_from_fixtures_and_a_fast_test_that_starts_a_server_fails(tmp_path):
    (tmp_path / "test_sample.py").write_text(SAMPLE)
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers =\n fast\n integration\n live\n")
    for name in "redis-server", "bwrap":
        (tmp_path / name).symlink_to("/bin/true")
    env = {"PYTHONPATH": str(Path(__file__).parents[2]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(tier):
        argv = [sys.executable, "-m", "pytest", "-p", "tests.tiers", "-v", "-m", tier]
        out = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
        lines = [line.split() for line in out.splitlines() if line.startswith("test_sample.py::")]
        return {words[0].partition("::test_")[2]: words[1] for words in lines}, out

    fast, said = run("fast")
    assert fast == {"rule": "PASSED", "unmarked": "ERROR", "swallowed": "FAILED"}
    assert "may not start `redis-server`" in said
    assert run("integration")[0] == {"wiring": "PASSED", "marked": "PASSED"}
    assert run("live")[0] == {"hosted[gitea]": "PASSED"}
