"""The hook that runs after an edit or a command, and warns of files outside the contract."""

from forge_agent.hooks.tool_use import format_written_files, list_written_paths
from harness.base.globs import GlobSet
from harness.base.text import format_list
from harness.changes.scope import is_claimed_lock_file
from harness.runner.command import HookInput
from harness.runner.session import AgentSession
from harness.tickets.change import CONTRACT_FILE


def check_edits(session: AgentSession, event: HookInput) -> str:
    formatted = "" if event.tool_name == "Bash" else format_written_files(session, event)
    return f"{formatted} {_warn_of_unclaimed_files(session, event)}".strip()


def _warn_of_unclaimed_files(session: AgentSession, event: HookInput) -> str:
    """Name each such file once. A merge in progress brings in other people's, so it is exempt."""
    attempt = session.attempt
    if not session.step.writable or session.is_over or attempt.ticket.commits.merge_in:
        return ""
    edited = (
        session.clone.list_modified() if event.tool_name == "Bash" else list_written_paths(event)
    )
    claimed = GlobSet([*attempt.contract.files, CONTRACT_FILE])
    outside = (p for p in edited if not (p in claimed or is_claimed_lock_file(p, edited, claimed)))
    if not (new := [path for path in outside if f"warned of {path}" not in session.memory]):
        return ""
    session.memory |= {f"warned of {path}": "" for path in new}
    return (
        f"Not among the contract's files: {format_list(new)}. To commit such a file, add it "
        "under `Files` and run `openflows-harness handoff write --notes REASON`."
    )
