"""`doctor`: try each thing that OpenFlows needs, and name the fix for each that fails."""

import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text

from harness.checks.rules import rules_at
from harness.disk import require_space
from harness.errors import BadInput, Fault, OpenFlowsError
from harness.git import Git
from harness.hosts.catalog import remote_host
from harness.hosts.local import LocalHost
from harness.hosts.locate import default_branch, locate
from harness.library.equipment import skills_in
from harness.library.lint import lint
from harness.lifecycle.admission import Crew
from harness.records.registry import (
    Agent,
    Registry,
    Signing,
    Tracking,
    build_registry,
    load_registry,
)
from harness.records.tenant import Tenant
from harness.runtimes.catalog import check_agent
from harness.settings import Settings
from harness.steps.catalog import Platform
from harness.steps.sealing import check_signing
from harness.store import embedded
from harness.store.connection import open_store
from harness.store.durability import risks
from harness.text import count, listing, printable
from harness.tools.survey import Survey, survey
from harness.workspaces.protocol import Layout
from harness.workspaces.providers.catalog import provider_for
from nexus.cli import opening, terminal
from nexus.engine import notifying
from nexus.engine.start import checked_registry
from nexus.flows.catalog import CATALOG
from nexus.library.adoption import in_force, keep_up, refusal
from nexus.tracking import duty

OLDEST_GIT = (2, 38)  # for `git merge-tree --write-tree`

_MARKS = {
    (True, False): Text("ok", style="green"),
    (True, True): Text("warn", style="yellow"),
    (False, False): Text("FIX", style="red"),
}

Probe = tuple[str, Callable[[], str]]


class Doubt(Exception):
    """It works, and may yet go wrong."""


def examine(json: bool) -> int:
    return _report(_probes(), json)


def repair(json: bool) -> int:
    return _report([("store", partial(_repair_the_store, opening.settings()))], json)


def _report(probes: Iterable[Probe], json: bool) -> int:
    results = []
    for name, probe in probes:
        result: dict[str, Any] = {"name": name, "ok": True, "warning": False}
        try:
            results.append(result | {"message": probe()})
        except Doubt as doubt:
            results.append(result | {"warning": True, "message": printable(str(doubt))})
        except OpenFlowsError as error:
            results.append(result | {"ok": False, "message": printable(str(error))})
    if json:
        terminal.print_json({"checks": results})
    else:
        rows = (
            (_MARKS[bool(r["ok"]), bool(r["warning"])], r["name"], r["message"]) for r in results
        )
        terminal.print_table(["", "Check", "Result"], rows)
    return 0 if all(result["ok"] for result in results) else Fault.exit_status


def _probes() -> Iterator[Probe]:
    yield "system", lambda: f"Linux; state in {opening.settings().home}"
    try:
        settings = opening.settings()
    except Fault:
        return
    yield "git", _git
    yield "disk", partial(_disk, settings)
    yield "store", partial(_store, settings)
    yield "registry", partial(_registry, settings)
    try:
        registry = load_registry(settings)
    except BadInput:
        registry = build_registry({})  # so that the other fixes are named in the same run
    surveys: list[Survey] = []
    yield "sandbox", partial(_sandbox, settings, registry, surveys)
    for found in surveys:  # none, if no sandbox starts
        yield "tools", partial(_tools, settings, registry, found)
    for role, agent in registry.agents.items():
        if not agent.like or agent.runtime != registry.agents[agent.like].runtime:
            yield role, partial(_agent, settings, agent)
    if registry.signing:
        yield "signing", partial(_signing, registry.signing)
    if notifying.endpoints(settings):
        yield "notifications", partial(_notifications, settings)
    yield "repository", partial(_repository, settings)
    tenants, crews, leader, has_a_store = [], [], "", False
    with suppress(OpenFlowsError), open_store(settings) as store:  # or the store's probe said why
        tenants, crews = store.tenants.all(), store.schedule.snapshot().live
        leader, has_a_store = store.terms.leader(), True
    if has_a_store:
        yield "library", partial(_library, settings, registry)
    if lasting := [crew for crew in crews if crew.tickets is None]:
        yield "fleet", partial(_fleet, leader, lasting)
    for tenant in (tenant for tenant in tenants if tenant.is_hosted):
        yield f"tenant {tenant.name}", partial(_code_host, settings, tenant)
    for name, where in registry.linear.items():
        is_known = any(tenant.name == name for tenant in tenants)
        yield f"linear {printable(name)}", partial(_linear, settings, where, is_known)


def _git() -> str:
    version = Git(Path("/"))("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise Fault(f"{version} is too old. Install git 2.38 or later.")
    return version


def _disk(settings: Settings) -> str:
    home = settings.folder("")
    require_space(home)
    return f"{shutil.disk_usage(home).free / 2**30:.1f} GiB free"


def _notifications(settings: Settings) -> str:
    notifying.check_endpoints(settings)
    return f"Apprise can read {count(len(notifying.endpoints(settings)), 'URL')}. Nothing was sent."


def _fleet(leader: str, crews: list[Crew]) -> str:
    workers, hosts = sum(crew.workers for crew in crews), len({crew.host for crew in crews})
    size = f"{count(workers, 'worker')} on {count(hosts, 'host')}"
    if not leader:
        raise Doubt(f"{size}, but no NEXUS to redo a dead one's step. Run `openflows serve`.")
    return f"{size}, led by {leader}"


def _store(settings: Settings) -> str:
    with open_store(settings) as store:
        if found := risks(store.link):
            raise Doubt(" ".join(found))
        kind = "the Redis at OPENFLOWS_REDIS_URL" if settings.redis_url else "a private Redis"
        return f"{kind}, with {count(len(store.tenants.all()), 'tenant')}"


def _repair_the_store(settings: Settings) -> str:
    if settings.redis_url:
        raise Fault(
            "Only the private Redis is repaired here. For the one at OPENFLOWS_REDIS_URL, stop "
            "OpenFlows, run `redis-check-aof --fix` on its file, start it, and run `openflows "
            "pause` before you start OpenFlows."
        )
    if not (copy := embedded.repair(settings.folder("redis"))):
        return "It is not damaged. Nothing was changed."
    with open_store(settings) as store:
        names = [tenant.name for tenant in store.tenants.all()]
        last = [entry.at for entry in store.journal.latest(names, 1)]
        still_open = [ticket.id for name in names for ticket in store.tickets.open(name)]
    since = time.strftime(" after %F %T UTC", time.gmtime(last[0])) if last else ""
    raise Doubt(
        f"Repaired. Whatever was done{since} may be lost, so OpenFlows is paused, and merges "
        f"nothing. Open tickets: {listing(still_open, 50) or 'none'}. Look at `openflows status`, "
        "cancel or reject again what you had, then run `openflows resume`. The damaged files are "
        f"kept in {copy}."
    )


def _registry(settings: Settings) -> str:
    checked_registry(settings)
    path = settings.registry
    return str(path) if path.exists() else f"the defaults; override them in {path}"


def _sandbox(settings: Settings, registry: Registry, surveys: list[Survey]) -> str:
    policy = registry.workspace
    provider = provider_for(settings, policy)
    provider.check(policy.mounts)
    # Under Coder, the check alone starts no workspace.
    with provider.open(Layout(settings.folder("empty"), policy.mounts, builds=True)) as workspace:
        surveys.append(survey(workspace, registry.tools))
    mounts, hosts = count(len(policy.mounts), "mount"), count(len(policy.egress), "egress host")
    return f"{policy.provider}, with {mounts} and {hosts}. {provider.limits()}"


def _tools(settings: Settings, registry: Registry, found: Survey) -> str:
    notes = [found.lack] if found.lack else []
    from_npm = [name for name, tool in registry.tools.items() if tool.npm]
    if from_npm and not shutil.which("npm", path=settings.environ.get("PATH")):
        notes.append(f"To install {listing(from_npm, 20)}, run `sudo apt-get install npm`.")
    if notes:
        raise Doubt(" ".join([*notes, "Only work that uses these tools needs that."]))
    return f"{listing(list(registry.tools), 20)}; each is installed when it is first used"


def _agent(settings: Settings, agent: Agent) -> str:
    check_agent(agent, settings.environ)
    if agent.runtime == "none":
        return "no agent: mechanical checks only"
    return f"{agent.runtime}, at most {agent.max_instances} at once"


def _library(settings: Settings, registry: Registry) -> str:
    with open_store(settings) as store:
        keep_up(Platform(settings, registry, CATALOG, store))
        edition, trouble = in_force(store), refusal(store)
    problems = lint(edition, CATALOG)
    named = {
        *registry.design.skills,
        *(s for agent in registry.agents.values() for s in agent.skills),
    }
    if missing := sorted(named - {skill.name for skill in skills_in(edition)}):
        raise Fault(f"The library has no skills/NAME/SKILL.md for: {listing(missing)}.")
    if trouble or problems:
        raise Doubt(trouble or f"{problems[0]} Try `openflows library update`.")
    return edition.commit[:10] or "as shipped"


def _signing(signing: Signing) -> str:
    check_signing(signing)
    return f"with {signing.key}, as {signing.email}"


def _code_host(settings: Settings, tenant: Tenant) -> str:
    host = remote_host(settings, tenant.path, tenant.fork)
    if lacking := host.api.lacking(tenant.fork):
        raise Fault(" ".join(lacking))
    host.fetch(tenant.base)
    return f"{tenant.path} takes the login"


def _linear(settings: Settings, where: Tracking, is_known: bool) -> str:
    found = duty.check(settings.environ, where)
    if not is_known:
        raise Doubt(f"No tenant has this name yet; see `openflows tenant list`. It is for {found}")
    return found


def _repository(settings: Settings) -> str:
    try:
        root = locate(".")
    except BadInput:
        return "none here; run this in a repository to check its openflows.toml too"
    host, base = LocalHost(settings, str(root)), default_branch(root)
    rules = rules_at(host.mirror, host.fetch(base), base)
    if rules.notice:
        return f"{rules.notice} Run `openflows init`, and commit the file."
    return f"{count(len(rules.config.checks), 'check')} on {base}"
