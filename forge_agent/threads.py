"""`reply`: FORGE's answer on a review thread. It is posted once the revision is published."""

from typing import Annotated

import typer

from harness.base.errors import InputError
from harness.base.text import format_list, one_line
from harness.runner.attempt import Attempt
from harness.runner.command import HarnessCall, HarnessCommand, clean_note
from harness.tickets.change_events import ThreadAnswered

MAX_REPLY_CHARACTERS = 2000


def reply(
    context: typer.Context,
    thread: Annotated[str, typer.Argument()],
    text: Annotated[str, typer.Option(metavar="TEXT")],
    declined: Annotated[bool, typer.Option("--declined")] = False,
) -> str:
    """Answer one of the `threads` of `dispatch read`: what you did, or with --declined, why not."""
    attempt = HarnessCall.of(context).session.attempt
    known = [str(each.id) for each in attempt.change.open_threads]
    if thread not in known:
        listed = f"The open ones: {format_list(known, 100)}." if known else "None is open."
        raise InputError(f"There is no thread `{one_line(thread, 40)}`. {listed}")
    if not 0 < len(text := clean_note(text, "--text")) <= MAX_REPLY_CHARACTERS:
        raise InputError(f"--text takes between 1 and {MAX_REPLY_CHARACTERS} characters.")
    attempt.record(ThreadAnswered(thread=int(thread), text=text, declined=declined))
    return "The reply is posted when you hand over."


def describe_unanswered(attempt: Attempt) -> str:
    if not (ids := [str(each.id) for each in attempt.change.open_threads if not each.reply]):
        return ""
    return (
        f"\nThese threads have no reply yet: {format_list(ids, 100)}. Before you exit, run "
        "`openflows-harness reply THREAD --text TEXT` for each."
    )


REPLY = HarnessCommand("reply", reply)
