"""Sort every test into a tier by what it asks for, and hold the fast tier to its promise."""

import os
import sys
from functools import cache
from pathlib import Path

import pytest

# Names of fixtures, or of a test's cases.
LIVE = {"gitea", "docker", "docker_daemon", "coder", "unleash", "browser"}
INTEGRATION = {"make_world", "popen", "sandbox", "redis_store"}
SANDBOX_HELPERS = {"ReviewBench", "Workbench"}  # a test's module has one, or a subclass

SLOW_PROGRAMS = {"redis-server", "valkey-server", "bwrap", "dockerd", "openflows"}
_LIVE_FOLDER = Path(__file__).with_name("live")
_refused = None  # a list, while a fast test runs


def tier_of(item):
    cases = item.callspec.params.values() if hasattr(item, "callspec") else ()
    needs = {*item.fixturenames, *(case for case in cases if isinstance(case, str))}
    if item.get_closest_marker("live") or needs & LIVE or item.path.is_relative_to(_LIVE_FOLDER):
        return "live"
    if item.get_closest_marker("integration") or needs & INTEGRATION:
        return "integration"
    return "integration" if _has_a_sandbox_helper(item.module) else "fast"


@cache
def _has_a_sandbox_helper(module):
    classes = [value for value in vars(module).values() if isinstance(value, type)]
    return any(base.__name__ in SANDBOX_HELPERS for each in classes for base in each.__mro__)


def pytest_configure():
    sys.addaudithook(_refuse_slow_programs)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(tier_of(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    return (yield from _guarded(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    return (yield from _guarded(item))


def _guarded(item):
    """The test fails even if it, or a thread of its own, swallowed the refusal."""
    global _refused
    refused = _refused = [] if item.get_closest_marker("fast") else None
    try:
        return (yield)
    finally:
        _refused = None
        if refused:
            pytest.fail(
                f"A fast test may not start `{refused[0]}`. Test the rule without it, or mark the "
                "test with `@pytest.mark.integration`."
            )


def _refuse_slow_programs(event, arguments):
    if event == "subprocess.Popen" and _refused is not None:
        name = Path(os.fsdecode(arguments[0])).name
        if name in SLOW_PROGRAMS:
            _refused.append(name)
            raise RuntimeError(f"{name} is not for the fast tier")
