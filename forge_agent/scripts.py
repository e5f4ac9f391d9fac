"""The scratch shelf: scripts that one of a tenant's builders leaves for the next.

Nobody has reviewed them, so no prompt names one, no judge is offered one, and the worker runs none.
"""

import re
from typing import Annotated

import typer

from harness.channel.call import Call, HarnessCommand
from harness.errors import BadInput, Refusal
from harness.library.equipment import scripts_in
from harness.records.documents import decode, suggestion
from harness.records.scripts import MAX_SCRIPT_BYTES, Script
from harness.steps.attempt import Attempt
from harness.store.tables import Table
from harness.text import one_line, spelled_out

MOST_SCRIPTS = 100
_MOST_USES = 100  # that are remembered
Name = Annotated[str, typer.Argument()]


def save(
    context: typer.Context, name: Name, file: Name, description: Annotated[str, typer.Option()]
) -> str:
    """Leave a script on this repository's shelf, for later attempts to run."""
    call = Call.of(context)
    attempt, place = call.session.attempt, one_line(file)
    if attempt.ticket.trial:
        return "It is not kept: this repository is thrown away."
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise BadInput("A name has up to 40 small letters, digits, hyphens and underscores.")
    if not (description := one_line(description, 300)):
        raise BadInput("--description is empty. Say what it does, and what it takes.")
    text = decode(call.wire.file(file, MAX_SCRIPT_BYTES), place).replace("\r\n", "\n")
    if not text.startswith("#!"):
        raise BadInput(f"{place} must begin with a line such as `#!/bin/sh`.")
    if spelled_out(text + description) != text + description:
        raise BadInput("It holds a character that a person could not see. Write that as an escape.")
    if name in _reviewed(attempt):
        raise Refusal(f"The library has a `{name}` already. Choose another name.")
    saver, now = _signature(attempt), attempt.store.now()
    new = Script(name=name, description=description, text=text, saved_by=saver, used=now)

    def decide(old: Script | None) -> Script:
        if old and old.text != text and (old.saved_by != saver or old.used_by):
            raise Refusal(f"The shelf has another `{name}`, which stays as it is. Rename yours.")
        return old if old and old.saved_by != saver else new.but(used_by=old.used_by if old else ())

    shelf = _shelf(attempt)
    shelf.change(name, decide)
    for stale in sorted(shelf.all(), key=lambda script: -script.used)[MOST_SCRIPTS:]:
        shelf.put(stale.name, None)
    return f"Saved. `openflows-harness script run {name}` runs it."


def list_all(context: typer.Context) -> str:
    """List the library's scripts, and those that other attempts left on the shelf."""
    attempt = Call.of(context).session.attempt
    reviewed = [f"{item.name}: {item.description}" for item in scripts_in(attempt.library)]
    left = [
        f"{script.name} (not reviewed; uses: {len(script.used_by)}): {script.description}"
        for script in _on_offer(attempt)
    ]
    return "\n".join([*reviewed, *left]) or "There is no script yet."


def show(context: typer.Context, name: Name) -> str:
    """Print a script, to read before you run it."""
    return _text_of(Call.of(context).session.attempt, name).rstrip("\n")


def run(
    context: typer.Context,
    name: Name,
    arguments: Annotated[list[str] | None, typer.Argument()] = None,
) -> str:
    """Run a script here in your sandbox, with these arguments."""
    call = Call.of(context)
    attempt = call.session.attempt
    text, user, now = _text_of(attempt, name), _signature(attempt), attempt.store.now()

    def used(script: Script | None) -> Script | None:
        if script is None or script.text != text or user in (script.saved_by, *script.used_by):
            return script
        return script.but(used_by=(*script.used_by, user)[-_MOST_USES:], used=now)

    _shelf(attempt).change(name, used)
    call.wire.have_it_run(text)
    return ""


def _text_of(attempt: Attempt, name: str) -> str:
    reviewed = _reviewed(attempt)
    if name in reviewed:
        return attempt.library.text(reviewed[name])
    left = {script.name: script.text for script in _on_offer(attempt)}
    if name not in left:
        hint = suggestion(name[:80], [*reviewed, *left])
        raise BadInput(f"There is no script `{one_line(name, 40)}`{hint}. See `script list`.")
    return left[name]


def _reviewed(attempt: Attempt) -> dict[str, str]:
    return {item.name: item.source for item in scripts_in(attempt.library)}


def _on_offer(attempt: Attempt) -> list[Script]:
    return [] if attempt.ticket.trial else _shelf(attempt).all()


def _shelf(attempt: Attempt) -> Table[Script]:
    return attempt.store.scripts(attempt.ticket.tenant)


def _signature(attempt: Attempt) -> str:
    return f"{attempt.ticket.id}:{attempt.work.fence}"


COMMANDS = (
    HarnessCommand("script list", list_all, exclusive=False),
    HarnessCommand("script show", show, exclusive=False),
    HarnessCommand("script run", run, exclusive=False, passes_on=True),
    HarnessCommand("script save", save),
)
