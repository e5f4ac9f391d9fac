"""Keep the active library at the latest commit of its main branch that passed lint."""

import logging

from harness.base.errors import InputError, OpenFlowsError
from harness.base.text import numbered_names
from harness.hosts.local import LocalCodeHost
from harness.prompts.snapshot import PromptLibrarySnapshot
from harness.runner.engine import Engine
from harness.store.shared import SharedStore
from harness.tickets.tenant import Tenant
from nexus.features.learning.library.lint import lint_commit

MAIN = "main"
_MAX_PROBLEMS = 20
_log = logging.getLogger("openflows")


def find_library_tenant(store: SharedStore) -> Tenant | None:
    return next((tenant for tenant in store.tenants.all() if tenant.is_library), None)


def bind_library(engine: Engine) -> Tenant:
    """Find or add the library's tenant. Benchmarks use it too, so its repository need not exist."""
    store, settings = engine.store, engine.settings
    here = Tenant(
        name="", path=str(settings.library), base=MAIN, host=settings.host, is_library=True
    )
    names = numbered_names("library")
    while not (tenant := find_library_tenant(store)):
        store.tenants.add(here.replace(name=next(names)))
    if tenant.host != here.host:
        raise InputError(
            f"The library is on {tenant.host}, so run this there. To move it here, first run "
            f"`openflows tenant remove {tenant.name}`."
        )
    if tenant.path != here.path:  # the state folder has moved
        store.tenants.update(tenant := here.replace(name=tenant.name))
    return tenant


def sync_library(engine: Engine) -> None:
    """Activate the library's latest commit, if it is on this host. A failure is only logged."""
    store, settings = engine.store, engine.settings
    tenant = find_library_tenant(store) if (settings.library / ".git").exists() else None
    if tenant and tenant.is_at(str(settings.library), settings.host):
        try:
            activate_latest(engine, again=False)
        except OpenFlowsError as error:
            _log.warning(f"Cannot read the library, so the one in force stays. {error}")


def activate_latest(engine: Engine, *, again: bool = True) -> None:
    """Lint the tip, and activate or reject it. With `again`, retry one that was rejected."""
    settings, stored = engine.settings, engine.store.library
    host = LocalCodeHost(settings, str(settings.library))
    tip, status = host.get_tip(MAIN), stored.status()
    linted = status.refused or status.commit
    should_retry = again and status.refused  # an upgrade may have made it valid
    if not tip or (tip == linted and not should_retry):
        return

    def is_current() -> bool:
        return host.get_tip(MAIN) == tip

    host.fetch_revisions(tip)
    if problems := lint_commit(host.mirror, tip, engine.catalog):
        stored.reject(tip, "\n".join(map(str, problems[:_MAX_PROBLEMS])), is_current)
    else:
        stored.activate(tip, PromptLibrarySnapshot.from_commit(host.mirror, tip).pack(), is_current)


def describe_rejection(store: SharedStore) -> str:
    """Why the library's latest commit is not active. Empty if it is."""
    commit, refused, problems = store.library.status()
    if not refused:
        return ""
    active, first = commit[:10] or "the shipped one", problems.partition("\n")[0]
    summary = f"The library's commit {refused[:10]} is refused, and work goes on with {active}."
    return f"{summary} {first} See `openflows library status`."
