"""Hooks that guard an agent's shell commands and edits, and format the files that it writes."""

import posixpath
import re
import time
from pathlib import PurePosixPath

from forge_agent.guard.rules import check_command
from forge_agent.red_proof import IF_NO_TEST_CAN_FAIL
from harness.base.errors import NotAllowedError
from harness.base.metrics import GUARD_REFUSALS
from harness.base.text import one_line
from harness.git.mirror import GitMirror
from harness.languages.catalog import is_source_file, may_hold_tests
from harness.languages.path_kinds import PathClassifier
from harness.runner.attempt import Attempt
from harness.runner.command import HookInput
from harness.runner.session import AgentSession
from harness.sandbox.protocol import REPO, SandboxCommand

_PRETTIER = re.compile(r"\.([cm]?[jt]sx?|json|s?css|html|vue|ya?ml)")
_PRETTIER_CONFIG = r"\.prettierrc.*|prettier\.config\..+"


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
        too_early = (p for p in list_written_paths(event) if _awaits_red_proof(attempt, p))
        if path := next(too_early, None):
            attempt.store.counters.add(GUARD_REFUSALS.sample("test_first"))
            raise NotAllowedError(
                f"{one_line(path)} is code, and this {attempt.contract.kind} has no red proof yet. "
                "The order is: write the tests, commit them, run `openflows-harness tests red`, "
                f"and only then change the code. {IF_NO_TEST_CAN_FAIL}"
            )
    return ""


def format_written_files(session: AgentSession, event: HookInput) -> str:
    attempt, notes = session.attempt, []
    deadline = time.monotonic() + FORMAT_SECONDS
    for path in list_written_paths(event)[:MAX_FORMATTED_FILES]:
        if (left := deadline - time.monotonic()) <= 0:
            break
        if formatter := find_formatter(path, attempt.mirror, attempt.tip):
            argv = ["/bin/sh", "-c", _FORMAT, "sh", f"./{path}", *formatter]
            before = attempt.mirror.read(attempt.tip, path) or b""
            command = SandboxCommand(argv, attempt.config.env, before, timeout=left)
            if session.clone.run(command) == 0:
                name = one_line(path)
                notes.append(f"{formatter[0]} reformatted {name}. Read it before you edit it.")
    return " ".join(notes)


def find_formatter(path: str, mirror: GitMirror, base: str) -> list[str] | None:
    """Return a command that formats standard input as that file, with the base's formatter."""

    def read(name: str) -> str:
        return (mirror.read(base, name) or b"").decode(errors="replace")

    def is_used(config_file: str, manifest: str, key: str) -> bool:
        names = mirror.list_files(base, recursive=False)
        return any(re.fullmatch(config_file, name) for name in names) or key in read(manifest)

    suffix = PurePosixPath(path).suffix
    if suffix == ".py" and is_used(r"\.?ruff\.toml", "pyproject.toml", "[tool.ruff"):
        if "[tool.black" in read("pyproject.toml"):
            return None  # many projects lint with ruff and format with Black
        return ["ruff", "format", "--force-exclude", f"--stdin-filename={path}"]
    if _PRETTIER.fullmatch(suffix) and is_used(_PRETTIER_CONFIG, "package.json", '"prettier"'):
        return ["prettier", f"--stdin-filepath={path}"]
    if suffix == ".go":
        return ["gofmt"]
    if suffix == ".rs":
        edition = re.search(r'(?m)^edition\s*=\s*"(\d+)"', read("Cargo.toml"))
        return ["rustfmt", f"--edition={edition[1] if edition else 2015}"]
    return None


def list_written_paths(event: HookInput) -> list[str]:
    """List the repository's paths that are written. Claude Code names one; Codex sends a patch."""
    named = [event.get_text("file_path"), *_PATCHED.findall(event.get_text("command"))]
    paths = (posixpath.normpath(posixpath.join(event.cwd, name)) for name in named if name)
    return [p.removeprefix(f"{REPO}/") for p in paths if p.startswith(f"{REPO}/") and "\0" not in p]


def _awaits_red_proof(attempt: Attempt, path: str) -> bool:
    if attempt.change.red or not (attempt.contract.starts_red and attempt.config.checks):
        return False
    is_code = PathClassifier(attempt.config).classify(path) == "code"
    return is_source_file(path) and is_code and not may_hold_tests(path)
