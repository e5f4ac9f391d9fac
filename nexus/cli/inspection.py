"""`status`, `inbox`, `show`, `logs` and `journal`: the commands that only read."""

from typing import Annotated

import typer

from harness.config.parsing import validate_model
from nexus.cli import terminal
from nexus.cli.backend import open_backend
from nexus.cli.client import print_view
from nexus.cli.options import Id, Json, TenantName
from nexus.protocol import operations, requests

QUIET_SECONDS = 10  # `logs --follow` names only an activity that lasts this long


def status(
    tenant: TenantName = "",
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="Words of a title, an id or an issue's #number.")
    ] = "",
    state: Annotated[str, typer.Option("--state", metavar="STATE", help="Only this state.")] = "",
    all: Annotated[bool, typer.Option("--all", help="Also those that finished long ago.")] = False,
    json: Json = False,
) -> None:
    asked = {"tenant": tenant, "q": search, "state": state, "all": all, "limit": requests.MAX_PAGE}
    query = validate_model(requests.TicketQuery, asked, "--search")
    with open_backend() as backend:
        if not json:
            return print_view(backend, requests.TextRequest(view="status", query=query))
        page = backend.call(operations.LIST_TICKETS, query)
        tickets = list(page.tickets)
        while page.next is not None:
            page = backend.call(operations.LIST_TICKETS, query.replace(before=page.next))
            tickets += page.tickets
    oldest_first = tickets[::-1] if query.is_a_search else tickets
    return terminal.print_json({"tickets": [ticket.model_dump() for ticket in oldest_first]})


def inbox(json: Json = False) -> None:
    with open_backend() as backend:
        if json:
            waiting = backend.call(operations.LIST_INBOX, requests.NoRequest())
            terminal.print_json(waiting.model_dump())
        else:
            print_view(backend, requests.TextRequest(view="inbox"))


def journal(ticket: Id = "", json: Json = False) -> None:
    with open_backend() as backend:
        if ticket:
            found = backend.call(operations.GET_JOURNAL, requests.TicketRef(id=ticket))
        else:
            found = backend.call(operations.GET_LATEST_EVENTS, requests.NoRequest())
    if json:
        return terminal.print_json(found.model_dump())
    screen = terminal.console()
    for entry in found.entries:
        screen.print(terminal.journal_line(entry, "%Y-%m-%d %H:%M:%S"), soft_wrap=True)
    return None if found.entries else terminal.say("Nothing has happened yet.")


def logs(
    ticket: Id,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until it stops.")] = False,
) -> None:
    with open_backend() as backend:
        request, attempt, told = requests.LogRequest(id=ticket, wait=follow), 0, None
        while True:
            log = backend.call(operations.GET_LOG, request)
            activity = None if log.chunks or log.activity == told else log.activity
            if activity and (not follow or log.now - activity.since >= QUIET_SECONDS):
                terminal.warn(terminal.describe_activity(activity, log.now))
                told = activity
            if not log.chunks and not (follow and log.is_running):
                break
            for chunk in log.chunks:
                if chunk.attempt != attempt:
                    terminal.say(f"--- {log.id} {chunk.step} (attempt {chunk.try_number}) ---")
                terminal.say(chunk.text)
                attempt = chunk.attempt
            request = request.replace(after=log.after)
    if not attempt:
        why = "no log, or it is no longer kept" if log.is_finished else "logged nothing yet"
        terminal.warn(f"{log.id} has {why}.")


def show(
    ticket: Id,
    prompts: Annotated[bool, typer.Option("--prompts", help="Add the exact prompts.")] = False,
    json: Json = False,
) -> None:
    with open_backend() as backend:
        if json:
            request = requests.DetailsRequest(id=ticket, prompts=prompts)
            terminal.print_json(backend.call(operations.GET_TICKET, request).model_dump())
        else:
            print_view(
                backend, requests.TextRequest(view="show", tickets=(ticket,), prompts=prompts)
            )
