"""The `codex` runtime: OpenAI's CLI, unmodified, from the wheel that pins it."""

import json
from pathlib import Path
from typing import Any

import tomli_w

from harness.base.errors import PlatformError
from harness.base.text import clip
from harness.config.registry import DEFAULT_MODEL, AgentConfig
from harness.gateway.openai import OPENAI
from harness.gateway.provider_api import ModelProviderApi
from harness.runtimes import protocol
from harness.runtimes.limits import COMMAND_SECONDS, WindowShares
from harness.runtimes.protocol import (
    AgentLaunch,
    CommandEvent,
    LaunchOptions,
    build_hook_table,
    find_installed_file,
)
from harness.sandbox.protocol import HOME, PYTHON, REPO

OWN_DEFAULT_MODEL = "gpt-6.1-sol"  # that of the pinned version
_SANDBOX_PATH = "/opt/codex"
_STARTER = Path(__file__).with_name("start_codex.py")
_STARTER_INSIDE = f"/etc/codex/{_STARTER.name}"
_GATEWAY = {
    "name": "gateway",
    "base_url": f"{protocol.GATEWAY_URL}/v1",
    "wire_api": "responses",
    "request_max_retries": 2,  # longer outages are the platform's to wait out
    "stream_max_retries": 2,
    "stream_idle_timeout_ms": protocol.CLI_TIMEOUT_MS,
}
# Codex gives an MCP server only a few variables, and none of these.
_PROXY_VARIABLES = (
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)


class CodexRuntime:
    needs_a_model = True
    takes_a_system_prompt = False  # OpenAI caches any beginning that it has seen
    queues_commands = False
    conversation = f"{HOME}/.codex-sessions"

    def get_api(self, agent: AgentConfig) -> ModelProviderApi:
        return OPENAI

    def resolve_model(self, name: str) -> str:
        return OWN_DEFAULT_MODEL if name == DEFAULT_MODEL else name

    def build_launch(self, agent: AgentConfig, options: LaunchOptions) -> AgentLaunch:
        settings = {
            "model_provider": "gateway",
            "model_providers": {"gateway": _GATEWAY},
            "analytics": {"enabled": False},
            "check_for_update_on_startup": False,
            "web_search": "disabled",
            # Nothing in the tree under work may configure or instruct it.
            "projects": {REPO: {"trust_level": "untrusted"}},
            "project_doc_max_bytes": 0,
            "skills": {"include_instructions": False, "bundled": {"enabled": False}},
            # Its subagents work in the background, where no hook can check what they changed.
            "agents": {"enabled": False},
            "allow_login_shell": False,  # one would reset PATH
            "mcp_servers": {name: _with_egress(server) for name, server in agent.mcp.items()},
            # It leaves a slow command running, and the model polls. This is the longest poll.
            "background_terminal_max_timeout": COMMAND_SECONDS * 1000,
            **({"model_reasoning_effort": agent.effort} if agent.effort else {}),
            **_build_window(agent.context_tokens),
        }
        requirements = {
            "allow_managed_hooks_only": True,
            "features": {"hooks": True},
            "hooks": {"managed_dir": "/etc/openflows/hooks", **build_hook_table(options.hooks)},
        }
        argv = [
            *(PYTHON, "-I", "-S", _STARTER_INSIDE, self.conversation),
            *(f"{_SANDBOX_PATH}/bin/codex", "exec", "--json", "--disable", "plugins"),
            # Its own sandbox cannot start inside ours, which is the boundary.
            "--dangerously-bypass-approvals-and-sandbox",
            *([] if agent.model == DEFAULT_MODEL else [f"--model={agent.model}"]),
            *(("resume", "--last") if options.again else ()),
            "-",
        ]
        try:
            config = tomli_w.dumps(settings)
        except TypeError as error:
            raise PlatformError("Codex cannot be given a null in `mcp`. Leave it out.") from error
        files = {
            _STARTER_INSIDE: _STARTER.read_bytes(),
            "/etc/codex/config.toml": config.encode(),
            "/etc/codex/requirements.toml": tomli_w.dumps(requirements).encode(),
        }
        package = find_installed_file("codex_cli_bin", "bin/codex", "Codex", "codex").parent.parent
        # Its home is a folder that is new each time, where `setup` cannot have left instructions.
        return AgentLaunch(argv, {"CODEX_HOME": "/var/tmp"}, {_SANDBOX_PATH: package}, files)

    def format_line(self, line: str) -> str:
        try:
            event = json.loads(line)
            if event["type"] == "turn.failed":
                return f"error: {event['error']['message']}"
            return _format_item(event["item"]) if event["type"] == "item.completed" else ""
        except protocol.UNREADABLE:
            return line

    def list_command_events(self, line: str) -> list[CommandEvent]:
        try:
            event = json.loads(line)
            if (item := event["item"])["type"] != "command_execution":
                return []
            has_ended = event["type"] == "item.completed"
            return [CommandEvent(str(item["id"]), None if has_ended else str(item["command"]))]
        except protocol.UNREADABLE:
            return []


def _build_window(tokens: int | None) -> dict[str, int]:
    if tokens is None:
        return {}
    shares = WindowShares.of(tokens)
    return {
        "model_context_window": tokens,
        "model_auto_compact_token_limit": shares.conversation,
        "tool_output_token_limit": shares.tool_output,
    }


def _with_egress(server: Any) -> Any:
    is_a_program = isinstance(server, dict) and "command" in server
    return {"env_vars": [*_PROXY_VARIABLES, "DO_NOT_TRACK"], **server} if is_a_program else server


def _format_item(item: dict[str, Any]) -> str:
    if item["type"] == "command_execution":
        return _format_call(f"$ {clip(item['command'], 2000)}", item.get("aggregated_output") or "")
    if item["type"] == "file_change":
        return "\n".join(f"[{change['kind']}] {change['path']}" for change in item["changes"])
    if item["type"] == "mcp_tool_call":
        parts = (item.get("result") or {}).get("content") or [item.get("error") or {}]
        return _format_call(f"[{item['server']}] {item['tool']}", "\n".join(map(_get_text, parts)))
    return _get_text(item)


def _format_call(call: str, output: str) -> str:
    return "\n".join([call, *(f"  {line}" for line in clip(output, 1500).splitlines())])


def _get_text(item: dict[str, Any]) -> str:
    return str(item.get("text") or item.get("message") or "")
