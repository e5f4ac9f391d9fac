"""How long Claude Code may run a command, and which settings it is refused."""

import importlib.util

import pytest

from harness.base.errors import PlatformError
from harness.config.registry import AgentConfig
from harness.config.repo_config import MAX_CHECK_SECONDS, Check
from harness.runner.prompt_variables import format_check_command
from harness.runtimes.catalog import check_agent
from harness.runtimes.limits import COMMAND_SECONDS, list_slow_commands
from harness.runtimes.set_timeout import choose_timeout_ms
from tests.programs import require

CHECKS = [
    Check(name="py", run="pytest -q --junitxml={report}", report="junit", timeout_seconds=2000),
    Check(name="js", run="npm test", cwd="web app"),
    Check(name="java", run="gradle test -Pto={report_dir}/x && echo (a+)", report="junit"),
    Check(name="script", run="set -e\n# build\nmake  all\n", cwd="c"),
]


def seconds_for(command, **given):
    slow = list_slow_commands(CHECKS)
    return choose_timeout_ms({"command": command, **given}, COMMAND_SECONDS, slow) / 1000


@pytest.mark.parametrize(
    "command",
    [
        "python3 -m http.server",
        "npm test -- --watch",
        "npm test:watch",
        "pytest -q --looponfail",
        "echo npm test; npm start",
        "grep openflows-harness README.md; npm start",
    ],
)
@pytest.mark.parametrize("given", [{}, {"timeout": 3_600_000}, {"timeout": 0}, {"timeout": "9"}])
def test_an_ordinary_command_ends_within_three_minutes_whatever_is_asked(command, given):
    assert seconds_for(command, **given) == COMMAND_SECONDS < 180


def test_the_model_may_ask_for_less():
    assert seconds_for("npm start", timeout=5000) == 5


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
def test_a_check_that_is_pasted_from_the_prompt_has_its_own_limit(check):
    assert seconds_for(format_check_command(check), timeout=5000) > check.timeout_seconds


@pytest.mark.parametrize(
    ("command", "seconds"),
    [
        ("pytest -q", 2000),
        ("cd /workspace/repo && CI=1 time pytest  -q --junitxml=r.xml 2>&1 | tail", 2000),
        ("pytest -q >log; npm test", 2900),
        ("git commit -qm Test && openflows-harness tests red", MAX_CHECK_SECONDS),
        ("echo ok | /opt/openflows/bin/openflows-harness review submit", MAX_CHECK_SECONDS),
        ("cat >a <<EOF\nb\nEOF\nopenflows-harness handoff write", MAX_CHECK_SECONDS),
    ],
)
def test_so_has_a_line_that_runs_checks_or_the_harness_among_other_things(command, seconds):
    assert seconds_for(command) == COMMAND_SECONDS + seconds


def test_an_effort_that_claude_code_would_ignore_is_refused_for_any_step():
    require(importlib.util.find_spec("claude_agent_sdk"), "the `claude` extra")
    agent = AgentConfig(runtime="claude-code", steps={"plan": {"effort": "minimal"}})
    with pytest.raises(PlatformError, match="no `effort` minimal"):
        check_agent(agent, {"ANTHROPIC_API_KEY": "dummy"})
