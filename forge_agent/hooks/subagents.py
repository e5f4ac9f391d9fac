"""Hooks that keep a subagent's task within the contract, and check what it changed."""

import re

from harness.base.errors import NotAllowedError
from harness.base.globs import GlobSet
from harness.base.text import format_list
from harness.changes.scope import is_claimed_lock_file
from harness.runner.command import HookInput
from harness.runner.session import AgentSession
from harness.sandbox.protocol import REPO, OutputBuffer
from harness.tickets.change import CONTRACT_FILE

_PATH = r"[`'\"]?(?:/?[\w.-]{1,99}/){0,20}[\w-][\w.-]{0,99}\.[A-Za-z]\w{0,9}\b[`'\"]?"
# A verb such as "edit", and the first paths after it in its sentence, unless they are examples.
_EDIT_REQUEST = re.compile(
    r"(?<!not )(?<!n't )(?<!never )"
    r"\b(?:edit|modify|change|create|write|rewrite|add|update|fix|delete|remove|rename|implement)\b"
    r"(?:(?!\b(?:like|from|following|see|read|about|on|of)\b|[.;]\s)[^\n]){0,120}?"
    rf"(?<![\w./-])({_PATH}(?:(?:,|,? and) {_PATH}){{0,20}})",
    re.I,
)
# All of the working tree as one git tree, without touching the agent's index.
_SNAPSHOT = """
cp .git/index /tmp/index; export GIT_INDEX_FILE=/tmp/index
git add --all; tree=$(git write-tree)
if [ -n "$1" ]; then git diff-tree -r -z --name-only "$1" "$tree"; else printf %s "$tree"; fi
"""


def check_task_scope(session: AgentSession, event: HookInput) -> str:
    if event.get_text("isolation"):
        raise NotAllowedError(
            "Leave out `isolation`. Work in another checkout would not reach this branch."
        )
    if outside := _find_out_of_scope(session, _find_requested_paths(session, event)):
        raise NotAllowedError(
            f"This task would change {format_list(outside)}, which is outside the contract's "
            "files. Narrow the task, or amend the contract first."
        )
    session.memory[f"before {event.tool_use_id}"] = _take_snapshot(session)
    return ""


def check_task_result(session: AgentSession, event: HookInput) -> str:
    before = session.memory.pop(f"before {event.tool_use_id}", "")
    if not re.fullmatch(r"[0-9a-f]+", before):
        return ""
    changed = _take_snapshot(session, before).split("\0")[:-1]
    requested, notes = _find_requested_paths(session, event), []
    if outside := format_list(_find_out_of_scope(session, changed), 20):
        notes.append(f"The subagent changed {outside}, outside the contract. Undo that.")
    if undone := [path for path in requested if path not in (*changed, CONTRACT_FILE)]:
        notes.append(f"The subagent was asked to change {format_list(undone, 20)}, and did not.")
    return " ".join(notes)


def _list_claimed(session: AgentSession) -> tuple[str, ...]:
    return session.attempt.contract.files if session.step.writable else ()


def _find_out_of_scope(session: AgentSession, paths: list[str]) -> list[str]:
    claimed = GlobSet([CONTRACT_FILE, *_list_claimed(session)])
    return [p for p in paths if p not in claimed and not is_claimed_lock_file(p, paths, claimed)]


def _find_requested_paths(session: AgentSession, event: HookInput) -> list[str]:
    """Find the paths that the task asks to change, leaving out names such as `shop.total`."""
    known = {*session.attempt.mirror.list_files(session.attempt.head), *_list_claimed(session)}
    lists = _EDIT_REQUEST.findall(event.get_text("prompt")[:50_000])
    named = (word.strip("`'\"") for paths in lists for word in re.findall(_PATH, paths))
    paths = (name.removeprefix(f"{REPO}/").removeprefix("./") for name in named)
    inside = (path for path in paths if not path.startswith("/"))
    return list(dict.fromkeys(path for path in inside if "/" in path or path in known))


def _take_snapshot(session: AgentSession, since: str = "") -> str:
    """Return the working tree's hash or, given an earlier hash, the paths that differ."""
    printed = OutputBuffer()
    session.clone.run_script(_SNAPSHOT, since, stdout=printed, stderr=OutputBuffer())
    return printed.text
