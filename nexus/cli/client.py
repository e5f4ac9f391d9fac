"""The interface of the local and remote backends, and the helpers that both use."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from harness.base.errors import PlatformError
from nexus.cli import terminal
from nexus.protocol.operations import RENDER, Client
from nexus.protocol.requests import TextRequest
from nexus.protocol.responses import ActionResponse, TicketSummary

_SAVING_SECONDS = 300
_POLL_SECONDS = 0.2


class NamedRepository(NamedTuple):
    """As the command's options give it."""

    repo: str
    base: str = ""
    config: Path | None = None
    may_be_empty: bool = False  # it need not have a commit yet


class Backend(Client, Protocol):
    """A client that can also find a command's repository, and follow its work to the end."""

    def find_tenant(self, repository: NamedRepository, *, for_new_work: bool) -> str: ...

    def require_agents(self) -> None:
        """Raise before anything is filed, if the work could not be done."""

    def follow(self, tenant: str, tickets: Sequence[str], json: bool) -> int:
        """Show progress until each ends or needs a person, and return the exit status."""

    def run(self, tenant: str, tickets: Sequence[str], json: bool) -> int:
        """Follow them, and then report on them."""

    def follow_up(self, ticket: ActionResponse, json: bool) -> int:
        """Report on an action, once the pause, merge or release that it leads to is done."""

    def close(self) -> None: ...


def wait_while_saving(name: str, is_saving: Callable[[], bool]) -> None:
    """Wait for a paused ticket's step to save its work and end."""
    if not is_saving():
        return
    terminal.warn(f"Waiting for {name} to save its work.")
    deadline = time.monotonic() + _SAVING_SECONDS
    while is_saving():
        if time.monotonic() > deadline:
            raise PlatformError(f"{name} is paused, but its step has not ended yet. Try again.")
        time.sleep(_POLL_SECONDS)


def print_view(client: Client, request: TextRequest) -> None:
    screen = terminal.Screen.measure()
    fitted = request.replace(
        width=screen.width, color=screen.has_color, utc_offset=screen.utc_offset
    )
    terminal.print_captured(client.call(RENDER, fitted).text)


def print_tickets(client: Client, tickets: Sequence[TicketSummary], json: bool) -> None:
    if json:
        fields = set(TicketSummary.model_fields)
        terminal.print_json({"tickets": [ticket.model_dump(include=fields) for ticket in tickets]})
    else:
        print_view(client, TextRequest(view="summary", tickets=tuple(t.id for t in tickets)))
