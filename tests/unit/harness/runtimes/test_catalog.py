"""What is found wrong with an agent before it starts."""

import pytest

from harness.errors import Fault
from harness.records.registry import Agent
from harness.runtimes.catalog import check_agent


def test_a_null_that_codex_cannot_be_given_is_named():
    agent = Agent(runtime="codex", mcp={"docs": {"command": "serve", "env": None}})
    with pytest.raises(Fault, match="null in `mcp`"):
        check_agent(agent, {"OPENAI_API_KEY": "dummy"})
