"""`doctor`: try each thing that OpenFlows needs, and name the fix for each that fails."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from harness.base.disk import require_space
from harness.base.errors import InputError, OpenFlowsError, PlatformError
from harness.base.settings import Settings
from harness.base.text import format_list, pluralise, printable
from harness.checks.base_rules import load_repo_config
from harness.config.registry import (
    Registry,
    SigningConfig,
    build_registry,
    load_registry,
)
from harness.git.command import Git
from harness.hosts.factory import open_remote_host
from harness.hosts.local import LocalCodeHost
from harness.hosts.local_repo import find_default_branch, find_repo_root
from harness.runner.commit_rewriter import check_signing_key
from harness.sandbox.protocol import WorkspaceLayout
from harness.sandbox.providers.factory import create_provider
from harness.store import embedded
from harness.store.connection import find_durability_risks
from harness.store.shared import open_store
from harness.tickets.admission import WorkerPool
from harness.tickets.tenant import Tenant
from harness.tools.provisioning import InstalledPrograms, inspect_sandbox
from nexus.cli import env, terminal
from nexus.cli.doctor_models import check_role, needs_its_own_check
from nexus.cli.options import Json
from nexus.daemon import notifier
from nexus.daemon.startup import load_checked_registry
from nexus.ui import Diagnostic, DoctorWarning
from nexus.views.presenters import feature_uis

MIN_GIT_VERSION = (2, 38)  # for `git merge-tree --write-tree`


_REPAIR_HELP = "Only repair the private Redis, if it is damaged."


def doctor(
    json: Json = False, repair: Annotated[bool, typer.Option("--repair", help=_REPAIR_HELP)] = False
) -> int:
    checks = [("store", partial(_repair_store, env.load_settings()))] if repair else _diagnostics()
    results = [{"name": name} | _run_check(check) for name, check in checks]
    if json:
        terminal.print_json({"checks": results})
    else:
        rows = ((_mark(result), result["name"], result["message"]) for result in results)
        terminal.print_table(["", "Check", "Result"], rows)
    return 0 if all(result["ok"] for result in results) else PlatformError.exit_status


def _run_check(check: Callable[[], str]) -> dict[str, Any]:
    try:
        return {"ok": True, "warning": False, "message": check()}
    except DoctorWarning as warning:
        return {"ok": True, "warning": True, "message": printable(str(warning))}
    except OpenFlowsError as error:
        return {"ok": False, "warning": False, "message": printable(str(error))}


def _mark(result: dict[str, Any]) -> Text:
    if not result["ok"]:
        return Text("FIX", style="red")
    return Text("warn", style="yellow") if result["warning"] else Text("ok", style="green")


def _diagnostics() -> Iterator[Diagnostic]:
    yield "system", lambda: f"Linux; state in {env.load_settings().home}"
    try:
        settings = env.load_settings()
    except PlatformError:
        return
    yield "git", _check_git
    yield "disk", partial(_check_disk, settings)
    yield "store", partial(_check_store, settings)
    yield "registry", partial(_check_registry, settings)
    try:
        registry = load_registry(settings)
    except InputError:
        registry = build_registry({})  # so that the other fixes are named in the same run
    inventories: list[InstalledPrograms] = []
    yield "sandbox", partial(_check_sandbox, settings, registry, inventories)
    for found in inventories:  # none, if no sandbox starts
        yield "tools", partial(_check_tools, settings, registry, found)
    for role, agent in registry.agents.items():
        if needs_its_own_check(agent, registry):
            yield role, partial(check_role, settings, registry, agent)
    if registry.signing:
        yield "signing", partial(_check_signing, registry.signing)
    if notifier.list_notification_urls(settings):
        yield "notifications", partial(_check_notifications, settings)
    yield "repository", partial(_check_repository, settings)
    tenants, pools, leader, has_store = [], [], "", False
    with suppress(OpenFlowsError), open_store(settings) as store:  # or the store's check said why
        tenants, pools = store.tenants.all(), store.scheduler.snapshot().live_pools
        leader, has_store = store.locks.leader(), True
    for ui in feature_uis():
        yield from ui.list_diagnostics(settings, registry, tenants if has_store else None)
    if daemons := [pool for pool in pools if pool.tickets is None]:
        yield "fleet", partial(_check_fleet, leader, daemons)
    for tenant in (tenant for tenant in tenants if tenant.is_hosted):
        yield f"tenant {tenant.name}", partial(_check_code_host, settings, tenant)
    for ui in feature_uis():
        yield from ui.list_service_diagnostics(settings, registry, tenants if has_store else None)


def _check_git() -> str:
    version = Git(Path("/"))("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < MIN_GIT_VERSION:
        raise PlatformError(f"{version} is too old. Install git 2.38 or later.")
    return version


def _check_disk(settings: Settings) -> str:
    home = settings.folder("")
    require_space(home)
    return f"{shutil.disk_usage(home).free / 2**30:.1f} GiB free"


def _check_notifications(settings: Settings) -> str:
    notifier.check_notification_urls(settings)
    urls = pluralise(len(notifier.list_notification_urls(settings)), "URL")
    return f"Apprise can read {urls}. Nothing was sent."


def _check_fleet(leader: str, pools: list[WorkerPool]) -> str:
    workers, hosts = sum(pool.workers for pool in pools), len({pool.host for pool in pools})
    size = f"{pluralise(workers, 'worker')} on {pluralise(hosts, 'host')}"
    if not leader:
        raise DoctorWarning(
            f"{size}, but no NEXUS to redo a dead one's step. Run `openflows serve`."
        )
    return f"{size}, led by {leader}"


def _check_store(settings: Settings) -> str:
    with open_store(settings) as store:
        if found := find_durability_risks(store.connection):
            raise DoctorWarning(" ".join(found))
        kind = "the Redis at OPENFLOWS_REDIS_URL" if settings.redis_url else "a private Redis"
        return f"{kind}, with {pluralise(len(store.tenants.all()), 'tenant')}"


def _repair_store(settings: Settings) -> str:
    if settings.redis_url:
        raise PlatformError(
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
    raise DoctorWarning(
        f"Repaired. Whatever was done{since} may be lost, so OpenFlows is paused, and merges "
        f"nothing. Open tickets: {format_list(still_open, 50) or 'none'}. Look at `openflows "
        "status`, cancel or reject again what you had, then run `openflows resume`. The damaged "
        f"files are kept in {copy}."
    )


def _check_registry(settings: Settings) -> str:
    load_checked_registry(settings)
    path = settings.registry
    return str(path) if path.exists() else f"the defaults; override them in {path}"


def _check_sandbox(settings: Settings, registry: Registry, found: list[InstalledPrograms]) -> str:
    policy = registry.workspace
    provider = create_provider(settings, policy)
    provider.check(policy.mounts)
    # Under Coder, the check alone starts no workspace.
    layout = WorkspaceLayout(settings.folder("empty"), policy.mounts, builds=True)
    with provider.open(layout) as workspace:
        found.append(inspect_sandbox(workspace, registry.tools))
    mounts = pluralise(len(policy.mounts), "mount")
    hosts = pluralise(len(policy.egress), "egress host")
    return f"{policy.provider}, with {mounts} and {hosts}. {provider.describe_limits()}"


def _check_tools(settings: Settings, registry: Registry, found: InstalledPrograms) -> str:
    notes = [found.lack] if found.lack else []
    from_npm = [name for name, tool in registry.tools.items() if tool.npm]
    if from_npm and not shutil.which("npm", path=settings.environ.get("PATH")):
        notes.append(f"To install {format_list(from_npm, 20)}, run `sudo apt-get install npm`.")
    if notes:
        raise DoctorWarning(" ".join([*notes, "Only work that uses these tools needs that."]))
    return f"{format_list(list(registry.tools), 20)}; each is installed when it is first used"


def _check_signing(signing: SigningConfig) -> str:
    check_signing_key(signing)
    return f"with {signing.key}, as {signing.email}"


def _check_code_host(settings: Settings, tenant: Tenant) -> str:
    host = open_remote_host(settings, tenant.path, tenant.fork)
    if missing := host.api.find_missing_permissions(tenant.fork):
        raise PlatformError(" ".join(missing))
    host.fetch(tenant.base)
    return f"{tenant.path} takes the login"


def _check_repository(settings: Settings) -> str:
    try:
        root = find_repo_root(".")
    except InputError:
        return "none here; run this in a repository to check its openflows.toml too"
    host, base = LocalCodeHost(settings, str(root)), find_default_branch(root)
    rules = load_repo_config(host.mirror, host.fetch(base), base)
    if rules.notice:
        return f"{rules.notice} Run `openflows init`, and commit the file."
    return f"{pluralise(len(rules.config.checks), 'check')} on {base}"
