"""`tenant add`, `list` and `remove`; `export` and `import`."""

from pathlib import Path
from typing import Annotated

import typer

from harness.base.text import pluralise
from harness.store.shared import open_store
from nexus import archives
from nexus.cli import env, terminal
from nexus.cli.options import Base, Config, Json, Name, TenantName
from nexus.daemon.startup import open_engine
from nexus.intake.tenants import HostingOptions, RepositoryRef, add_tenant

tenant_app = typer.Typer(no_args_is_help=True)


@tenant_app.command()
def add(
    repo: Annotated[str, typer.Argument(metavar="OWNER/REPO_OR_PATH")],
    name: TenantName = "",
    base: Base = "",
    config: Config = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Starts work. Default: openflows.")
    ] = None,
    fork: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO", help="Push agents' branches here.")
    ] = None,
    review_prs: Annotated[
        bool | None, typer.Option(help="Review other people's pull requests.", show_default=False)
    ] = None,
) -> None:
    """Bind a repository under a name, or change its settings."""
    settings, hosting = env.load_settings(), HostingOptions(label, fork, review_prs)
    repository = RepositoryRef.parse(repo, settings.environ, base, config)
    with open_store(settings) as store:
        tenant, _, notices = add_tenant(store, settings, repository, name, hosting)
    for notice in notices:
        terminal.warn(notice)
    terminal.say(f"`{tenant.name}` is {tenant.path}. Its tickets merge into {tenant.base}.")
    if tenant.fork:
        terminal.say(f"Their branches go to {tenant.fork}.")
    if tenant.is_hosted:
        reviews = ", and reviews every pull request" if tenant.reviews_pulls else ""
        terminal.say(f"`openflows serve` builds the issues labelled `{tenant.label}`{reviews}.")


@tenant_app.command("list")
def list_all(json: Json = False) -> None:
    """List the bound repositories."""
    with open_store(env.load_settings()) as store:
        tenants = store.tenants.all()
        errors = {t.name: store.host_sync(t.name).errors() for t in tenants}
    if json:
        listed = [
            t.model_dump(include={"name", "path", "base", "host", "label", "fork"})
            | {"review_prs": t.reviews_pulls, "troubles": errors[t.name]}
            for t in tenants
        ]
        terminal.print_json({"tenants": listed})
    elif tenants:
        rows = ([t.name, t.base, f"{t.host}:{t.path}".lstrip(":")] for t in tenants)
        terminal.print_table(["Tenant", "Base", "Repository"], rows)
        for name, own in errors.items():
            for error in own:
                terminal.say(f"{name}: {error}")
    else:
        terminal.say("No tenants yet. Add one with `openflows tenant add PATH --name NAME`.")


@tenant_app.command()
def remove(name: Name) -> None:
    """Unbind a repository that has no open ticket."""
    with open_store(env.load_settings()) as store:
        store.tenants.remove(name)
    terminal.say(f"`{name}` is removed. Its repository was not touched.")


def export(
    tenant: Name,
    file: Annotated[Path, typer.Argument()],
    remove: Annotated[
        bool, typer.Option("--remove", help="Then delete it from this store, to move it.")
    ] = False,
) -> None:
    with open_store(env.load_settings()) as store:
        manifest = archives.export_tenant(store, tenant, file, remove=remove)
    tickets = pluralise(len(manifest.tickets), "ticket")
    removed = " It is gone from this store." if remove else ""
    terminal.say(f"`{manifest.tenant.name}` is in {file}, with {tickets}.{removed}")


def import_(file: Annotated[Path, typer.Argument()]) -> None:
    with open_engine(env.load_settings()) as engine:
        manifest, notices = archives.import_tenant(engine, file)
    tenant, tickets = manifest.tenant, pluralise(len(manifest.tickets), "ticket")
    terminal.say(f"`{tenant.name}` is {tenant.path}, with {tickets}.")
    for notice in notices:
        terminal.say(notice)
    if not (tenant.is_hosted or Path(tenant.path).exists()):
        fix = f"openflows tenant add NEW_PATH --name {tenant.name}"
        terminal.warn(f"That folder is not on this machine. Next: {fix}")
