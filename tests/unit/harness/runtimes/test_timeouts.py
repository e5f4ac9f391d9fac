"""The gateway, and not a CLI, is the first to give up on a silent provider."""

import importlib.util
import tomllib

from harness.config.registry import AgentConfig
from harness.gateway.model import MAX_SILENT_SECONDS
from harness.runtimes.catalog import RUNTIMES
from harness.runtimes.protocol import LaunchOptions
from tests.programs import require


def test_claude_code_outwaits_the_gateway():
    require(importlib.util.find_spec("claude_agent_sdk"), "the `claude` extra")
    given = (
        RUNTIMES["claude-code"]
        .build_launch(AgentConfig(runtime="claude-code"), LaunchOptions())
        .env
    )
    for name in ("API_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS"):
        assert int(given[name]) > MAX_SILENT_SECONDS * 1000


def test_codex_outwaits_the_gateway():
    require(importlib.util.find_spec("codex_cli_bin"), "the `codex` extra")
    files = RUNTIMES["codex"].build_launch(AgentConfig(runtime="codex"), LaunchOptions()).files
    provider = tomllib.loads(files["/etc/codex/config.toml"].decode())["model_providers"]["gateway"]
    assert provider["stream_idle_timeout_ms"] > MAX_SILENT_SECONDS * 1000
