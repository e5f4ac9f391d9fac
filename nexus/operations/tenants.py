"""Find the tenant that a client means. Only the server's host can bind a new one."""

import re

from harness.base.errors import NotFoundError
from harness.base.text import format_list, one_line
from harness.runner.engine import Engine
from harness.tickets.tenant import Tenant
from nexus.operations.requests import Actor
from nexus.protocol.requests import TenantRequest
from nexus.protocol.responses import TenantResponse

# git's spellings of an address: https://user@host:443/path, ssh://host/path and user@host:path.
_ADDRESS = re.compile(r"(?:[\w+]+://(?:[^@/]*@)?([^:/]*)(?::\d*)?|(?:[^@/]*@)?([^:/]+):)(.*)", re.S)


def find_tenant(engine: Engine, _: Actor, request: TenantRequest) -> TenantResponse:
    """The tenant that `repo` names, or with none, the only one."""
    tenants, given = engine.store.tenants.all(), request.repo
    if given:
        found = [t for t in tenants if t.name == given] or [t for t in tenants if is_at(t, given)]
    else:
        found = [tenant for tenant in tenants if not tenant.is_library]
    if len(found) != 1:
        names = format_list([tenant.name for tenant in found or tenants], 20) or "none"
        what = f"for `{one_line(given, 100)}`" if given else "to use"
        raise NotFoundError(
            f"Cannot tell which of the server's tenants is the one {what}. Give --repo one of "
            f"these names: {names}. `openflows tenant add`, on the server's host, binds another."
        )
    [tenant] = found
    return TenantResponse(
        name=tenant.name,
        open_tickets=[ticket.id for ticket in engine.store.tickets.open(tenant.name)],
        how_to_add_work=_advise_on_new_work(tenant),
    )


def is_at(tenant: Tenant, given: str) -> bool:
    """Whether `given` is its path, its OWNER/REPO, or its address in any of git's spellings."""
    (host, path), (own_host, own_path) = _split_address(given), _split_address(tenant.path)
    return path == own_path and (host == own_host or not (host and own_host))


def _split_address(address: str) -> tuple[str, str]:
    found = _ADDRESS.fullmatch(address)
    host, path = (found[1] or found[2] or "", found[3]) if found else ("", address)
    return host.lower(), path.strip("/").removesuffix(".git").strip("/").lower()


def _advise_on_new_work(tenant: Tenant) -> str:
    if tenant.label:
        return f"Label an issue `{tenant.label}`, or add --issue or --task."
    if tenant.is_hosted:
        return f"Add --issue or --task. For labelled issues: `openflows tenant add {tenant.path}`."
    return "Add one with --task."
