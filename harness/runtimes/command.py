"""The `command` runtime: any program that the operator names."""

from collections.abc import Sequence

from harness.gateway.anthropic import ANTHROPIC
from harness.records.registry import Agent
from harness.runtimes.protocol import HookScript, Launch


class CommandRuntime:
    api = ANTHROPIC
    needs_a_model = False
    conversation = ""

    def launch(
        self, agent: Agent, hooks: Sequence[HookScript] = (), *, again: bool = False
    ) -> Launch:
        return Launch(agent.command, {"OPENFLOWS_MODEL": agent.model})

    def narrate(self, line: str) -> str:
        return line
