"""`run` and `submit`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from harness.base.errors import InputError
from harness.tickets.ticket import Priority
from nexus.cli import terminal
from nexus.cli.backend import open_backend
from nexus.cli.client import NamedRepository, print_tickets
from nexus.cli.options import (
    After,
    Base,
    Config,
    Json,
    Model,
    PullNumber,
    RepoOrUrl,
    Tasks,
    TenantName,
    TicketBudget,
    TicketPriority,
)
from nexus.protocol.operations import ACT, FIND_TENANT, SUBMIT, Client
from nexus.protocol.requests import ONE_THING_WITH_A_PR, ActionRequest, SubmitRequest, TenantRequest
from nexus.protocol.responses import SubmitResponse
from nexus.protocol.tasks import NEW_TICKET_FLAGS

_NO_OPTIONS = SubmitRequest(tenant="")


def run(
    repo: RepoOrUrl = ".",
    task: Tasks = None,
    issue: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=1, max=2**31, help="An issue to build. Repeatable."),
    ] = None,
    merge: Annotated[bool, typer.Option("--merge", help="Merge what SENTINEL approves.")] = False,
    base: Base = "",
    config: Config = None,
    model: Model = None,
    budget: TicketBudget = None,
    pr: PullNumber = None,
    priority: TicketPriority = "normal",
    after: After = None,
    json: Json = False,
) -> int:
    options = _collect_options(model, budget, priority, after)
    if options != _NO_OPTIONS and not (task or issue or pr):
        raise InputError(
            f"{NEW_TICKET_FLAGS} are for new tickets: add --task, --issue or --pr. To raise a "
            "stopped ticket's budget: `openflows retry ID --budget USD`."
        )
    requests = _list_requests(options.replace(base=base, merge=merge), task, issue, pr)
    with open_backend() as backend:
        repository = NamedRepository(repo, base, config)
        tenant = backend.find_tenant(repository, for_new_work=bool(requests))
        if requests:
            backend.require_agents()
            tickets = [ticket.id for ticket in _submit_all(backend, tenant, requests)]
        else:
            tickets = _list_open(backend, tenant, merge=merge, json=json)
        return backend.run(tenant, tickets, json)


def submit(
    task: Tasks = None,
    repo: RepoOrUrl = "",
    tenant: TenantName = "",
    base: Base = "",
    model: Model = None,
    budget: TicketBudget = None,
    pr: PullNumber = None,
    priority: TicketPriority = "normal",
    after: After = None,
    json: Json = False,
) -> None:
    if not (task or pr):
        raise InputError("Say what should change: add --task TEXT, or --pr N.")
    if repo and tenant:
        raise InputError("Give --repo or --tenant, not both.")
    options = _collect_options(model, budget, priority, after)
    requests = _list_requests(options.replace(base=base), task, None, pr)
    with open_backend() as backend:
        tenant = tenant or backend.find_tenant(
            NamedRepository(repo or ".", base), for_new_work=True
        )
        print_tickets(backend, _submit_all(backend, tenant, requests), json)


def _collect_options(
    model: str | None, budget: float | None, priority: Priority, after: list[str] | None
) -> SubmitRequest:
    return _NO_OPTIONS.replace(model=model, budget_usd=budget, priority=priority, after=after or ())


def _list_requests(
    options: SubmitRequest, tasks: list[str] | None, issues: list[int] | None, pr: int | None
) -> list[SubmitRequest]:
    """All are checked before any is filed."""
    if pr and (issues or len(tasks or ()) > 1):
        raise InputError(ONE_THING_WITH_A_PR)
    requests = [options.replace(issue=number) for number in dict.fromkeys(issues or ())]
    requests += [options.replace(task=text, pr=pr or 0) for text in tasks or ()]
    requests = requests or ([options.replace(pr=pr)] if pr else [])
    for request in requests:
        request.check()
    return requests


def _submit_all(
    client: Client, tenant: str, requests: Sequence[SubmitRequest]
) -> list[SubmitResponse]:
    tickets = [client.call(SUBMIT, request.replace(tenant=tenant)) for request in requests]
    for notice in dict.fromkeys(notice for ticket in tickets for notice in ticket.notices):
        terminal.warn(notice)
    return tickets


def _list_open(client: Client, tenant: str, *, merge: bool, json: bool) -> list[str]:
    found = client.call(FIND_TENANT, TenantRequest(repo=tenant))
    if not found.open_tickets:
        terminal.say(f"{tenant} has no open ticket. {found.how_to_add_work}", stderr=json)
    for name in found.open_tickets if merge else ():
        client.call(ACT, ActionRequest(id=name, action="merge"))
    return found.open_tickets
