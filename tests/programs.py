"""Tests use real programs. One that is missing skips a user's test, and fails CI's."""

import os
import shutil

import pytest

# Debian's and Ubuntu's, where the name is not the program's own.
PACKAGES = {
    **dict.fromkeys(("docker", "dockerd"), "docker.io"),
    **dict.fromkeys(("ip", "ss"), "iproute2"),
    **dict.fromkeys(("nsenter", "setpriv", "unshare"), "util-linux"),
    **dict.fromkeys(("ssh", "ssh-keygen"), "openssh-client"),
    "bwrap": "bubblewrap",
    "cc": "gcc",
    "go": "golang-go",
    "javac": "default-jdk-headless",
    "mvn": "maven",
    "node": "nodejs",
    "systemd-analyze": "systemd",
}


def require(present, what):
    if present:
        return present
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def program(name):
    """The program's path."""
    fix = f"sudo apt-get install {PACKAGES.get(name, name)}"
    return require(shutil.which(name), f"the program `{name}`: run `{fix}`")
