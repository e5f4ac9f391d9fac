"""The runtimes, by their names in the registry."""

from collections.abc import Mapping

from harness.base.errors import PlatformError
from harness.config.registry import AgentConfig
from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.chat_completions import CHAT_COMPLETIONS
from harness.gateway.openai import OPENAI
from harness.gateway.provider_api import ModelProviderApi
from harness.gateway.upstream import ModelUpstream, describe_missing_key
from harness.runtimes.claude_code import ClaudeCodeRuntime
from harness.runtimes.codex import CodexRuntime
from harness.runtimes.protocol import AgentLaunch, AgentRuntime, CommandEvent, LaunchOptions

_APIS = {"messages": ANTHROPIC, "responses": OPENAI, "chat-completions": CHAT_COMPLETIONS}


class CommandRuntime:
    """The `command` runtime, which runs any program that the operator names."""

    needs_a_model = False
    takes_a_system_prompt = False
    queues_commands = False
    conversation = ""

    def get_api(self, agent: AgentConfig) -> ModelProviderApi:
        return _APIS[agent.api]

    def resolve_model(self, name: str) -> str:
        return name

    def build_launch(self, agent: AgentConfig, options: LaunchOptions) -> AgentLaunch:
        about = {
            "OPENFLOWS_MODEL": agent.model,
            "OPENFLOWS_EFFORT": agent.effort,
            "OPENFLOWS_CONTEXT_TOKENS": agent.context_tokens,
        }
        return AgentLaunch(agent.command, {name: str(v) for name, v in about.items() if v})

    def format_line(self, line: str) -> str:
        return line

    def list_command_events(self, line: str) -> list[CommandEvent]:
        return []


RUNTIMES: Mapping[str, AgentRuntime] = {
    "claude-code": ClaudeCodeRuntime(),
    "codex": CodexRuntime(),
    "command": CommandRuntime(),
}


def find_upstream(agent: AgentConfig, environ: Mapping[str, str]) -> ModelUpstream | None:
    """None if the agent has no credential, or there is no agent."""
    runtime = RUNTIMES.get(agent.runtime)
    return ModelUpstream.find(runtime.get_api(agent), environ, agent.upstream) if runtime else None


def list_accounts(agent: AgentConfig, environ: Mapping[str, str]) -> frozenset[str]:
    """The logins that a role cannot work without. Its fallback's is not among them."""
    variants = agent.replace(fallback=None).list_variants()
    upstreams = (find_upstream(variant, environ) for variant in variants)
    return frozenset(upstream.account for upstream in upstreams if upstream)


def check_agent(agent: AgentConfig, environ: Mapping[str, str]) -> None:
    """Raise a PlatformError that names every fix, if this agent could not start."""
    if agent.runtime == "none":
        return
    runtime, problems = RUNTIMES[agent.runtime], []
    for variant in agent.list_variants():
        if find_upstream(variant, environ) is None and runtime.needs_a_model:
            problems.append(describe_missing_key(runtime.get_api(agent), variant.upstream))
        try:
            runtime.build_launch(variant, LaunchOptions())
        except PlatformError as error:
            problems.append(str(error))
    if problems:
        raise PlatformError(" ".join(dict.fromkeys(problems)))
