"""The interface of an agent CLI, and the helpers that the bundled CLIs share."""

import importlib.metadata
import importlib.util
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from harness.base.errors import PlatformError
from harness.config.registry import AgentConfig
from harness.config.repo_config import Check
from harness.gateway.model import MAX_SILENT_SECONDS
from harness.gateway.provider_api import ModelProviderApi
from harness.sandbox.protocol import LOOPBACK_PORTS, MODEL_SOCKET

GATEWAY_URL = f"http://127.0.0.1:{LOOPBACK_PORTS[MODEL_SOCKET]}"
# The CLIs would give up on a silent provider before the gateway does, and the agent be blamed.
CLI_TIMEOUT_MS = (MAX_SILENT_SECONDS + 60) * 1000
# What reading a line of a CLI's output raises, if an agent wrote it there.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class AgentLaunch:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    tools: Mapping[str, Path] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)


class HookScript(NamedTuple):
    """A hook, to be installed where neither the repository nor the agent can disable it."""

    event: str
    matcher: str  # the tools that it is for
    path: str  # inside the sandbox
    guards: bool  # if it cannot be run, the tool must not be either


class LaunchOptions(NamedTuple):
    hooks: Sequence[HookScript] = ()
    again: bool = False  # go on with the latest conversation
    system_prompt: str = ""
    checks: Sequence[Check] = ()  # which may run for long


class CommandEvent(NamedTuple):
    id: str
    command: str | None = None  # None: it has ended


class AgentRuntime(Protocol):
    needs_a_model: bool
    takes_a_system_prompt: bool  # then a prompt's stable part goes there, where it is cached
    queues_commands: bool  # it announces several at once, and runs them in turn
    conversation: str  # the folder in the workspace that it keeps its conversation in, if any

    def get_api(self, agent: AgentConfig) -> ModelProviderApi: ...

    def resolve_model(self, name: str) -> str:
        """The name that it sends to the provider for the registry's `model`."""

    def build_launch(self, agent: AgentConfig, options: LaunchOptions) -> AgentLaunch:
        """Say how to start it, with the prompt on standard input, or raise a PlatformError."""

    def format_line(self, line: str) -> str:
        """Format one line of its output for people. An empty result drops the line."""

    def list_command_events(self, line: str) -> list[CommandEvent]:
        """The shell commands that begin or end with one line of its output."""


def build_gateway_environment(api: ModelProviderApi) -> dict[str, str]:
    """The gateway ignores the token: the socket says who is calling."""
    token_variable = next(iter(api.logins))
    return {api.url_variable: GATEWAY_URL + api.root, token_variable: "held-by-the-gateway"}


def find_installed_file(package: str, name: str, title: str, extra: str) -> Path:
    """Find a CLI in OpenFlows' own environment, never whichever version is on PATH."""
    found = importlib.util.find_spec(package)
    if found and found.origin and (path := Path(found.origin).parent / name).exists():
        return path
    raise PlatformError(
        f"{title} is not installed beside OpenFlows. Install OpenFlows with its `{extra}` "
        f"extra, or run `{_format_install_command(extra)}`."
    )


def _format_install_command(extra: str) -> str:
    """Build a command that works under pipx and `uv tool`, where `pip` installs elsewhere."""
    declared = (line.partition(";") for line in importlib.metadata.requires("openflows") or ())
    pins = [pin for pin, _, marker in declared if extra in marker]
    return shlex.join([sys.executable, "-m", "uv", "pip", "install", *pins])


def build_hook_table(hooks: Sequence[HookScript]) -> dict[str, list[object]]:
    events: dict[str, list[object]] = {}
    for hook in hooks:
        # The tool would run after any failure but status 2, a timeout included.
        command = f"timeout 50 {hook.path} || exit 2" if hook.guards else hook.path
        entry = {"type": "command", "command": command, "timeout": 60}
        events.setdefault(hook.event, []).append({"matcher": hook.matcher, "hooks": [entry]})
    return events
