"""Tests use real programs. One that is missing skips a user's test, and fails CI's."""

import os
import shutil

import pytest


def require(present, what):
    if present:
        return present
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def program(name):
    """The program's path."""
    return require(shutil.which(name), f"the program `{name}`")
