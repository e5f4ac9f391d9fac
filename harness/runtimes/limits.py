"""The limits that both CLIs are given: how long a command may take, and how full a window gets."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.config.repo_config import MAX_CHECK_SECONDS, Check, writes_report

COMMAND_SECONDS = 150  # after which an ordinary command gives the agent control back
_MAX_REPLY_TOKENS = 32_000  # what Claude Code asks of a model that it does not know
_MAX_TOOL_TOKENS = 10_000  # about what either CLI keeps of a command's output

# A command's place in a line of shell: after any variables and wrappers, before any redirection.
_WRAPPER = r"(?:\w+=\S*|[!{]|if|then|else|do|env|time|exec|timeout[ \t]+\d\S*)"
_START = rf"(?:^|[;&|(\n])[ \t]*(?:{_WRAPPER}[ \t]+)*"
_END = r"[ \t]*(?:$|[;&|)\n#]|\d?[<>])"


class SlowCommand(NamedTuple):
    pattern: str  # that finds it in a line of shell
    seconds: float


def list_slow_commands(checks: Sequence[Check]) -> list[SlowCommand]:
    """Those that outlast `COMMAND_SECONDS`. The harness's own have limits on the worker."""
    harness = SlowCommand(rf"{_START}(?:[\w./-]*/)?openflows-harness\s", MAX_CHECK_SECONDS)
    return [harness, *(SlowCommand(_build_pattern(c.run), c.timeout_seconds) for c in checks)]


def _build_pattern(command: str) -> str:
    """Its report may go anywhere, or be left out. A further argument might be `--watch`."""
    first, *rest = command.split()
    words = (rf"(?:\s+{_escape(w)})" + ("?" if writes_report(w) else "") for w in rest)
    return f"{_START}{_escape(first)}{''.join(words)}{_END}"


def _escape(word: str) -> str:
    return r"\S+".join(map(re.escape, re.split(r"\{report(?:_dir)?\}", word)))


class WindowShares(NamedTuple):
    """A context window in tokens, divided so that the request to compact it still fits."""

    conversation: int  # it is compacted once it has this many
    tool_output: int  # by which it may overshoot
    reply: int

    @classmethod
    def of(cls, window: int) -> "WindowShares":
        eighth = window // 8
        return cls(6 * eighth, min(eighth, _MAX_TOOL_TOKENS), min(eighth, _MAX_REPLY_TOKENS))
