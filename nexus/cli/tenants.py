"""`tenant add`, `list` and `remove`."""

from pathlib import Path

from harness.store.connection import open_store
from nexus.cli import opening, terminal
from nexus.engine.intake import Repository, add_tenant


def add(repo: str, name: str, base: str, config: Path | None) -> None:
    settings, repository = opening.settings(), Repository.at(repo, base, config)
    with open_store(settings) as store:
        tenant, rules = add_tenant(store, settings, repository, name)
    if rules.notice:
        terminal.say(rules.notice, stderr=True)
    terminal.say(f"`{tenant.name}` is {tenant.path}. Its tickets merge into {tenant.base}.")


def list_all(json: bool) -> None:
    with open_store(opening.settings()) as store:
        tenants = store.tenants.all()
    if json:
        terminal.print_json({"tenants": [t.model_dump(exclude={"config"}) for t in tenants]})
    elif tenants:
        rows = ([t.name, t.base, f"{t.host}:{t.path}".lstrip(":")] for t in tenants)
        terminal.print_table(["Tenant", "Base", "Repository"], rows)
    else:
        terminal.say("No tenants yet. Add one with `openflows tenant add PATH --name NAME`.")


def remove(name: str) -> None:
    with open_store(opening.settings()) as store:
        store.tenants.remove(name)
    terminal.say(f"`{name}` is removed. Its repository was not touched.")
