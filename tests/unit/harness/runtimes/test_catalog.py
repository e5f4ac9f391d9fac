"""What is found wrong with an agent before it starts."""

import pytest

from harness.base.errors import PlatformError
from harness.config.registry import AgentConfig
from harness.runtimes.catalog import check_agent


def test_a_null_that_codex_cannot_be_given_is_named():
    agent = AgentConfig(runtime="codex", mcp={"docs": {"command": "serve", "env": None}})
    with pytest.raises(PlatformError, match="null in `mcp`"):
        check_agent(agent, {"OPENAI_API_KEY": "dummy"})
