"""A hook: a script that an agent's CLI runs at some event, and the function that answers it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from harness.channel.call import HarnessCall
from harness.records.documents import decode_text, parse_json, validate_model
from harness.runtimes.protocol import HookScript
from harness.workspaces.protocol import REPO

if TYPE_CHECKING:
    from harness.steps.session import AgentSession

MAX_EVENT_BYTES = 16 * 1024 * 1024  # it holds whatever file was written
_HOOKS_FOLDER = "/etc/openflows/hooks"


class HookInput(BaseModel):
    """As the agent CLIs send it. They send more, which is of no use here."""

    cwd: str = REPO
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: dict[str, Any] = Field(default_factory=dict)

    def get_text(self, name: str) -> str:
        value = self.tool_input.get(name)
        return value if isinstance(value, str) else ""


@dataclass(frozen=True)
class AgentHook:
    """`function` raises a Refusal to object. What it returns is passed on to the model."""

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
        text = decode_text(call.wire.read_file("-", MAX_EVENT_BYTES), place, MAX_EVENT_BYTES)
        told = self.function(
            call.session, validate_model(HookInput, parse_json(text, place), place)
        )
        output = {"hookEventName": self.event, "additionalContext": told}
        return json.dumps({"hookSpecificOutput": output}) if told else ""
