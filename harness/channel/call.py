"""What a harness command is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from harness.channel.wire import ClientConnection
from harness.errors import InputError
from harness.text import printable

if TYPE_CHECKING:
    from harness.steps.session import AgentSession

MAX_NOTE_CHARACTERS = 8000


@dataclass(frozen=True)
class HarnessCommand:
    """`function` is a Typer command that returns its reply. Its docstring is its help."""

    name: str  # two words, such as "tests red"
    function: Callable[..., str]
    exclusive: bool = True  # commands that only read need not wait for a long one
    passes_on: bool = False  # all that follows its first argument is left unparsed


@dataclass(frozen=True)
class HarnessCall:
    """Who is calling comes from the socket, so no argument or variable can change it."""

    session: "AgentSession"
    wire: ClientConnection

    @staticmethod
    def of(context: typer.Context) -> "HarnessCall":
        call: HarnessCall = context.obj
        return call


def clean_note(text: str, option: str) -> str:
    if len(text) > MAX_NOTE_CHARACTERS:
        raise InputError(f"{option} is longer than the limit of {MAX_NOTE_CHARACTERS} characters.")
    return printable(text).strip()
