"""What a process offers to work on, and whether it could."""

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
    """Fail before any work starts, if work could only fail."""
    registry = engine.registry
    playing = _role_limits(engine, roles)
    for agent in (agent for role, agent in registry.agents.items() if role in playing):
        check_agent(agent, engine.settings.environ)
    check_signing_key(registry.signing)
    provider = create_provider(engine.settings, registry.workspace)
    make_space(engine.settings.folder(""), provider.sweep)
    provider.check(registry.workspace.mounts)


def check_logins(engine: Engine, crew: WorkerPool) -> None:
    """A worker without one would block the tickets that the other hosts could have done."""
    for tenant in engine.store.tenants.all():
        if tenant.is_hosted and (crew.tenants is None or tenant.name in crew.tenants):
            try:
                has_login = bool(
                    open_remote_host(engine.settings, tenant.path).api.get_git_login()[1]
                )
            except InputError:  # its server is not one that this host's variables name
                has_login = False
            except OpenFlowsError:  # there is one, and its trouble is that tenant's alone
                has_login = True
            if not has_login:
                raise PlatformError(
                    f"This host has no login for `{tenant.name}` ({tenant.path}). Set the same "
                    "variables as for `serve`, or name the other tenants with --tenant."
                )


def default_worker_count(engine: Engine, roles: Roles = None) -> int:
    """Enough workers to fill every slot, and one to merge. The occasional roles borrow these."""
    limits, agents = _role_limits(engine, roles), engine.registry.agents
    own = [limits[role] or 1 for role in limits if role == NEXUS_ROLE or not agents[role].like]
    return sum(own) or max(limit or 1 for limit in limits.values())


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
        limits=_role_limits(engine, roles) if workers else {},
        tenants=frozenset(engine.store.tenants.get(name).name for name in tenants) or None,
        tickets=None if tickets is None else frozenset(tickets),
    )


def _role_limits(engine: Engine, roles: Roles) -> dict[str, int | None]:
    agents = engine.registry.agents.items()
    limits = {**{role: agent.max_instances for role, agent in agents}, NEXUS_ROLE: None}
    for role in set(roles or ()) - limits.keys():
        raise InputError(
            f"There is no role `{one_line(role, 40)}`. There are: {', '.join(limits)}."
        )
    return {role: limit for role, limit in limits.items() if roles is None or role in roles}
