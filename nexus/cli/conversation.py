"""`say` and `ask`."""

from nexus.cli import env
from nexus.cli.decisions import operate
from nexus.cli.foreground import run_and_report
from nexus.cli.options import Id, Json, Text
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.operations import conversation
from nexus.operations.requests import Actor, TicketRequest


def say(ticket: Id, text: Text, json: Json = False) -> int:
    return operate(conversation.say, TicketRequest(ticket=ticket, text=text), json)


def ask(ticket: Id, text: Text, json: Json = False) -> int:
    with open_engine(env.load_settings()) as engine:
        check_ready(engine)
        request = TicketRequest(ticket=ticket, text=text)
        question = conversation.ask(engine, Actor(env.current_user()), request)
        return run_and_report(engine, [question], json)
