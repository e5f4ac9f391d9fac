"""Register a repository, in a folder or on a server, as a tenant, and look tenants up."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.settings import Settings
from harness.base.text import format_list, numbered_names, one_line, slugify
from harness.changes import renames
from harness.checks.base_rules import load_repo_config
from harness.config.registry import load_registry
from harness.config.repo_config import read_fallback_config
from harness.git.command import Git
from harness.hosts.address import is_remote, parse_address
from harness.hosts.factory import open_host, open_remote_host
from harness.hosts.local_repo import find_default_branch, find_repo_root, get_unborn_branch
from harness.hosts.protocol import CodeHost
from harness.hosts.remote import RemoteCodeHost
from harness.store.shared import SharedStore
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import BRANCH_PREFIXES
from nexus.intake.merge_obstacles import find_merge_obstacles

DEFAULT_LABEL = "openflows"
TENANT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")
_CI_SECRETS_WARNING = (
    "The repository's CI will run agents' branches, with its secrets. A change to CI files waits "
    "for you, but any code that CI runs can read what it is given."
)
_FORK_HINT = "To push to a fork instead: `openflows tenant add {} --fork OWNER/REPO`."


@dataclass(frozen=True)
class RepositoryRef:
    """A repository as a person named it."""

    path: str  # a folder, or a URL
    base: str  # empty: the tenant's, or else the default branch
    config: str

    @classmethod
    def parse(
        cls, given: str, environ: Mapping[str, str], base: str = "", config: Path | None = None
    ) -> "RepositoryRef":
        is_a_server = is_remote(given) and not Path(given).exists()
        path = parse_address(given, environ).url if is_a_server else str(find_repo_root(given))
        return cls(path, base, read_fallback_config(config))


class HostingOptions(NamedTuple):
    """`tenant add`'s choices for a repository on a server. None leaves one as it is."""

    label: str | None = None
    fork: str | None = None
    reviews_pulls: bool | None = None


class TenantBinding(NamedTuple):
    tenant: Tenant
    host: CodeHost
    notices: list[str]  # for a person


def bind_tenant(
    store: SharedStore, settings: Settings, repository: RepositoryRef, *, may_be_empty: bool = False
) -> TenantBinding:
    """Find or create the tenant for new tickets. Their `--base` does not change the tenant's."""
    repository, known = _resolve_repository(store, settings, repository)
    tenant = known or _draft_tenant(settings, repository)
    is_empty = may_be_empty and open_host(settings, tenant).is_empty()
    if is_empty and not tenant.is_hosted:
        tenant = tenant.replace(base=get_unborn_branch(Path(tenant.path)))
    elif not known:
        tenant = tenant.replace(base=_default_branch(settings, tenant, otherwise=repository.base))
    elif not is_empty:
        may_guess = not tenant.is_hosted
        tenant = _with_current_base(store, settings, tenant, repository.base, may_guess=may_guess)
    return _save_tenant(store, settings, repository, tenant, is_new=not known, is_empty=is_empty)


def add_tenant(
    store: SharedStore,
    settings: Settings,
    repository: RepositoryRef,
    name: str,
    hosting: HostingOptions,
) -> TenantBinding:
    """Add a tenant or change its settings. This also records a move that left no trace."""
    if name and not TENANT_NAME.fullmatch(name):
        raise InputError("--name takes up to 63 letters, digits, dots, hyphens and underscores.")
    repository, known = _resolve_repository(store, settings, repository, name)
    if known and known.is_library:
        raise InputError(f"{repository.path} is the library, which has no settings.")
    new = _draft_tenant(settings, repository)
    if known and name and name != known.name:
        raise InputError(
            f"{repository.path} is already the tenant `{known.name}`. To bind it as `{name}`, run "
            f"`openflows tenant remove {known.name}` first."
        )
    if not known and (other := next((t for t in store.tenants.all() if t.name == name), None)):
        if new.is_hosted or not renames.is_folder_gone(settings, other):
            raise InputError(f"The name `{name}` is taken by {other.path}.")
        known = other.replace(path=repository.path)
    tenant = _with_hosting(store, settings, known or new.replace(name=name), hosting)
    if known and repository.base:
        tenant = _with_lost_bases_renamed(store, settings, tenant, repository.base)
    elif known:
        tenant = _with_current_base(store, settings, tenant, "")
    base = repository.base or tenant.base or _default_branch(settings, tenant)
    tenant = tenant.replace(base=base)
    return _save_tenant(store, settings, repository, tenant, is_new=not known, verify=True)


def _resolve_repository(
    store: SharedStore, settings: Settings, repository: RepositoryRef, name: str = ""
) -> tuple[RepositoryRef, Tenant | None]:
    """Return the repository under its current name, and its tenant, following any rename."""
    known = find_tenant(store, settings, repository.path)
    if not (known or repository.path.startswith("/")):
        repository = replace(repository, path=renames.find_current_url(settings, repository.path))
        known = find_tenant(store, settings, repository.path)
    if known:
        known = renames.follow_repository(store, settings, known) if known.is_hosted else known
        return replace(repository, path=known.path), known
    for tenant in (tenant for tenant in store.tenants.all() if name in ("", tenant.name)):
        if renames.has_moved_to(store, settings, tenant, repository.path):
            store.tenants.update(moved := tenant.replace(path=repository.path))
            return repository, moved
    return repository, None


def refresh_tenant(
    store: SharedStore, settings: Settings, tenant: Tenant, base: str = ""
) -> Tenant:
    """Follow renames, for a command that names a tenant and perhaps a `base` of its own."""
    tenant = renames.follow_repository(store, settings, tenant) if tenant.is_hosted else tenant
    return _with_current_base(store, settings, tenant, base)


def _with_current_base(
    store: SharedStore, settings: Settings, tenant: Tenant, named: str, *, may_guess: bool = False
) -> Tenant:
    host, old = open_host(settings, tenant), tenant.base
    if host.has_base(old) or renames.is_folder_gone(settings, tenant):
        return tenant
    if new := renames.follow_branch(store, tenant, host, old):
        return tenant.with_branch_renamed(old, new)
    if may_guess:  # for new tickets only
        return tenant.replace(base=_default_branch(settings, tenant, otherwise=named))
    if named or host.is_empty():
        return tenant
    raise renames.build_missing_base_error(tenant, old)


def _with_lost_bases_renamed(
    store: SharedStore, settings: Settings, tenant: Tenant, base: str
) -> Tenant:
    """Move tickets whose base is gone to `base`, unless that base is a branch of ours."""
    host, tickets = open_host(settings, tenant), store.tickets.open(tenant.name)
    for old in {tenant.base, *(ticket.base for ticket in tickets if not ticket.trial)} - {base}:
        if not (old.startswith(BRANCH_PREFIXES) or host.has_base(old)):
            new = old != tenant.base and renames.follow_branch(store, tenant, host, old)
            tenant = tenant.with_branch_renamed(old, new or base)
    return tenant


def reject_library_tenant(tenant: Tenant) -> None:
    if tenant.is_library:
        message = "A person decides each change to the library, so use `openflows run` there."
        raise InputError(message)


def _is_library_checkout(settings: Settings, path: str) -> bool:
    if not (own := settings.library / ".git").exists():
        return False
    common = Git(Path(path)).try_run("rev-parse", "--path-format=absolute", "--git-common-dir")
    return common is not None and own.samefile(common)


def _draft_tenant(settings: Settings, repository: RepositoryRef) -> Tenant:
    if repository.path.startswith("/") and _is_library_checkout(settings, repository.path):
        raise InputError(
            f"{repository.path} is the library, or a worktree of it. Run `openflows library init`, "
            "and submit to the tenant that it names."
        )
    tenant = Tenant(name="", path=repository.path, base="")
    return tenant if tenant.is_hosted else tenant.replace(host=settings.host)


def find_tenant(store: SharedStore, settings: Settings, path: str) -> Tenant | None:
    return next((t for t in store.tenants.all() if t.is_at(path, settings.host)), None)


def _default_branch(settings: Settings, tenant: Tenant, otherwise: str = "") -> str:
    if tenant.is_hosted:
        return open_remote_host(settings, tenant.path).api.get_default_branch()
    return find_default_branch(Path(tenant.path), otherwise)


def _with_hosting(
    store: SharedStore, settings: Settings, tenant: Tenant, hosting: HostingOptions
) -> Tenant:
    chosen = {name: value for name, value in hosting._asdict().items() if value is not None}
    if not tenant.is_hosted:
        if chosen:
            raise InputError("--label, --fork and --review-prs are for a repository on a server.")
        return tenant
    label = hosting.label
    if label is not None and not re.fullmatch(r"[^\s,]([^,]{0,48}[^\s,])?", one_line(label)):
        raise InputError("--label takes 1 to 50 characters, and no comma.")
    if hosting.fork:
        server = parse_address(tenant.path, settings.environ).server
        fork = hosting.fork if "://" in hosting.fork else f"{server}/{hosting.fork}"
        address = parse_address(fork, settings.environ)
        if address.server != server or address.url.lower() == tenant.path.lower():
            raise InputError(f"--fork takes another repository on {server}.")
        chosen["fork"] = address.name
    if chosen.get("fork", tenant.fork) != tenant.fork and store.tickets.open(tenant.name):
        raise InputError("--fork cannot change while the tenant has open tickets.")
    return tenant.replace(**chosen | {"label": one_line(label or tenant.label or DEFAULT_LABEL)})


def _save_tenant(
    store: SharedStore,
    settings: Settings,
    repository: RepositoryRef,
    tenant: Tenant,
    *,
    is_new: bool,
    verify: bool = False,
    is_empty: bool = False,
) -> TenantBinding:
    """Store the tenant if its repository is usable. A new one's access is always verified."""
    tenant, verify = tenant.replace(config=repository.config or tenant.config), verify or is_new
    host, base = open_host(settings, tenant), repository.base or tenant.base
    checks_access = host.api and (not host.api.get_git_login()[1] or verify)
    if host.api and checks_access and (missing := host.api.find_missing_permissions(tenant.fork)):
        raise NeedsOperatorError(" ".join([f"{tenant.path} cannot be used yet.", *missing]))
    notices = []
    if not is_empty:
        loaded = load_repo_config(host.mirror, host.fetch(base), base, tenant.config)
        notice = loaded.notice
        # A notice about --config is shown only if this command gave one.
        notices = [notice] if notice and (repository.config or not tenant.config) else []
        if verify and isinstance(host, RemoteCodeHost):
            notices += find_merge_obstacles(host, base, load_registry(settings), loaded.config)
    if host.api and (verify or not tenant.default_branch):
        tenant = tenant.replace(default_branch=host.api.get_default_branch())
    if host.api and verify:
        if tenant.label:
            host.api.ensure_label(tenant.label, "OpenFlows builds this")
        if not tenant.fork:
            notices.append(f"{_CI_SECRETS_WARNING} {_FORK_HINT.format(tenant.path)}")
    if not is_new:
        store.tenants.update(tenant)
        return TenantBinding(tenant, host, notices)
    stem = slugify(tenant.path.rpartition("/")[2].removesuffix(".git"), 40) or "repository"
    for option in numbered_names(tenant.name or stem):
        if store.tenants.add(tenant.replace(name=option)):
            return TenantBinding(tenant.replace(name=option), host, notices)
        if raced := find_tenant(store, settings, tenant.path):
            return TenantBinding(raced, host, notices)
    raise AssertionError("numbers do not run out")


def resolve_tenant(store: SharedStore, settings: Settings, name: str) -> Tenant:
    """Return the named tenant, or else the current folder's, or else the only one."""
    if name:
        return store.tenants.get(name)
    with suppress(InputError):
        if here := find_tenant(store, settings, str(find_repo_root("."))):
            return here
    others = [tenant for tenant in store.tenants.all() if not tenant.is_library]
    if len(others) == 1:
        return others[0]
    if others:
        names = format_list([tenant.name for tenant in others], 20)
        raise InputError(f"Add --tenant NAME. There are: {names}.")
    raise InputError("There is no tenant yet. Add one with `openflows tenant add PATH`.")
