"""`say`, `ask`, and `pause` and `resume` of one ticket or of all work."""

from typing import Annotated

import typer

from nexus.cli import terminal
from nexus.cli.backend import open_backend
from nexus.cli.decisions import take_action
from nexus.cli.options import Id, Json, Text
from nexus.protocol.operations import ACT, PAUSE_ALL, RESUME_ALL
from nexus.protocol.requests import ActionRequest, NoRequest

OneTicket = Annotated[
    str, typer.Argument(metavar="[ID]", help="One ticket. By default, all.", show_default=False)
]


def say(ticket: Id, text: Text, json: Json = False) -> int:
    return take_action("say", ticket, json, notes=text)


def ask(ticket: Id, text: Text, json: Json = False) -> int:
    with open_backend() as backend:
        backend.require_agents()
        question = backend.call(ACT, ActionRequest(id=ticket, action="ask", notes=text))
        return backend.run(question.tenant, [question.id], json)


def pause(ticket: OneTicket = "") -> int:
    if ticket:
        return take_action("pause", ticket, json=False)
    with open_backend() as backend:
        backend.call(PAUSE_ALL, NoRequest())
    terminal.say("Paused. Running steps finish; `openflows resume` goes on.")
    return 0


def resume(ticket: OneTicket = "") -> int:
    if ticket:
        return take_action("resume", ticket, json=False)
    with open_backend() as backend:
        backend.call(RESUME_ALL, NoRequest())
    terminal.say("Resumed.")
    return 0
