"""`run` and `submit`."""

from dataclasses import dataclass
from pathlib import Path

from harness.checks.rules import rules_at
from harness.errors import BadInput, Fault
from harness.hosts.catalog import host_for
from harness.hosts.remote import RemoteHost
from harness.records.change import ApprovedInAdvance
from harness.records.tenant import Tenant
from harness.records.ticket import PLATFORM
from nexus.cli import opening, summaries, terminal
from nexus.cli.foreground import see_through, warn_of_the_library, wind_down
from nexus.engine import intake
from nexus.engine.binding import Repository, bind, find_tenant, refresh
from nexus.engine.crews import check_ready
from nexus.engine.start import open_platform
from nexus.liaison import duty
from nexus.liaison.issues import take_by_hand


@dataclass(frozen=True)
class Request:
    repo: str
    tasks: list[str]
    issues: list[int]
    merge: bool
    base: str
    config: Path | None


def run(request: Request, json: bool) -> int:
    settings, person, base = opening.settings(), opening.person(), request.base
    tasks = [intake.parse_task(text) for text in request.tasks]
    repository = Repository.at(request.repo, settings.environ, base, request.config)
    if request.issues and repository.path.startswith("/"):
        raise BadInput("--issue needs a repository on a server: add --repo OWNER/REPO.")
    with open_platform(settings) as platform:
        is_new_work, tickets = bool(tasks or request.issues), []
        # A goal may be open in a repository that has no commit yet.
        resumes = not is_new_work and bool(find_tenant(platform.store, settings, repository.path))
        tenant, host, notices = bind(platform.store, settings, repository, may_be_empty=resumes)
        if not is_new_work:
            duty.catch_up(platform, tenant)
            tickets = platform.store.tickets.open(tenant.name)
        agents = True
        try:
            check_ready(platform)
        except Fault:
            if is_new_work or any(
                ticket.resumes or (ticket.work and ticket.work.role != PLATFORM)
                for ticket in tickets
            ):
                raise
            agents = False  # merging what is approved needs no key
            check_ready(platform, [PLATFORM])
        if tenant.is_library and request.merge:
            notices.append(
                "--merge does not apply: you decide on a library change once it is made."
            )
        for notice in notices:
            terminal.say(notice, stderr=True)
        if not is_new_work and not tickets:
            if troubles := platform.store.talks(tenant.name).troubles():
                raise Fault(" ".join(troubles))
            terminal.say(f"{tenant.name} has no open ticket. {_ways_in(tenant)}", stderr=json)
        for number in dict.fromkeys(request.issues):
            assert isinstance(host, RemoteHost)
            tickets.append(take_by_hand(platform, tenant, host, number, person, base))
        tickets += [intake.submit(platform, tenant, host, t, person, base=base) for t in tasks]
        if request.merge:
            approval = ApprovedInAdvance(actor=person)
            tickets = [
                platform.apply(t, approval, person) if t.flow == "change" else t for t in tickets
            ]
        status = see_through(platform, tickets, json, agents=agents)
        for trouble in platform.store.talks(tenant.name).troubles():
            if trouble.startswith(
                "#"
            ):  # an issue that could not be taken in has no ticket to show it
                terminal.say(trouble, stderr=True)
        wind_down(platform, status)
        return status


def _ways_in(tenant: Tenant) -> str:
    if tenant.label:
        return f"Label an issue `{tenant.label}`, or add --issue or --task."
    if tenant.is_hosted:
        return f"Add --issue or --task. For labelled issues: `openflows tenant add {tenant.path}`."
    return "Add one with --task."


def submit(repo: str, tenant_name: str, texts: list[str], base: str, json: bool) -> None:
    settings = opening.settings()
    if not texts:
        raise BadInput("Say what should change: add --task TEXT.")
    if repo and tenant_name:
        raise BadInput("Give --repo or --tenant, not both.")
    tasks = [intake.parse_task(text) for text in texts]
    repository = None if tenant_name else Repository.at(repo or ".", settings.environ, base)
    with open_platform(settings) as platform:
        if repository:
            tenant, host, notices = bind(platform.store, settings, repository)
            for notice in notices:
                terminal.say(notice, stderr=True)
        else:
            tenant = platform.store.tenants.get(tenant_name)
            if tenant.is_library and not platform.store.library.standing().commit:
                raise BadInput("You have no library yet. Begin one with `openflows library init`.")
            is_within_reach = tenant.is_within_reach(settings.host)
            tenant = refresh(platform.store, settings, tenant, base) if is_within_reach else tenant
            host, branch = host_for(settings, tenant), base or tenant.base
            if is_within_reach:
                rules_at(host.mirror, host.fetch(branch), branch, tenant.config)
        warn_of_the_library(platform)
        person = opening.person()
        tickets = [intake.submit(platform, tenant, host, t, person, base=base) for t in tasks]
        summaries.report(platform.store, tickets, json)
