"""Which library is in force: the latest commit on its main branch that passed lint."""

import logging

from harness.errors import BadInput, OpenFlowsError
from harness.hosts.local import LocalHost
from harness.library.edition import Edition, as_shipped
from harness.library.lint import lint_commit
from harness.records.tenant import Tenant
from harness.steps.catalog import Platform
from harness.store.shared import SharedStore
from harness.text import numbered

MAIN = "main"
_MOST_PROBLEMS = 20
_log = logging.getLogger("openflows")


def library_tenant(store: SharedStore) -> Tenant | None:
    return next((tenant for tenant in store.tenants.all() if tenant.is_library), None)


def bind_library(platform: Platform) -> Tenant:
    """Its repository need not exist yet, since it is also the tenant of every benchmark."""
    store, settings = platform.store, platform.settings
    here = Tenant(
        name="", path=str(settings.library), base=MAIN, host=settings.host, is_library=True
    )
    names = numbered("library")
    while not (tenant := library_tenant(store)):
        store.tenants.add(here.but(name=next(names)))
    if tenant.host != here.host:
        raise BadInput(
            f"The library is on {tenant.host}, so run this there. To move it here, first run "
            f"`openflows tenant remove {tenant.name}`."
        )
    if tenant.path != here.path:  # the state folder has moved
        store.tenants.update(tenant := here.but(name=tenant.name))
    return tenant


def in_force(store: SharedStore) -> Edition:
    commit, packed = store.library.in_force()
    return Edition.unpacked(packed, commit) if commit else as_shipped()


def keep_up(platform: Platform) -> None:
    """For every process that may start tickets. Whatever is wrong, work goes on."""
    store, settings = platform.store, platform.settings
    tenant = library_tenant(store) if (settings.library / ".git").exists() else None
    if tenant and tenant.is_at(str(settings.library), settings.host):
        try:
            adopt(platform, again=False)
        except OpenFlowsError as error:
            _log.warning(f"Cannot read the library, so the one in force stays. {error}")


def adopt(platform: Platform, *, again: bool = True) -> None:
    """With `again`, a commit that was refused is linted anew: an upgrade may have mended it."""
    settings, stored = platform.settings, platform.store.library
    host = LocalHost(settings, str(settings.library))
    tip, standing = host.tip(MAIN), stored.standing()
    linted, is_due_again = standing.refused or standing.commit, again and standing.refused
    if not tip or (tip == linted and not is_due_again):
        return

    def is_current() -> bool:
        return host.tip(MAIN) == tip

    host.fetch_revisions(tip)
    if problems := lint_commit(host.mirror, tip, platform.catalog):
        stored.refuse(tip, "\n".join(map(str, problems[:_MOST_PROBLEMS])), is_current)
    else:
        stored.adopt(tip, Edition.at(host.mirror, tip).packed(), is_current)


def refusal(store: SharedStore) -> str:
    """For people. Empty if the latest commit is in force."""
    commit, refused, problems = store.library.standing()
    if not refused:
        return ""
    return (
        f"The library's commit {refused[:10]} is refused, and work goes on with "
        f"{commit[:10] or 'the shipped one'}. {problems.partition(chr(10))[0]} "
        "See `openflows library status`."
    )
