"""The hooks around an agent's shell commands and edits."""

import posixpath
import re
import time

from forge_agent.guard.rules import broken_rule
from forge_agent.hooks.formatters import formatter_for
from harness.channel.hooks import HookEvent
from harness.checks.paths import PathKinds
from harness.checks.sources.inline import may_hold_tests
from harness.checks.sources.syntax import family_of
from harness.errors import Refusal
from harness.measures import GUARD_REFUSALS
from harness.steps.attempt import Attempt
from harness.steps.session import Session
from harness.text import one_line
from harness.workspaces.protocol import REPO, Command

# For all of an edit's files. A CLI waits a minute for a hook, and then lets the agent edit on.
FORMAT_SECONDS, MOST_FORMATTED = 30, 20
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


def guard(session: Session, event: HookEvent) -> str:
    attempt = session.attempt
    if event.tool_name == "Bash":
        own_redis = any(service.is_redis for service in attempt.config.services)
        if rule := broken_rule(event.given("command"), own_redis=own_redis, cwd=event.cwd):
            attempt.store.tallies.add(GUARD_REFUSALS.of("shell"))
            raise Refusal(str(rule))
    elif session.step.writable:
        for path in (path for path in _written(event) if _comes_after_red(attempt, path)):
            attempt.store.tallies.add(GUARD_REFUSALS.of("test_first"))
            raise Refusal(
                f"{one_line(path)} is code, and this {attempt.contract.kind} has no red proof yet. "
                "The order is: write the tests, commit them, run `openflows-harness tests red`, "
                "and only then change the code."
            )
    return ""


def format_written(session: Session, event: HookEvent) -> str:
    attempt, told = session.attempt, []
    deadline = time.monotonic() + FORMAT_SECONDS
    for path in _written(event)[:MOST_FORMATTED]:
        if (left := deadline - time.monotonic()) <= 0:
            break
        if formatter := formatter_for(path, attempt.mirror, attempt.tip):
            argv = ["/bin/sh", "-c", _FORMAT, "sh", f"./{path}", *formatter]
            before = attempt.mirror.read(attempt.tip, path) or b""
            command = Command(argv, attempt.config.env, before, timeout=left)
            if session.clone.run(command) == 0:
                told.append(
                    f"{formatter[0]} reformatted {one_line(path)}. Read it before you edit it."
                )
    return " ".join(told)


def _written(event: HookEvent) -> list[str]:
    """The paths within the repository. Claude Code names one, and Codex sends a patch."""
    named = [event.given("file_path"), *_PATCHED.findall(event.given("command"))]
    paths = (posixpath.normpath(posixpath.join(event.cwd, name)) for name in named if name)
    return [p.removeprefix(f"{REPO}/") for p in paths if p.startswith(f"{REPO}/") and "\0" not in p]


def _comes_after_red(attempt: Attempt, path: str) -> bool:
    if attempt.change.red or not (attempt.contract.needs_red_proof and attempt.config.checks):
        return False
    is_source = family_of(path) is not None or path.endswith(".rb")
    return is_source and not may_hold_tests(path) and PathKinds(attempt.config).of(path) == "code"
