"""The hooks around an agent's shell commands and edits."""

import posixpath
import re
import time

from forge_agent.guard.rules import check_command
from forge_agent.hooks.formatters import find_formatter
from harness.channel.hooks import HookInput
from harness.checks.paths import PathClassifier
from harness.checks.sources.inline import may_hold_tests
from harness.checks.sources.syntax import detect_language
from harness.errors import NotAllowedError
from harness.measures import GUARD_REFUSALS
from harness.steps.attempt import Attempt
from harness.steps.session import AgentSession
from harness.text import one_line
from harness.workspaces.protocol import REPO, SandboxCommand

# For all of an edit's files. A CLI waits a minute for a hook, and then lets the agent edit on.
FORMAT_SECONDS, MAX_FORMATTED_FILES = 30, 20
# Codex ignores the space around such a line.
_PATCHED = re.compile(r"(?m)^[ \t]*\*\*\* (?:Add File|Update File|Move to): (.*\S)")

# The formatter reads standard input, so it touches no other file, and a failure changes nothing.
# The script's own input is the base's version. If the formatter would change that, the repository
# does not keep this file formatted, and formatting it would bury the change in other lines.
_FORMAT = """
PATH="$PWD/.venv/bin:$HOME/venv/bin:$PWD/node_modules/.bin:$PATH" file=$1; shift
cat > /tmp/base; [ ! -s /tmp/base ] || "$@" < /tmp/base | cmp -s - /tmp/base || exit 1
"$@" < "$file" > /tmp/formatted && [ -s /tmp/formatted ] && ! cmp -s /tmp/formatted "$file" &&
    cat /tmp/formatted > "$file"
"""


def guard_tool_use(session: AgentSession, event: HookInput) -> str:
    attempt = session.attempt
    if event.tool_name == "Bash":
        own_redis = any(service.is_redis for service in attempt.config.services)
        if rule := check_command(event.get_text("command"), own_redis=own_redis, cwd=event.cwd):
            attempt.store.counters.add(GUARD_REFUSALS.sample("shell"))
            raise NotAllowedError(str(rule))
    elif session.step.writable:
        for path in (
            path for path in _list_written_paths(event) if _awaits_red_proof(attempt, path)
        ):
            attempt.store.counters.add(GUARD_REFUSALS.sample("test_first"))
            raise NotAllowedError(
                f"{one_line(path)} is code, and this {attempt.contract.kind} has no red proof yet. "
                "The order is: write the tests, commit them, run `openflows-harness tests red`, "
                "and only then change the code."
            )
    return ""


def format_written_files(session: AgentSession, event: HookInput) -> str:
    attempt, told = session.attempt, []
    deadline = time.monotonic() + FORMAT_SECONDS
    for path in _list_written_paths(event)[:MAX_FORMATTED_FILES]:
        if (left := deadline - time.monotonic()) <= 0:
            break
        if formatter := find_formatter(path, attempt.mirror, attempt.tip):
            argv = ["/bin/sh", "-c", _FORMAT, "sh", f"./{path}", *formatter]
            before = attempt.mirror.read(attempt.tip, path) or b""
            command = SandboxCommand(argv, attempt.config.env, before, timeout=left)
            if session.clone.run(command) == 0:
                told.append(
                    f"{formatter[0]} reformatted {one_line(path)}. Read it before you edit it."
                )
    return " ".join(told)


def _list_written_paths(event: HookInput) -> list[str]:
    """The paths within the repository. Claude Code names one, and Codex sends a patch."""
    named = [event.get_text("file_path"), *_PATCHED.findall(event.get_text("command"))]
    paths = (posixpath.normpath(posixpath.join(event.cwd, name)) for name in named if name)
    return [p.removeprefix(f"{REPO}/") for p in paths if p.startswith(f"{REPO}/") and "\0" not in p]


def _awaits_red_proof(attempt: Attempt, path: str) -> bool:
    if attempt.change.red or not (attempt.contract.needs_red_proof and attempt.config.checks):
        return False
    is_source = detect_language(path) is not None or path.endswith(".rb")
    return (
        is_source
        and not may_hold_tests(path)
        and PathClassifier(attempt.config).classify(path) == "code"
    )
