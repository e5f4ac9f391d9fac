"""`conclude`: end a ticket that needs no change, with FORGE's answer and what was seen to run."""

import re
from collections.abc import Sequence
from typing import Annotated

import typer

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import clip, printable
from harness.runner.attempt import Attempt
from harness.runner.command import HarnessCall, HarnessCommand, clean_note
from harness.runner.session import AgentSession
from harness.tickets.conclusion import Answered, Conclusion
from harness.tickets.ticket import ANSWERED

MAX_COMMANDS, MAX_COMMAND_CHARACTERS = 30, 500
_OWN_CALL = re.compile(r"\bopenflows-harness\s+conclude\b")


def conclude(context: typer.Context, notes: Annotated[str, typer.Option(metavar="TEXT")]) -> str:
    """End a ticket that needs no change: a question, a duplicate, or a bug that does not occur."""
    session = HarnessCall.of(context).session
    attempt = session.attempt
    conclusion = build_conclusion(session, notes)
    _require_own_work(attempt)
    session.save_commits()
    conclusion = conclusion.replace(dropped_commits=_has_unsaved_commits(session))
    # It may have meant only to reply to a reviewer, so it gets a turn to keep the change.
    has_change = bool(attempt.change.pr) and not attempt.change.adopted
    answered = Answered(conclusion=conclusion, guidance_read=session.inbox.count_read())
    session.set_outcome(answered, ANSWERED, may_go_on=has_change)
    if has_change:
        return (
            "Once you exit, the ticket ends and its PR is closed unmerged. To keep the change, run "
            "`openflows-harness handoff write --notes TEXT` instead."
        )
    return "The ticket ends with your answer. Exit now."


def build_conclusion(session: AgentSession, notes: str) -> Conclusion:
    if not (notes := clean_note(notes, "--notes")):
        raise InputError("--notes is empty. Give the answer, and how you know.")
    commands = list_commands(session.shell_commands)
    return Conclusion(
        notes=notes,
        commands=commands[-MAX_COMMANDS:],
        commands_left_out=max(0, len(commands) - MAX_COMMANDS),
        checks=tuple(run.summary for run in session.attempt.checks.runs[-MAX_COMMANDS:]),
    )


def list_commands(seen: Sequence[str]) -> tuple[str, ...]:
    """Leave out `conclude` itself, so that its notes do not look like a command that ran."""
    before = (_OWN_CALL.split(command, maxsplit=1) for command in seen)
    kept = (first.rstrip("&|; \t\n") if rest else first for first, *rest in before)
    return tuple(clip(printable(c).strip(), MAX_COMMAND_CHARACTERS) for c in kept if c.strip())


def _require_own_work(attempt: Attempt) -> None:
    drops_theirs = attempt.change.theirs and not attempt.change.adopted  # whose PR stays open
    if drops_theirs or attempt.ticket.purpose.kind == "delivery":
        raise NotAllowedError(
            "This ticket holds other work than yours, so only a person may drop it. Ask with "
            "`openflows-harness status set blocked --reason TEXT`."
        )


def _has_unsaved_commits(session: AgentSession) -> bool:
    """Whether it committed while planning, when no commit leaves the workspace."""
    attempt = session.attempt
    if session.step.writable or attempt.ticket.commits.head:
        return False
    return bool(session.clone.bundle(attempt.tip, "HEAD"))


CONCLUDE = HarnessCommand("conclude", conclude)
