"""The runtimes, by their names in the registry."""

from collections.abc import Mapping, Sequence

from harness.base.errors import PlatformError
from harness.config.registry import AgentConfig
from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.upstream import ModelUpstream, describe_missing_key
from harness.runtimes.claude_code import ClaudeCodeRuntime
from harness.runtimes.codex import CodexRuntime
from harness.runtimes.protocol import AgentLaunch, AgentRuntime, HookScript


class CommandRuntime:
    """The `command` runtime, which runs any program that the operator names."""

    api = ANTHROPIC
    needs_a_model = False
    takes_a_system_prompt = False
    conversation = ""

    def build_launch(
        self,
        agent: AgentConfig,
        hooks: Sequence[HookScript] = (),
        *,
        again: bool = False,
        system_prompt: str = "",
    ) -> AgentLaunch:
        return AgentLaunch(agent.command, {"OPENFLOWS_MODEL": agent.model})

    def format_line(self, line: str) -> str:
        return line


RUNTIMES: Mapping[str, AgentRuntime] = {
    "claude-code": ClaudeCodeRuntime(),
    "codex": CodexRuntime(),
    "command": CommandRuntime(),
}


def check_agent(agent: AgentConfig, environ: Mapping[str, str]) -> None:
    """Raise a PlatformError that names every fix, if this agent could not start."""
    if agent.runtime == "none":
        return
    runtime, problems = RUNTIMES[agent.runtime], []
    upstreams = [agent.upstream, *(agent.for_step(step).upstream for step in agent.steps)]
    for own in dict.fromkeys(upstreams):
        if ModelUpstream.find(runtime.api, environ, own) is None and runtime.needs_a_model:
            problems.append(describe_missing_key(runtime.api, own))
    try:
        runtime.build_launch(agent)
    except PlatformError as error:
        problems.append(str(error))
    if problems:
        raise PlatformError(" ".join(problems))
