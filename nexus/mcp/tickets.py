"""The tools on tickets. Each calls operations, which hold the rules, and gives text."""

import time
from collections.abc import Sequence
from typing import Any

from anyio.from_thread import check_cancelled

from harness.base.errors import InputError
from harness.base.text import printable
from harness.config.parsing import validate_model
from harness.tickets.events import JournalEntry
from nexus.cli import terminal
from nexus.cli.client import Backend, NamedRepository
from nexus.mcp import arguments
from nexus.mcp.pages import select_page, shorten
from nexus.protocol import operations, requests
from nexus.protocol.operations import Client
from nexus.protocol.responses import TicketSummary

_POLL_SECONDS = 0.5


def status(client: Client, asked: arguments.StatusArguments) -> str:
    fields = asked.model_dump(exclude={"search", "page"}) | {"q": asked.search}
    query = validate_model(requests.TicketQuery, fields, "search")
    if not query.is_a_search:
        return select_page(_render(client, view="status", query=query), asked.page)
    found = client.call(operations.LIST_TICKETS, query)
    lines = [f"{t.id} {t.state}  {t.tenant}  ${t.cost_usd:.2f}  {t.title}" for t in found.tickets]
    if found.next is not None:
        lines.append(f"[For older tickets, call again with before={found.next}.]")
    return select_page("\n".join(lines) or "No ticket matches.", asked.page)


def inbox(client: Client, asked: arguments.Paged) -> str:
    return select_page(_render(client, view="inbox"), asked.page)


def show(client: Client, asked: arguments.PagedTicket) -> str:
    # The version first, so that a decision which names it is refused if the text is any newer.
    ticket = _get_ticket(client, asked.id)
    text = select_page(_render(client, view="show", tickets=(ticket.id,)), asked.page)
    return f"{text}\n[Version {ticket.version}.]"


def diff(client: Client, asked: arguments.DiffArguments) -> str:
    request = requests.DiffRequest(id=asked.id, path=asked.path)
    found = client.call(operations.GET_DIFF, request).model_dump()
    text = found["patch"] or "It has no commits, or they are no longer kept."
    if found["patch"] and not found["is_whole"]:
        names = ", ".join(file["path"] for file in found["files"])
        text = f"[This diff is cut short. For all of one file, give its `path`: {names}]\n{text}"
    return select_page(printable(f"{found['gaps']}\n{text}").lstrip(), asked.page)


def logs(client: Client, asked: arguments.PagedTicket) -> str:
    request, attempt, lines = requests.LogRequest(id=asked.id), 0, []
    while (log := client.call(operations.GET_LOG, request)).chunks:
        for chunk in log.chunks:
            if chunk.attempt != attempt:
                lines.append(f"--- {chunk.step} ---")
            lines.append(chunk.text)
            attempt = chunk.attempt
        request = request.replace(after=log.after)
    if log.activity:
        lines.append(terminal.describe_activity(log.activity, log.now))
    text = printable("\n".join(lines)) or f"{log.id} has no log."
    return select_page(text, asked.page, from_the_end=True)


def journal(client: Client, asked: arguments.JournalArguments) -> str:
    if asked.id:
        found = client.call(operations.GET_JOURNAL, requests.TicketRef(id=asked.id))
    else:
        found = client.call(operations.GET_LATEST_EVENTS, requests.NoRequest())
    text = "\n".join(map(_format_entry, found.entries)) or "Nothing has happened yet."
    return select_page(text, asked.page, from_the_end=True)


def wait(client: Client, asked: arguments.WaitArguments) -> str:
    ticket, deadline = _get_ticket(client, asked.id), time.monotonic() + asked.seconds
    request, news = requests.ProgressRequest(seen=(f"{ticket.id}:{ticket.version}",)), []
    while True:
        progress = client.call(operations.FOLLOW, request)
        news += progress.entries
        if (is_still := progress.is_still(request)) or time.monotonic() >= deadline:
            break
        time.sleep(_POLL_SECONDS)
        check_cancelled()
        request = request.replace(seen=progress.seen)
    more = [] if is_still else ["[It is still at work. Call `wait` again to go on waiting.]"]
    summary = _summarise(client, progress.tickets)
    return shorten("\n".join([*map(_format_entry, news), summary, *more]))


def submit(backend: Backend, asked: arguments.SubmitArguments) -> str:
    asked.check()
    try:
        here = NamedRepository(".", asked.base)
        tenant = asked.tenant or backend.find_tenant(here, for_new_work=True)
    except InputError as error:
        raise InputError(f"{error} This tool takes a tenant's name as `tenant`.") from error
    request = requests.SubmitRequest(**asked.model_dump() | {"tenant": tenant})
    ticket = backend.call(operations.SUBMIT, request)
    return shorten("\n".join([_summarise(backend, [ticket]), *ticket.notices]))


def act(action: requests.TicketAction, client: Client, asked: requests.TicketRef) -> str:
    fields = {"notes" if name == "text" else name: value for name, value in asked}
    ticket = client.call(operations.ACT, requests.ActionRequest(action=action, **fields))
    return shorten(_summarise(client, [ticket]))


def _get_ticket(client: Client, name: str) -> TicketSummary:
    return client.call(operations.GET_TICKET, requests.DetailsRequest(id=name))


def _render(client: Client, **request: Any) -> str:
    offset = time.localtime().tm_gmtoff
    return client.call(operations.RENDER, requests.TextRequest(utc_offset=offset, **request)).text


def _summarise(client: Client, tickets: Sequence[TicketSummary]) -> str:
    return _render(client, view="summary", tickets=tuple(t.id for t in tickets)).rstrip()


def _format_entry(entry: JournalEntry) -> str:
    at = terminal.format_time(entry.at, "%m-%d %H:%M:%S")
    return printable(f"{at} {entry.ticket} {entry.kind} [{entry.actor}] {entry.text}")
