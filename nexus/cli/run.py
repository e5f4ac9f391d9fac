"""`run` and `submit`."""

from typing import Annotated

import typer

from harness.base.errors import InputError, PlatformError
from harness.runner.engine import Engine
from harness.tickets.change import ApprovedInAdvance
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE, Priority, Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import clean_up, print_feature_alerts, run_and_report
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
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.host_sync import poller
from nexus.intake.tenants import RepositoryRef, bind_tenant, find_tenant
from nexus.operations.requests import Actor
from nexus.operations.submit import SubmitRequest, check_request, require_server
from nexus.operations.submit import submit as submit_work
from nexus.views.summaries import change_of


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
    settings, user = env.load_settings(), env.current_user()
    request = _make_request(task, pr, base, model, budget, priority, after)
    request = request.replace(issues=issue or ())
    check_request(request)
    repository = RepositoryRef.parse(repo, settings.environ, base, config)
    require_server(request, is_hosted=not repository.path.startswith("/"))
    with open_engine(settings) as engine:
        store, is_new_work, tickets = engine.store, not request.is_empty, []
        # A goal may be open in a repository that has no commit yet.
        resumes = not is_new_work and bool(find_tenant(store, settings, repository.path))
        tenant, host, notices = bind_tenant(store, settings, repository, may_be_empty=resumes)
        if not is_new_work:
            poller.sync_tenant(engine, tenant)
            tickets = store.tickets.open(tenant.name)
        agents = _check_agents(engine, required=is_new_work or any(map(_needs_agent, tickets)))
        for notice in notices:
            terminal.warn(notice)
        if tenant.is_library and merge:
            terminal.warn("--merge does not apply: you decide on a library change once it is made.")
        if not is_new_work and not tickets:
            if errors := store.host_sync(tenant.name).errors():
                raise PlatformError(" ".join(errors))
            terminal.say(f"{tenant.name} has no open ticket. {_new_work_hint(tenant)}", stderr=json)

        if is_new_work:
            tickets = submit_work(engine, Actor(user), request.replace(tenant=tenant.name), host)
        if merge and any(change_of(ticket).adopted for ticket in tickets):
            terminal.warn(
                "--merge does not apply to somebody else's PR: approve it once it is mended."
            )
        if merge:
            event = ApprovedInAdvance(actor=user)
            tickets = [engine.apply(t, event, user) if t.flow == "change" else t for t in tickets]
        status = run_and_report(engine, tickets, json, agents=agents)
        for error in store.host_sync(tenant.name).errors():
            if error.startswith("#"):  # about an issue that has no ticket to show it
                terminal.warn(error)
        clean_up(engine, status)
        return status


def _make_request(
    tasks: list[str] | None,
    pr: int | None,
    base: str,
    model: str | None,
    budget: float | None,
    priority: Priority,
    after: list[str] | None,
) -> SubmitRequest:
    return SubmitRequest(
        tasks=tuple(tasks or ()),
        pull=pr or 0,
        base=base,
        model=model,
        budget_usd=budget,
        priority=priority,
        after=tuple(after or ()),
    )


def _needs_agent(ticket: Ticket) -> bool:
    return bool(ticket.resumes or (ticket.work and ticket.work.role != NEXUS_ROLE))


def _check_agents(engine: Engine, *, required: bool) -> bool:
    """Return whether agents can run. Merging what is approved needs none, and so no key."""
    try:
        check_ready(engine)
    except PlatformError:
        if required:
            raise
        check_ready(engine, [NEXUS_ROLE])
        return False
    return True


def _new_work_hint(tenant: Tenant) -> str:
    if tenant.label:
        return f"Label an issue `{tenant.label}`, or add --issue or --task."
    if tenant.is_hosted:
        return f"Add --issue or --task. For labelled issues: `openflows tenant add {tenant.path}`."
    return "Add one with --task."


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
    settings, user = env.load_settings(), env.current_user()
    request = _make_request(task, pr, base, model, budget, priority, after)
    if request.is_empty:
        raise InputError("Say what should change: add --task TEXT, or --pr N.")
    if repo and tenant:
        raise InputError("Give --repo or --tenant, not both.")
    check_request(request)
    repository = None if tenant else RepositoryRef.parse(repo or ".", settings.environ, base)
    with open_engine(settings) as engine:
        host = None
        if repository:
            owner, host, notices = bind_tenant(engine.store, settings, repository)
            tenant = owner.name
            for notice in notices:
                terminal.warn(notice)
        print_feature_alerts(engine)
        tickets = submit_work(engine, Actor(user), request.replace(tenant=tenant), host)
        summaries.print_tickets(engine.store, tickets, json)
