"""`tenant add`, `list` and `remove`; `export` and `import`."""

from pathlib import Path

from harness.base.text import pluralise
from harness.store.shared import open_store
from nexus import archives
from nexus.cli import env, terminal
from nexus.daemon.startup import open_engine
from nexus.intake.tenants import HostingOptions, RepositoryRef, add_tenant


def add(repo: str, name: str, base: str, config: Path | None, hosting: HostingOptions) -> None:
    settings = env.load_settings()
    repository = RepositoryRef.parse(repo, settings.environ, base, config)
    with open_store(settings) as store:
        tenant, _, notices = add_tenant(store, settings, repository, name, hosting)
    for notice in notices:
        terminal.say(notice, stderr=True)
    terminal.say(f"`{tenant.name}` is {tenant.path}. Its tickets merge into {tenant.base}.")
    if tenant.fork:
        terminal.say(f"Their branches go to {tenant.fork}.")
    if tenant.is_hosted:
        reviews = ", and reviews every pull request" * tenant.reviews_pulls
        terminal.say(f"`openflows serve` builds the issues labelled `{tenant.label}`{reviews}.")


def list_all(json: bool) -> None:
    with open_store(env.load_settings()) as store:
        tenants = store.tenants.all()
        troubles = {t.name: store.host_sync(t.name).errors() for t in tenants}
    if json:
        listed = [
            t.model_dump(include={"name", "path", "base", "host", "label", "fork"})
            | {"review_prs": t.reviews_pulls, "troubles": troubles[t.name]}
            for t in tenants
        ]
        terminal.print_json({"tenants": listed})
    elif tenants:
        rows = ([t.name, t.base, f"{t.host}:{t.path}".lstrip(":")] for t in tenants)
        terminal.print_table(["Tenant", "Base", "Repository"], rows)
        for name, own in troubles.items():
            for trouble in own:
                terminal.say(f"{name}: {trouble}")
    else:
        terminal.say("No tenants yet. Add one with `openflows tenant add PATH --name NAME`.")


def remove(name: str) -> None:
    with open_store(env.load_settings()) as store:
        store.tenants.remove(name)
    terminal.say(f"`{name}` is removed. Its repository was not touched.")


def export(name: str, path: Path, remove: bool) -> None:
    with open_store(env.load_settings()) as store:
        manifest = archives.export_tenant(store, name, path, remove=remove)
    said = (
        f"`{manifest.tenant.name}` is in {path}, with {pluralise(len(manifest.tickets), 'ticket')}."
    )
    terminal.say(said + " It is gone from this store." * remove)


def import_(path: Path) -> None:
    with open_engine(env.load_settings()) as engine:
        manifest, notices = archives.import_tenant(engine, path)
    tenant, tickets = manifest.tenant, pluralise(len(manifest.tickets), "ticket")
    terminal.say(f"`{tenant.name}` is {tenant.path}, with {tickets}.")
    for notice in notices:
        terminal.say(notice)
    if not (tenant.is_hosted or Path(tenant.path).exists()):
        fix = f"openflows tenant add NEW_PATH --name {tenant.name}"
        terminal.say(f"That folder is not on this machine. Next: {fix}", stderr=True)
