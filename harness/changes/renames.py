"""Follow a repository that was renamed or moved, and a base branch that was renamed."""

import shlex
from contextlib import suppress
from pathlib import Path

from harness.base.errors import InputError, NeedsOperatorError, OpenFlowsError
from harness.base.settings import Settings
from harness.hosts.address import parse_address
from harness.hosts.factory import create_api
from harness.hosts.local import LocalCodeHost
from harness.hosts.local_repo import find_renamed_branch, find_repo_root
from harness.hosts.protocol import CodeHost
from harness.runner.ticket_context import TicketContext
from harness.store.shared import SharedStore
from harness.tickets.change import ChangeState
from harness.tickets.events import BaseRenamed
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import BRANCH_PREFIXES


def find_current_url(settings: Settings, url: str) -> str:
    """Return a hosted repository's current URL, or `url` if the server does not say."""
    with suppress(OpenFlowsError):
        address = parse_address(url, settings.environ)
        name = create_api(address, settings.environ).get_current_name()
        if name.lower() != address.name.lower():
            return parse_address(f"{address.server}/{name}", settings.environ).url
    return url


def follow_repository(store: SharedStore, settings: Settings, tenant: Tenant) -> Tenant:
    """Update a hosted tenant with the current names of its repository and its fork."""
    path, server = find_current_url(settings, tenant.path), tenant.path.rsplit("/", 2)[0] + "/"
    fork = tenant.fork and find_current_url(settings, server + tenant.fork).removeprefix(server)
    if (path, fork) == (tenant.path, tenant.fork):
        return tenant
    for other in store.tenants.all():
        if other.name != tenant.name and other.is_at(path, ""):
            raise NeedsOperatorError(
                f"{tenant.path} is now {path}, which is also the tenant `{other.name}`. Run "
                f"`openflows tenant remove {other.name}`, then retry."
            )
    store.tenants.update(moved := store.tenants.get(tenant.name).replace(path=path, fork=fork))
    return moved


def is_folder_gone(settings: Settings, tenant: Tenant) -> bool:
    if tenant.is_hosted or tenant.is_library or tenant.host != settings.host:
        return False
    with suppress(InputError):
        return str(find_repo_root(tenant.path)) != tenant.path
    return not (Path(tenant.path, ".git").is_dir() or Path(tenant.path, "HEAD").exists())


def has_moved_to(store: SharedStore, settings: Settings, tenant: Tenant, path: str) -> bool:
    """Whether the tenant's repository is now at `path`. A folder must hold the tenant's work."""
    if tenant.is_hosted != (not path.startswith("/")):
        return False
    if tenant.is_hosted:
        return find_current_url(settings, tenant.path).lower() == path.lower()
    if not is_folder_gone(settings, tenant):
        return False
    host = LocalCodeHost(settings, path)
    if tickets := store.tickets.open(tenant.name):  # another clone would lack their branches
        pushed = {t.branch: ChangeState.of(t).pushed for t in tickets if t.flow == "change"}
        return any(head and host.get_tip(branch) == head for branch, head in pushed.items())
    merged = store.tickets.ended_since(tenant.name, "merged", 0)[-1:]
    return any(host.contains(f"refs/heads/{t.base}", ChangeState.of(t).landing) for t in merged)


def follow_branch(store: SharedStore, tenant: Tenant, host: CodeHost, branch: str) -> str:
    """Return the new name of a missing branch, or "" if nothing shows that it was renamed."""
    if (known := tenant.renamed_branches.get(branch)) and host.has_base(known):
        return known
    if host.api:
        new = host.api.get_default_branch() if branch == tenant.default_branch else ""
    else:
        new = "" if tenant.is_library else find_renamed_branch(Path(tenant.path), branch)
    if not new or not host.has_base(new):
        return ""
    store.tenants.update(store.tenants.get(tenant.name).with_branch_renamed(branch, new))
    return new


def follow_base(context: TicketContext) -> BaseRenamed:
    """Find the new name of a ticket's missing base branch."""
    ticket, tenant, host, old = context.ticket, context.tenant, context.host, context.ticket.base
    if ticket.trial or old.startswith(BRANCH_PREFIXES):
        message = f"The branch {old} is gone. Restore it and retry, or cancel."
        raise NeedsOperatorError(message, public=True)
    new = follow_branch(context.store, tenant, host, old)
    if not new and host.api and ticket.flow == "change" and (pr := context.change.pr):
        new = host.api.get_pull(pr.number).base  # a server moves its pull requests along
    if not (new and host.has_base(new)):
        raise build_missing_base_error(tenant, old)
    return BaseRenamed(old=old, new=new)


def build_missing_base_error(tenant: Tenant, branch: str) -> InputError:
    return InputError(
        f"{tenant.path} has no branch `{branch}` any more. Restore it, or if it was renamed, run "
        f"`openflows tenant add {shlex.quote(tenant.path)} --base NEW_NAME`. Then try again.",
        public=f"The base branch {branch} is gone.",
    )
