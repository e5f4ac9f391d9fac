"""Describe a process's worker pool, and check that this host can do its work."""

import secrets
from collections.abc import Collection

from harness.base.disk import make_space
from harness.base.errors import InputError, OpenFlowsError, PlatformError
from harness.base.text import one_line
from harness.hosts.factory import open_remote_host
from harness.runner.commit_rewriter import check_signing_key
from harness.runner.engine import Engine
from harness.runtimes.catalog import check_agent
from harness.sandbox.providers.factory import create_provider
from harness.tickets.admission import WorkerPool
from harness.tickets.ticket import NEXUS_ROLE

Roles = Collection[str] | None  # None: all


def check_ready(engine: Engine, roles: Roles = None) -> None:
    """Raise before any work starts if an agent, the signing key, disk or sandbox is unusable."""
    registry = engine.registry
    limits = _get_role_limits(engine, roles)
    for role, agent in registry.agents.items():
        if role in limits:
            check_agent(agent, engine.settings.environ)
    check_signing_key(registry.signing)
    provider = create_provider(engine.settings, registry.workspace)
    make_space(engine.settings.folder(""), provider.sweep)
    provider.check(registry.workspace.mounts)


def check_logins(engine: Engine, pool: WorkerPool) -> None:
    """Raise if a tenant's code host has no login here: its tickets would block on this host."""
    for tenant in engine.store.tenants.all():
        if tenant.is_hosted and (pool.tenants is None or tenant.name in pool.tenants):
            try:
                api = open_remote_host(engine.settings, tenant.path).api
                has_login = bool(api.get_git_login()[1])
            except InputError:  # its server is not one that this host's variables name
                has_login = False
            except OpenFlowsError:  # it has a login, and this error affects only that tenant
                has_login = True
            if not has_login:
                raise PlatformError(
                    f"This host has no login for `{tenant.name}` ({tenant.path}). Set the same "
                    "variables as for `serve`, or name the other tenants with --tenant."
                )


def count_default_workers(engine: Engine, roles: Roles = None) -> int:
    """Enough workers for every slot, and one to merge. Occasional roles share these."""
    limits, agents = _get_role_limits(engine, roles), engine.registry.agents
    counts = [limits[role] or 1 for role in limits if role == NEXUS_ROLE or not agents[role].like]
    return sum(counts) or max(limit or 1 for limit in limits.values())


def new_pool(
    engine: Engine,
    workers: int,
    roles: Roles = None,
    *,
    tenants: Collection[str] = (),
    tickets: Collection[str] | None = None,
) -> WorkerPool:
    return WorkerPool(
        name=secrets.token_hex(6),
        host=engine.settings.host,
        workers=workers,
        limits=_get_role_limits(engine, roles) if workers else {},
        tenants=frozenset(engine.store.tenants.get(name).name for name in tenants) or None,
        tickets=None if tickets is None else frozenset(tickets),
    )


def _get_role_limits(engine: Engine, roles: Roles) -> dict[str, int | None]:
    agents = engine.registry.agents.items()
    limits = {**{role: agent.max_instances for role, agent in agents}, NEXUS_ROLE: None}
    if unknown := set(roles or ()) - limits.keys():
        role = one_line(unknown.pop(), 40)
        raise InputError(f"There is no role `{role}`. There are: {', '.join(limits)}.")
    return {role: limit for role, limit in limits.items() if roles is None or role in roles}
