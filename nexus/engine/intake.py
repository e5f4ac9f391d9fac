"""Turn what a person asks for into a tenant and its tickets."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.checks.rules import Rules, rules_at
from harness.errors import BadInput
from harness.hosts.local import LocalHost
from harness.hosts.locate import default_branch, locate
from harness.records.config import read_stand_in
from harness.records.events import Submitted
from harness.records.tenant import Tenant
from harness.records.ticket import Ticket
from harness.settings import Settings
from harness.steps.catalog import Platform
from harness.store.shared import SharedStore
from harness.text import one_line, printable, slug

MAX_TASK_BYTES = 64 * 1024
_TENANT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")


class Task(NamedTuple):
    title: str
    body: str


def parse_task(text: str) -> Task:
    if len(text.encode(errors="replace")) > MAX_TASK_BYTES:
        raise BadInput(f"--task is larger than the limit of {MAX_TASK_BYTES // 1024} KiB.")
    text = printable(text).removeprefix("\ufeff").strip()
    if not text:
        raise BadInput("--task is empty. Say what should change; the first line is the title.")
    first, _, rest = text.partition("\n")
    title = one_line(first)
    return Task(title, rest.strip() if title == " ".join(first.split()) else text)


@dataclass(frozen=True)
class Repository:
    """A repository as a person named it."""

    root: Path
    base: str  # empty: the tenant's, or else the default branch
    config: str

    @classmethod
    def at(cls, given: str, base: str = "", config: Path | None = None) -> "Repository":
        return cls(locate(given), base, read_stand_in(config))


def find_tenant(store: SharedStore, settings: Settings, root: Path) -> Tenant | None:
    here = (str(root), settings.host)
    return next((t for t in store.tenants.all() if (t.path, t.host) == here), None)


def read_rules(settings: Settings, tenant: Tenant, base: str) -> Rules:
    host = LocalHost(settings, tenant.path)
    return rules_at(host.mirror, host.fetch(base), base, tenant.config)


def bind(store: SharedStore, settings: Settings, repository: Repository) -> tuple[Tenant, Rules]:
    """The tenant for some tickets. Their `--base` is theirs alone."""
    tenant = find_tenant(store, settings, repository.root)
    if tenant and LocalHost(settings, tenant.path).tip(tenant.base):
        base = tenant.base
    else:
        base = default_branch(repository.root, otherwise=repository.base)
    return _store(store, settings, repository, tenant, base, "")


def add_tenant(
    store: SharedStore, settings: Settings, repository: Repository, name: str
) -> tuple[Tenant, Rules]:
    """Also changes a tenant's base, or follows one whose repository has moved."""
    if name and not _TENANT_NAME.fullmatch(name):
        raise BadInput("--name takes up to 63 letters, digits, dots, hyphens and underscores.")
    tenant = find_tenant(store, settings, repository.root)
    if tenant and name and name != tenant.name:
        raise BadInput(f"{repository.root} is already the tenant `{tenant.name}`.")
    for other in (other for other in store.tenants.all() if other.name == name and not tenant):
        if other.host != settings.host or Path(other.path).exists():
            raise BadInput(f"The name `{name}` is taken by {other.path}.")
        tenant = other
    base = repository.base or (tenant.base if tenant else default_branch(repository.root))
    return _store(store, settings, repository, tenant, base, name)


def _store(
    store: SharedStore,
    settings: Settings,
    repository: Repository,
    known: Tenant | None,
    base: str,
    name: str,
) -> tuple[Tenant, Rules]:
    """Nothing is stored unless the repository is usable."""
    root = repository.root
    config = repository.config or (known.config if known else "")
    tenant = Tenant(name=name, path=str(root), base=base, host=settings.host, config=config)
    rules = read_rules(settings, tenant, repository.base or base)
    if config and not repository.config:
        rules = rules._replace(notice="")  # this command gave no --config to speak of
    if known:
        store.tenants.update(tenant.but(name=known.name))
        return tenant.but(name=known.name), rules
    for option in _numbered(name or slug(root.name.removesuffix(".git"), 40) or "repository"):
        if store.tenants.add(tenant.but(name=option)):
            return tenant.but(name=option), rules
        if raced := find_tenant(store, settings, root):
            return raced, rules
    raise AssertionError("numbers do not run out")


def submit(
    platform: Platform, tenant: Tenant, task: Task, actor: str, base: str = "", flow: str = "change"
) -> Ticket:
    ticket_id = platform.store.tickets.next_id()
    host = LocalHost(platform.settings, tenant.path)
    separator = "-" if host.tip("openflows") else "/"  # a branch cannot also be a folder of them
    stem = f"openflows{separator}{ticket_id}-{slug(task.title, 40)}".rstrip("-")
    ticket = Ticket(
        id=ticket_id,
        tenant=tenant.name,
        flow=flow,
        title=task.title,
        body=task.body,
        base=base or tenant.base,
        # Another state folder may have numbered its tickets the same way.
        branch=next(name for name in _numbered(stem) if host.tip(name) is None),
    )
    return platform.apply(ticket, Submitted(), actor)


def _numbered(stem: str) -> Iterator[str]:
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
