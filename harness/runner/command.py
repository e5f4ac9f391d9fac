"""The commands and hooks that a step offers to its agent through `openflows-harness`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from pydantic import BaseModel, Field

from harness import shipped
from harness.base.errors import InputError
from harness.base.text import printable
from harness.channel.connection import HarnessConnection
from harness.config.parsing import decode_text, parse_json, validate_model
from harness.runtimes.protocol import HookScript
from harness.sandbox.protocol import REPO

if TYPE_CHECKING:
    from harness.runner.session import AgentSession

MAX_NOTE_CHARACTERS = 8000
MAX_EVENT_BYTES = 16 * 1024 * 1024  # a hook's input holds whatever file was written
_HOOKS_FOLDER = "/etc/openflows/hooks"


@dataclass(frozen=True)
class HarnessCommand:
    """`function` is a Typer command that returns its reply. Its docstring is its help."""

    name: str  # one word or two, such as "tests red"
    function: Callable[..., str]
    exclusive: bool = True  # commands that only read need not wait for a long one
    passes_on: bool = False  # all that follows its first argument is left unparsed


@dataclass(frozen=True)
class HarnessCall:
    """One call from a workspace. The socket identifies the session, so it cannot be faked."""

    session: "AgentSession"
    client: HarnessConnection

    @staticmethod
    def of(context: typer.Context) -> "HarnessCall":
        call: HarnessCall = context.obj
        return call


def clean_note(text: str, option: str) -> str:
    if len(text) > MAX_NOTE_CHARACTERS:
        raise InputError(f"{option} is longer than the limit of {MAX_NOTE_CHARACTERS} characters.")
    return printable(text).strip()


class HookInput(BaseModel):
    """The fields that we use of what the agent CLIs send to a hook."""

    cwd: str = REPO
    agent_id: str = ""  # set inside a subagent
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: dict[str, Any] = Field(default_factory=dict)

    def get_text(self, name: str) -> str:
        value = self.tool_input.get(name)
        return value if isinstance(value, str) else ""


@dataclass(frozen=True)
class AgentHook:
    """A script that the agent's CLI runs at `event`, and the function that answers it.

    `function` raises NotAllowedError to object. What it returns is passed on to the model.

    """

    script: Path
    event: str
    function: Callable[["AgentSession", HookInput], str]
    matcher: str = ""

    @property
    def name(self) -> str:
        return self.script.stem

    @property
    def installed(self) -> HookScript:
        path = f"{_HOOKS_FOLDER}/{self.script.name}"
        return HookScript(self.event, self.matcher, path, guards=self.event == "PreToolUse")

    def answer(self, call: HarnessCall) -> str:
        place = "The hook's input"
        text = decode_text(call.client.read_file("-", MAX_EVENT_BYTES), place, MAX_EVENT_BYTES)
        hook_input = validate_model(HookInput, parse_json(text, place), place)
        reply = self.function(call.session, hook_input)
        if self.event == "PreToolUse" and hook_input.tool_name == "Bash":
            call.session.shell_commands.append(hook_input.get_text("command")[:MAX_NOTE_CHARACTERS])
        if self.event.endswith("ToolUse") and not hook_input.agent_id:
            reply = "\n\n".join(filter(None, [reply, call.session.inbox.take()]))
        output = {"hookEventName": self.event, "additionalContext": reply}
        return json.dumps({"hookSpecificOutput": output}) if reply else ""


# Every step has this, so that guidance reaches the agent after whichever tool it uses.
GUIDANCE_HOOK = AgentHook(
    shipped.TEMPLATES / "shared/hooks/post_tool_guidance.sh", "PostToolUse", lambda *_: ""
)
