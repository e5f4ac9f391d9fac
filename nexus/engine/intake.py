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


def bind(
    store: SharedStore, settings: Settings, repository: Repository, name: str = ""
) -> tuple[Tenant, Rules]:
    """The repository's tenant, added if it is new. Nothing is stored unless it is usable."""
    if name and not _TENANT_NAME.fullmatch(name):
        raise BadInput("--name takes up to 63 letters, digits, dots, hyphens and underscores.")
    root = repository.root
    if known := find_tenant(store, settings, root):
        if name and name != known.name:
            raise BadInput(f"{root} is already the tenant `{known.name}`.")
        tenant = known.but(config=repository.config or known.config)
        if name and repository.base:
            tenant = tenant.but(base=repository.base)
        elif LocalHost(settings, tenant.path).tip(tenant.base) is None:  # it was renamed
            tenant = tenant.but(base=repository.base or default_branch(root))
        rules = read_rules(settings, tenant, repository.base or tenant.base)
        store.tenants.update(tenant)
        return tenant, rules

    base = repository.base or default_branch(root)
    tenant = Tenant(
        name=name, path=str(root), base=base, host=settings.host, config=repository.config
    )
    rules = read_rules(settings, tenant, base)
    stem = slug(root.name.removesuffix(".git"), 40) or "repository"
    for option in [name] if name else _numbered(stem):
        if store.tenants.add(tenant.but(name=option)):
            return tenant.but(name=option), rules
        if raced := find_tenant(store, settings, root):
            return raced, rules
    raise BadInput(f"The name `{name}` is taken by {store.tenants.get(name).path}.")


def submit(
    platform: Platform, tenant: Tenant, task: Task, actor: str, base: str = "", flow: str = "change"
) -> Ticket:
    ticket_id = platform.store.tickets.next_id()
    stem = f"openflows/{ticket_id}-{slug(task.title, 40)}".rstrip("-")
    host = LocalHost(platform.settings, tenant.path)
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
