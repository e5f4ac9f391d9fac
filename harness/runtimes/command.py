"""The `command` runtime: any program that the operator names."""

from collections.abc import Sequence

from harness.gateway.anthropic import ANTHROPIC
from harness.records.registry import AgentConfig
from harness.runtimes.protocol import AgentLaunch, HookScript


class CommandRuntime:
    api = ANTHROPIC
    needs_a_model = False
    conversation = ""

    def build_launch(
        self, agent: AgentConfig, hooks: Sequence[HookScript] = (), *, again: bool = False
    ) -> AgentLaunch:
        return AgentLaunch(agent.command, {"OPENFLOWS_MODEL": agent.model})

    def format_line(self, line: str) -> str:
        return line
