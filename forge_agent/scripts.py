"""The `script` commands, with which FORGE saves scripts for its ticket's later attempts.

Nobody has reviewed them, so no prompt names one, no reviewer or other ticket gets one, and the
worker runs none.
"""

import re
from typing import Annotated

import typer

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import one_line, reveal_invisible
from harness.config.parsing import decode_text, did_you_mean
from harness.prompts.skills import list_scripts
from harness.runner.attempt import Attempt
from harness.runner.command import HarnessCall, HarnessCommand
from harness.store.tables import RecordTable
from harness.store.tenant_records import MAX_SCRIPT_BYTES, SavedScript

MAX_SCRIPTS = 100
_MAX_USES = 100  # that are remembered
_Word = Annotated[str, typer.Argument()]
_Words = Annotated[list[str] | None, typer.Argument()]
_Option = Annotated[str, typer.Option()]


def save_script(context: typer.Context, name: _Word, file: _Word, description: _Option) -> str:
    """Leave a script on the shelf, for this ticket's later attempts to run."""
    call = HarnessCall.of(context)
    attempt, place = call.session.attempt, one_line(file)
    if attempt.ticket.trial:
        return "It is not kept: this repository is thrown away."
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise InputError("A name has up to 40 small letters, digits, hyphens and underscores.")
    if not (description := one_line(description, 300)):
        raise InputError("--description is empty. Say what it does, and what it takes.")
    text = decode_text(call.client.read_file(file, MAX_SCRIPT_BYTES), place).replace("\r\n", "\n")
    if not text.startswith("#!"):
        raise InputError(f"{place} must begin with a line such as `#!/bin/sh`.")
    if reveal_invisible(text + description) != text + description:
        raise InputError("It holds a character that a person could not see. Write it as an escape.")
    if name in _list_reviewed(attempt):
        raise NotAllowedError(f"The library has a `{name}` already. Choose another name.")
    saver, now = _get_attempt_id(attempt), attempt.store.now()
    new = SavedScript(name=name, description=description, text=text, saved_by=saver, used=now)
    new = new.replace(owner=attempt.ticket.created)

    def decide(old: SavedScript | None) -> SavedScript:
        if old and old.text != text and (old.saved_by != saver or old.used_by):
            message = f"The shelf has another `{name}`, which stays as it is. Rename yours."
            raise NotAllowedError(message)
        if old and old.saved_by != saver:
            return old
        return new.replace(used_by=old.used_by if old else ())

    shelf = _get_table(attempt)
    shelf.update(new.key, decide)
    for stale in sorted(shelf.all(), key=lambda script: -script.used)[MAX_SCRIPTS:]:
        shelf.put(stale.key, None)
    return f"Saved. `openflows-harness script run {name}` runs it."


def list_all_scripts(context: typer.Context) -> str:
    """List the library's scripts, and those that this ticket's attempts left on the shelf."""
    attempt = HarnessCall.of(context).session.attempt
    reviewed = [f"{item.name}: {item.description}" for item in list_scripts(attempt.library)]
    left = [
        f"{script.name} (not reviewed; uses: {len(script.used_by)}): {script.description}"
        for script in attempt.list_saved_scripts()
    ]
    return "\n".join([*reviewed, *left]) or "There is no script yet."


def show_script(context: typer.Context, name: _Word) -> str:
    """Print a script, to read before you run it."""
    return _read_script(HarnessCall.of(context).session.attempt, name).rstrip("\n")


def run_script(context: typer.Context, name: _Word, arguments: _Words = None) -> str:
    """Run a script here in your sandbox, with these arguments."""
    call = HarnessCall.of(context)
    attempt = call.session.attempt
    text, user, now = _read_script(attempt, name), _get_attempt_id(attempt), attempt.store.now()

    def used(script: SavedScript | None) -> SavedScript | None:
        if script is None or script.text != text or user in (script.saved_by, *script.used_by):
            return script
        return script.replace(used_by=(*script.used_by, user)[-_MAX_USES:], used=now)

    for own in (script for script in attempt.list_saved_scripts() if script.name == name):
        _get_table(attempt).update(own.key, used)
    call.client.request_script(text)
    return ""


def _read_script(attempt: Attempt, name: str) -> str:
    reviewed = _list_reviewed(attempt)
    if name in reviewed:
        return attempt.library.text(reviewed[name])
    left = {script.name: script.text for script in attempt.list_saved_scripts()}
    if name not in left:
        hint = did_you_mean(name[:80], [*reviewed, *left])
        raise InputError(f"There is no script `{one_line(name, 40)}`{hint}. See `script list`.")
    return left[name]


def _list_reviewed(attempt: Attempt) -> dict[str, str]:
    return {item.name: item.source for item in list_scripts(attempt.library)}


def _get_table(attempt: Attempt) -> RecordTable[SavedScript]:
    return attempt.store.scripts(attempt.ticket.tenant)


def _get_attempt_id(attempt: Attempt) -> str:
    return f"{attempt.ticket.id}:{attempt.work.fence}"


COMMANDS = (
    HarnessCommand("script list", list_all_scripts, exclusive=False),
    HarnessCommand("script show", show_script, exclusive=False),
    HarnessCommand("script run", run_script, exclusive=False, passes_on=True),
    HarnessCommand("script save", save_script),
)
