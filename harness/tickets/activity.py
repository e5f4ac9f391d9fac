"""What a running step is doing at the moment. It is no part of the ticket or its journal."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

from pydantic import Field

from harness.base.record import Record

ActivityKind = Literal["working", "setup", "agent", "model", "outage", "command", "check"]
# Given a kind and a subject, reports that activity for as long as the block lasts.
ActivityReporter = Callable[[ActivityKind, str], AbstractContextManager[object]]

_WORDS: dict[ActivityKind, str] = {
    "working": "working",
    "setup": "setting up",
    "agent": "running the agent",
    "model": "waiting for the model",
    "outage": "waiting out a fault of the model's provider",
    "command": "running the command",
    "check": "running the check",
}


class Activity(Record):
    kind: ActivityKind
    subject: str = Field(description="The check's name, or the command, which an agent wrote.")
    since: float

    @property
    def words(self) -> str:
        """They lead up to the subject, if there is one."""
        return _WORDS[self.kind]


def report_nothing(kind: ActivityKind, subject: str) -> AbstractContextManager[object]:
    return nullcontext()
