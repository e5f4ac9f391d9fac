"""The `claude-code` runtime: Anthropic's CLI, unmodified, from the wheel that pins it."""

import json
from pathlib import Path
from typing import Any

from harness.base.errors import PlatformError
from harness.base.text import clip, one_line
from harness.config.registry import AgentConfig
from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.provider_api import ModelProviderApi
from harness.runtimes import protocol, set_timeout
from harness.runtimes.limits import COMMAND_SECONDS, WindowShares, list_slow_commands
from harness.runtimes.protocol import (
    CLI_TIMEOUT_MS,
    AgentLaunch,
    CommandEvent,
    HookScript,
    LaunchOptions,
    find_installed_file,
)
from harness.sandbox.protocol import HOME, PYTHON

MODEL_ALIASES = {  # those of the pinned version
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}
_SANDBOX_PATH = "/opt/claude/claude"
# Only managed settings hold against a `disableAllHooks` in the repository or the home folder.
_MANAGED_SETTINGS = "/etc/claude-code/managed-settings.json"
_SYSTEM_PROMPT = "/etc/claude-code/system-prompt.md"
_TIMEOUTS = "/etc/claude-code/timeouts.json"
_TIMEOUT_SCRIPT = Path(set_timeout.__file__)
_TIMEOUT_SCRIPT_INSIDE = f"/etc/claude-code/{_TIMEOUT_SCRIPT.name}"
_TIMEOUT_HOOK = HookScript(
    "PreToolUse", "Bash", f"{PYTHON} -I -S {_TIMEOUT_SCRIPT_INSIDE} {_TIMEOUTS}", guards=False
)
_EFFORTS = ("low", "medium", "high", "xhigh", "max")  # it ignores any other without a word
_MIN_WINDOW, _MAX_WINDOW = 100_000, 1_000_000  # that it can be told to compact within
_MAX_RESERVED_TOKENS = 20_000  # of its window, for a reply
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # or it reports before its subagents are done
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # They say to commit only when asked, and to use `gh`.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    # That line differs for each ticket, so behind a proxy no system prompt would be cached.
    "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
    "CLAUDE_CODE_MAX_RETRIES": "4",  # the gateway and the platform wait out outages
    "API_TIMEOUT_MS": str(CLI_TIMEOUT_MS),
    "CLAUDE_STREAM_IDLE_TIMEOUT_MS": str(CLI_TIMEOUT_MS),
    "BASH_DEFAULT_TIMEOUT_MS": str(COMMAND_SECONDS * 1000),
    "BASH_MAX_TIMEOUT_MS": str(set_timeout.MAX_TIMEOUT_MS),  # the hook decides
}


class ClaudeCodeRuntime:
    needs_a_model = True
    takes_a_system_prompt = True
    queues_commands = True
    conversation = f"{HOME}/.claude/projects"

    def get_api(self, agent: AgentConfig) -> ModelProviderApi:
        return ANTHROPIC

    def resolve_model(self, name: str) -> str:
        name = name.removesuffix("[1m]")
        return MODEL_ALIASES.get(name, name)

    def build_launch(self, agent: AgentConfig, options: LaunchOptions) -> AgentLaunch:
        # Its own plan mode forbids running anything, the harness included; a read-only mount and
        # no editing tools do what `plan_mode` means here.
        # Glob and Grep would add a thousand tokens to each request, for what the shell does too.
        tools = "Bash,Read" + ("" if agent.plan_mode else ",Write,Edit,Agent")
        argv = [
            *(_SANDBOX_PATH, "--print", "--verbose", "--output-format", "stream-json"),
            *("--permission-mode", "bypassPermissions"),  # the sandbox is the boundary
            # Nothing in the tree under work may configure it.
            *("--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"),
            *(f"--model={agent.model}", f"--tools={tools}"),
            f"--mcp-config={json.dumps({'mcpServers': agent.mcp})}",
            *([f"--system-prompt-file={_SYSTEM_PROMPT}"] if options.system_prompt else []),
            *(["--continue"] if options.again else []),
        ]
        binary = find_installed_file("claude_agent_sdk", "_bundled/claude", "Claude Code", "claude")
        managed = {
            "allowManagedHooksOnly": True,
            "hooks": protocol.build_hook_table([*options.hooks, _TIMEOUT_HOOK]),
            "attribution": {"commit": "", "pr": ""},  # a commit's author says whose it is
        }
        timeouts = {"seconds": COMMAND_SECONDS, "slow": list_slow_commands(options.checks)}
        files = {
            _TIMEOUTS: json.dumps(timeouts).encode(),
            _TIMEOUT_SCRIPT_INSIDE: _TIMEOUT_SCRIPT.read_bytes(),
            _MANAGED_SETTINGS: json.dumps(managed).encode(),
            _SYSTEM_PROMPT: options.system_prompt.encode(errors="replace"),
        }
        env = _ENVIRONMENT | _build_effort(agent.effort) | _build_window(agent.context_tokens)
        return AgentLaunch(argv, env, {_SANDBOX_PATH: binary}, files)

    def format_line(self, line: str) -> str:
        try:
            event = json.loads(line)
            if event["type"] == "result":
                why = event.get("result") or " ".join(event.get("errors") or [event["subtype"]])
                return f"error: {why}" if event["is_error"] else ""
            if event["type"] in ("assistant", "user"):
                return "\n".join(filter(None, map(_format_block, event["message"]["content"])))
        except protocol.UNREADABLE:
            return line
        return ""

    def list_command_events(self, line: str) -> list[CommandEvent]:
        try:
            return list(filter(None, map(_read_command, json.loads(line)["message"]["content"])))
        except protocol.UNREADABLE:
            return []


def _read_command(block: dict[str, Any]) -> CommandEvent | None:
    if block["type"] == "tool_use" and block["name"] == "Bash":
        return CommandEvent(str(block["id"]), str(block["input"]["command"]))
    return CommandEvent(str(block["tool_use_id"])) if block["type"] == "tool_result" else None


def _build_effort(effort: str | None) -> dict[str, str]:
    if effort is None:
        return {}
    if effort not in _EFFORTS:
        raise PlatformError(f"Claude Code has no `effort` {effort}. Use {', '.join(_EFFORTS)}.")
    return {"CLAUDE_CODE_EFFORT_LEVEL": effort, "CLAUDE_CODE_ALWAYS_ENABLE_EFFORT": "1"}


def _build_window(tokens: int | None) -> dict[str, str]:
    """Only a percentage makes it compact in a small window, whether or not it knows the model."""
    if tokens is None:
        return {}
    shares, assumed = WindowShares.of(tokens), min(max(tokens, _MIN_WINDOW), _MAX_WINDOW)
    usable = assumed - min(shares.reply, _MAX_RESERVED_TOKENS)
    values = {
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": assumed,  # for a model that it does not know
        "CLAUDE_CODE_AUTO_COMPACT_WINDOW": assumed,  # for one that it does
        "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": min(max(100 * shares.conversation // usable, 1), 100),
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": shares.reply,
        "BASH_MAX_OUTPUT_LENGTH": 3 * shares.tool_output,  # in characters
        "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS": shares.tool_output,
    }
    return {name: str(value) for name, value in values.items()}


def _format_block(block: dict[str, Any]) -> str:
    if block["type"] == "text":
        return str(block["text"])
    if block["type"] == "tool_use":
        given = block["input"]
        if "command" in given:
            return f"$ {clip(given['command'], 2000)}"
        about = given.get("file_path") or given.get("pattern") or given.get("description") or ""
        return f"[{block['name']}] {one_line(about)}"
    if block["type"] == "tool_result":
        content = block.get("content") or ""
        text = content if isinstance(content, str) else "\n".join(map(_format_block, content))
        return "\n".join(f"  {line}" for line in clip(text, 1500).splitlines())
    return ""
