"""Which library is in force: the latest commit on its main branch that passed lint."""

import logging

from harness.base.errors import InputError, OpenFlowsError
from harness.base.text import numbered_names
from harness.hosts.local import LocalCodeHost
from harness.prompts.snapshot import PromptSnapshot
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
    """Its repository need not exist yet, since it is also the tenant of every benchmark."""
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
    """For every process that may start tickets. Whatever is wrong, work goes on."""
    store, settings = engine.store, engine.settings
    tenant = find_library_tenant(store) if (settings.library / ".git").exists() else None
    if tenant and tenant.is_at(str(settings.library), settings.host):
        try:
            activate_latest(engine, again=False)
        except OpenFlowsError as error:
            _log.warning(f"Cannot read the library, so the one in force stays. {error}")


def activate_latest(engine: Engine, *, again: bool = True) -> None:
    """With `again`, a commit that was refused is linted anew: an upgrade may have mended it."""
    settings, stored = engine.settings, engine.store.library
    host = LocalCodeHost(settings, str(settings.library))
    tip, standing = host.get_tip(MAIN), stored.status()
    linted, is_due_again = standing.refused or standing.commit, again and standing.refused
    if not tip or (tip == linted and not is_due_again):
        return

    def is_current() -> bool:
        return host.get_tip(MAIN) == tip

    host.fetch_revisions(tip)
    if problems := lint_commit(host.mirror, tip, engine.catalog):
        stored.reject(tip, "\n".join(map(str, problems[:_MAX_PROBLEMS])), is_current)
    else:
        stored.activate(tip, PromptSnapshot.from_commit(host.mirror, tip).pack(), is_current)


def describe_rejection(store: SharedStore) -> str:
    """For people. Empty if the latest commit is in force."""
    commit, refused, problems = store.library.status()
    if not refused:
        return ""
    return (
        f"The library's commit {refused[:10]} is refused, and work goes on with "
        f"{commit[:10] or 'the shipped one'}. {problems.partition(chr(10))[0]} "
        "See `openflows library status`."
    )
