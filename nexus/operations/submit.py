"""Ask for new work: tasks, issues to build, or somebody's pull request to mend."""

from typing import Annotated

from pydantic import Field

from harness.base.errors import InputError
from harness.base.record import Record
from harness.checks.base_rules import load_repo_config
from harness.hosts.factory import open_host
from harness.hosts.protocol import CodeHost
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.tickets.events import Submitted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Priority, Ticket
from nexus.intake import pulls
from nexus.intake.issues import import_issue
from nexus.intake.submission import (
    NEW_TICKET_FLAGS,
    NO_OPTIONS,
    TaskText,
    TicketOptions,
    parse_task,
    submit_once,
    submit_ticket,
)
from nexus.intake.tenants import refresh_tenant
from nexus.operations.requests import Actor

MAX_DEPENDENCIES = 20


class SubmitRequest(Record):
    tenant: str = ""
    tasks: tuple[str, ...] = ()  # a ticket for each; or with `pull`, what to do about it
    issues: tuple[int, ...] = ()
    pull: int = 0
    head: str = ""  # of the pull request, as it was seen. If it has moved since, that is refused
    base: str = ""
    model: str | None = None
    budget_usd: Annotated[float, Field(allow_inf_nan=True)] | None = None  # refused in plain words
    priority: Priority = "normal"
    after: tuple[str, ...] = ()  # the tickets that must succeed first

    @property
    def is_empty(self) -> bool:
        return not (self.tasks or self.issues or self.pull)


def check_request(request: SubmitRequest) -> tuple[list[TaskText], TicketOptions]:
    """Refuse what is wrong whatever the store holds. A command does so before it starts one."""
    tasks = [parse_task(text) for text in request.tasks]
    options = TicketOptions.parse(request.model, request.budget_usd)
    options = options._replace(priority=request.priority, waits_for=request.after)
    if request.is_empty and options != NO_OPTIONS:
        raise InputError(
            f"{NEW_TICKET_FLAGS} are for new tickets: add --task, --issue or --pr. To raise a "
            "stopped ticket's budget: `openflows retry ID --budget USD`."
        )
    if request.pull and (request.issues or request.base or len(tasks) > 1):
        raise InputError(
            "--pr takes at most one --task, to say what to mend, and no --issue or --base."
        )
    if len(request.after) > MAX_DEPENDENCIES:
        raise InputError(f"--after takes at most {MAX_DEPENDENCIES} tickets.")
    return tasks, options


def require_server(request: SubmitRequest, *, is_hosted: bool) -> None:
    if (request.issues or request.pull) and not is_hosted:
        flag = "--pr" if request.pull else "--issue"
        raise InputError(f"{flag} needs a repository on a server: add --repo OWNER/REPO.")


def submit(
    engine: Engine, actor: Actor, request: SubmitRequest, host: CodeHost | None = None
) -> list[Ticket]:
    """Return the tickets, of which some may be earlier ones for the same issue or pull request.

    A caller that has just opened and checked the tenant's repository passes it as `host`.
    """
    tasks, options = check_request(request)
    tenant, base = engine.store.tenants.get(request.tenant), request.base
    require_server(request, is_hosted=tenant.is_hosted)
    options = options._replace(waits_for=_find_dependencies(engine, tenant, request.after))
    if host is None:
        tenant, host = _open_tenant(engine, tenant, base)
    tickets = []
    if isinstance(host, RemoteCodeHost):
        if request.pull:
            return [_submit_pull(engine, actor, request, tenant, host, options)]
        for number in dict.fromkeys(request.issues):
            tickets.append(import_issue(engine, tenant, host, number, actor.name, base, options))
    for task in tasks:
        tickets.append(
            submit_ticket(engine, tenant, host, task, actor.name, base=base, options=options)
        )
    return tickets


def fix_key(act: str) -> str:
    """The idempotency key of a request that was made on the code host."""
    return f"fix:{act}"


def _find_dependencies(engine: Engine, tenant: Tenant, names: tuple[str, ...]) -> tuple[str, ...]:
    """Leave out those that have succeeded. No cycle can form: each is older than the new ticket."""
    others = [engine.store.tickets.get(name) for name in names]
    for other in others:
        if other.tenant != tenant.name:
            raise InputError(f"--after takes a ticket of {tenant.name}, and {other.id} is not one.")
        if other.fell_short:
            raise InputError(f"{other.id} ended as {other.state}, so nothing can start after it.")
    return tuple(dict.fromkeys(other.id for other in others if not other.finished))


def _open_tenant(engine: Engine, tenant: Tenant, base: str) -> tuple[Tenant, CodeHost]:
    """Check its configuration, if this machine can reach its repository."""
    settings = engine.settings
    if tenant.is_library and not engine.store.library.status().commit:
        raise InputError("You have no library yet. Begin one with `openflows library init`.")
    if not tenant.is_reachable_from(settings.host):
        return tenant, open_host(settings, tenant)
    tenant = refresh_tenant(engine.store, settings, tenant, base)
    host, branch = open_host(settings, tenant), base or tenant.base
    load_repo_config(host.mirror, host.fetch(branch), branch, tenant.config)
    return tenant, host


def _submit_pull(
    engine: Engine,
    actor: Actor,
    request: SubmitRequest,
    tenant: Tenant,
    host: RemoteCodeHost,
    options: TicketOptions,
) -> Ticket:
    tickets, number = engine.store.tickets, request.pull
    if earlier := pulls.find_pull_ticket(engine, tenant, number):
        options.require_same_as(earlier, f"PR {number}")
        if request.tasks and request.tasks[0].split() != earlier.body.split():
            say = f"`openflows say {earlier.id} TEXT`"
            raise InputError(f"PR {number} is already {earlier.id}. To tell it more: {say}.")
        return earlier
    pull = pulls.load_open_pull(host, number)
    task = parse_task(request.tasks[0]) if request.tasks else None

    def draft(name: str) -> Ticket:
        ticket = pulls.draft_adoption(engine, tenant, host, pull, request.head, task, name)
        pulls.cancel_reviews(engine, tenant, number, f"{name}, which mends the PR")
        return options.apply_to(ticket).replace(heard=(*ticket.heard, *actor.acts))

    if actor.acts:
        key = fix_key(actor.acts[-1])
        return tickets.get(submit_once(engine, tenant.name, key, draft, actor.name))
    return engine.apply(draft(tickets.next_id()), Submitted(), actor.name)
