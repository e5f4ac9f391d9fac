"""`run` and `submit`."""

from typing import Annotated

import typer

from harness.base.errors import InputError, PlatformError
from harness.checks.base_rules import load_repo_config
from harness.hosts.factory import open_host
from harness.hosts.protocol import CodeHost
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.tickets.change import ApprovedInAdvance
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import clean_up, print_feature_alerts, run_and_report
from nexus.cli.options import Base, Config, Json, Model, RepoOrUrl, Tasks, TenantName, TicketBudget
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.host_sync import poller
from nexus.host_sync.issues import import_issue
from nexus.intake.submission import NO_OPTIONS, TicketOptions, parse_task, submit_ticket
from nexus.intake.tenants import RepositoryRef, bind_tenant, find_tenant, refresh_tenant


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
    json: Json = False,
) -> int:
    settings, user = env.load_settings(), env.current_user()
    tasks = [parse_task(text) for text in task or []]
    options = TicketOptions.parse(model, budget)
    if options != NO_OPTIONS and not (tasks or issue):
        raise InputError(
            "--model and --budget are for new tickets: add --task or --issue. To raise a stopped "
            "ticket's budget: `openflows retry ID --budget USD`."
        )
    repository = RepositoryRef.parse(repo, settings.environ, base, config)
    if issue and repository.path.startswith("/"):
        raise InputError("--issue needs a repository on a server: add --repo OWNER/REPO.")
    with open_engine(settings) as engine:
        store, is_new_work, tickets = engine.store, bool(tasks or issue), []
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

        for number in dict.fromkeys(issue or []):
            assert isinstance(host, RemoteCodeHost)
            tickets.append(import_issue(engine, tenant, host, number, user, base, options))
        tickets += [
            submit_ticket(engine, tenant, host, each, user, base=base, options=options)
            for each in tasks
        ]
        if merge:
            event = ApprovedInAdvance(actor=user)
            tickets = [engine.apply(t, event, user) if t.flow == "change" else t for t in tickets]
        status = run_and_report(engine, tickets, json, agents=agents)
        for error in store.host_sync(tenant.name).errors():
            if error.startswith("#"):  # about an issue that has no ticket to show it
                terminal.warn(error)
        clean_up(engine, status)
        return status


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
    json: Json = False,
) -> None:
    settings, user = env.load_settings(), env.current_user()
    if not task:
        raise InputError("Say what should change: add --task TEXT.")
    if repo and tenant:
        raise InputError("Give --repo or --tenant, not both.")
    tasks = [parse_task(text) for text in task]
    options = TicketOptions.parse(model, budget)
    repository = None if tenant else RepositoryRef.parse(repo or ".", settings.environ, base)
    with open_engine(settings) as engine:
        if repository:
            owner, host, notices = bind_tenant(engine.store, settings, repository)
            for notice in notices:
                terminal.warn(notice)
        else:
            owner, host = _open_tenant(engine, tenant, base)
        print_feature_alerts(engine)
        tickets = [
            submit_ticket(engine, owner, host, each, user, base=base, options=options)
            for each in tasks
        ]
        summaries.print_tickets(engine.store, tickets, json)


def _open_tenant(engine: Engine, name: str, base: str) -> tuple[Tenant, CodeHost]:
    """Look a tenant up, and check its configuration if this machine can reach its repository."""
    settings, tenant = engine.settings, engine.store.tenants.get(name)
    if tenant.is_library and not engine.store.library.status().commit:
        raise InputError("You have no library yet. Begin one with `openflows library init`.")
    if not tenant.is_reachable_from(settings.host):
        return tenant, open_host(settings, tenant)
    tenant = refresh_tenant(engine.store, settings, tenant, base)
    host, branch = open_host(settings, tenant), base or tenant.base
    load_repo_config(host.mirror, host.fetch(branch), branch, tenant.config)
    return tenant, host
