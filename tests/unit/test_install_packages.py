"""The script behind `make demo`, for a user who is not root and lacks Redis and bubblewrap."""

import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "deploy/install-packages.sh"


@pytest.fixture
def install(tmp_path):
    def with_programs(**more):
        programs = {"id": "echo 1000", "git": "", "python3": ""}
        for name, body in (programs | more).items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        return subprocess.run([SCRIPT], env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    return with_programs


def test_it_installs_only_what_is_missing_and_says_how_to_stop_the_service(install, tmp_path):
    done = install(**{"apt-get": "", "sudo": f'echo "$*" >> "{tmp_path}/asked"'})

    assert done.returncode == 0
    assert (tmp_path / "asked").read_text().endswith("-recommends redis-server bubblewrap\n")
    assert done.stdout.startswith("Installing with sudo apt-get: redis-server bubblewrap\n")
    assert done.stdout.endswith(": sudo systemctl disable --now redis-server\n")


def test_without_sudo_it_gives_the_command_for_root(install):
    done = install(**{"apt-get": ""})

    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.endswith("then try again: apt-get install redis-server bubblewrap\n")
