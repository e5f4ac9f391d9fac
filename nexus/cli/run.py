"""`run` and `submit`."""

from dataclasses import dataclass
from pathlib import Path

from harness.base.errors import InputError, PlatformError
from harness.checks.base_rules import load_repo_config
from harness.hosts.factory import open_host
from harness.hosts.remote import RemoteCodeHost
from harness.tickets.change import ApprovedInAdvance
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE
from nexus.cli import env, summaries, terminal
from nexus.cli.foreground import clean_up, run_and_report, warn_if_library_refused
from nexus.daemon.pool import check_ready
from nexus.daemon.startup import open_engine
from nexus.host_sync import poller
from nexus.host_sync.issues import import_issue
from nexus.intake import submission
from nexus.intake.tenants import RepositoryRef, bind_tenant, find_tenant, refresh_tenant


@dataclass(frozen=True)
class RunRequest:
    repo: str
    tasks: list[str]
    issues: list[int]
    merge: bool
    base: str
    config: Path | None


def run(request: RunRequest, json: bool) -> int:
    settings, person, base = env.load_settings(), env.current_user(), request.base
    tasks = [submission.parse_task(text) for text in request.tasks]
    repository = RepositoryRef.parse(request.repo, settings.environ, base, request.config)
    if request.issues and repository.path.startswith("/"):
        raise InputError("--issue needs a repository on a server: add --repo OWNER/REPO.")
    with open_engine(settings) as engine:
        is_new_work, tickets = bool(tasks or request.issues), []
        # A goal may be open in a repository that has no commit yet.
        resumes = not is_new_work and bool(find_tenant(engine.store, settings, repository.path))
        tenant, host, notices = bind_tenant(
            engine.store, settings, repository, may_be_empty=resumes
        )
        if not is_new_work:
            poller.sync_tenant(engine, tenant)
            tickets = engine.store.tickets.open(tenant.name)
        agents = True
        try:
            check_ready(engine)
        except PlatformError:
            if is_new_work or any(
                ticket.resumes or (ticket.work and ticket.work.role != NEXUS_ROLE)
                for ticket in tickets
            ):
                raise
            agents = False  # merging what is approved needs no key
            check_ready(engine, [NEXUS_ROLE])
        if tenant.is_library and request.merge:
            notices.append(
                "--merge does not apply: you decide on a library change once it is made."
            )
        for notice in notices:
            terminal.say(notice, stderr=True)
        if not is_new_work and not tickets:
            if troubles := engine.store.host_sync(tenant.name).errors():
                raise PlatformError(" ".join(troubles))
            terminal.say(f"{tenant.name} has no open ticket. {_new_work_hint(tenant)}", stderr=json)
        for number in dict.fromkeys(request.issues):
            assert isinstance(host, RemoteCodeHost)
            tickets.append(import_issue(engine, tenant, host, number, person, base))
        tickets += [
            submission.submit_ticket(engine, tenant, host, t, person, base=base) for t in tasks
        ]
        if request.merge:
            approval = ApprovedInAdvance(actor=person)
            tickets = [
                engine.apply(t, approval, person) if t.flow == "change" else t for t in tickets
            ]
        status = run_and_report(engine, tickets, json, agents=agents)
        for trouble in engine.store.host_sync(tenant.name).errors():
            if trouble.startswith(
                "#"
            ):  # an issue that could not be taken in has no ticket to show it
                terminal.say(trouble, stderr=True)
        clean_up(engine, status)
        return status


def _new_work_hint(tenant: Tenant) -> str:
    if tenant.label:
        return f"Label an issue `{tenant.label}`, or add --issue or --task."
    if tenant.is_hosted:
        return f"Add --issue or --task. For labelled issues: `openflows tenant add {tenant.path}`."
    return "Add one with --task."


def submit(repo: str, tenant_name: str, texts: list[str], base: str, json: bool) -> None:
    settings = env.load_settings()
    if not texts:
        raise InputError("Say what should change: add --task TEXT.")
    if repo and tenant_name:
        raise InputError("Give --repo or --tenant, not both.")
    tasks = [submission.parse_task(text) for text in texts]
    repository = None if tenant_name else RepositoryRef.parse(repo or ".", settings.environ, base)
    with open_engine(settings) as engine:
        if repository:
            tenant, host, notices = bind_tenant(engine.store, settings, repository)
            for notice in notices:
                terminal.say(notice, stderr=True)
        else:
            tenant = engine.store.tenants.get(tenant_name)
            if tenant.is_library and not engine.store.library.status().commit:
                raise InputError(
                    "You have no library yet. Begin one with `openflows library init`."
                )
            is_within_reach = tenant.is_reachable_from(settings.host)
            tenant = (
                refresh_tenant(engine.store, settings, tenant, base) if is_within_reach else tenant
            )
            host, branch = open_host(settings, tenant), base or tenant.base
            if is_within_reach:
                load_repo_config(host.mirror, host.fetch(branch), branch, tenant.config)
        warn_if_library_refused(engine)
        person = env.current_user()
        tickets = [
            submission.submit_ticket(engine, tenant, host, t, person, base=base) for t in tasks
        ]
        summaries.print_tickets(engine.store, tickets, json)
