"""The runtimes, by their names in the registry."""

from collections.abc import Mapping

from harness.errors import Fault
from harness.gateway.upstream import Upstream, no_credential
from harness.records.registry import Agent
from harness.runtimes.claude_code import ClaudeCode
from harness.runtimes.codex import Codex
from harness.runtimes.command import CommandRuntime
from harness.runtimes.protocol import AgentRuntime

RUNTIMES: Mapping[str, AgentRuntime] = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "command": CommandRuntime(),
}


def check_agent(agent: Agent, environ: Mapping[str, str]) -> None:
    """Raise a Fault that names every fix, if this agent could not start."""
    if agent.runtime == "none":
        return
    runtime, problems = RUNTIMES[agent.runtime], []
    for own in dict.fromkeys([agent.upstream, *(agent.at(step).upstream for step in agent.steps)]):
        if Upstream.find(runtime.api, environ, own) is None and runtime.needs_a_model:
            problems.append(no_credential(runtime.api, own))
    try:
        runtime.launch(agent)
    except Fault as fault:
        problems.append(str(fault))
    if problems:
        raise Fault(" ".join(problems))
