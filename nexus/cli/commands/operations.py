"""The commands that set OpenFlows up and keep it running."""

from pathlib import Path
from typing import Annotated

import typer

from nexus.cli.commands.options import Base, Config, Json, Repo, Tenant, Workers

_PANEL = "Set up and operate"

app = typer.Typer()
tenant_app = typer.Typer(help="Bind repositories.", no_args_is_help=True)
token_app = typer.Typer(help="Say who may use the board and its API.", no_args_is_help=True)


@app.command(rich_help_panel=_PANEL)
def init(
    repo: Repo = ".",
    yes: Annotated[bool, typer.Option("--yes", help="Accept the mounts and hosts.")] = False,
) -> int:
    """Write openflows.toml, and try it in a sandbox."""
    from nexus.cli import init as initialising

    return initialising.init_repository(repo, yes)


@app.command(rich_help_panel=_PANEL)
def doctor(
    json: Json = False,
    repair: Annotated[
        bool, typer.Option("--repair", help="Only repair the private Redis, if it is damaged.")
    ] = False,
) -> int:
    """Check the set-up, and name each fix."""
    from nexus.cli import doctor

    return doctor.repair(json) if repair else doctor.diagnose(json)


@app.command(rich_help_panel=_PANEL, context_settings={"ignore_unknown_options": True})
def guard(command: Annotated[str, typer.Argument()]) -> int:
    """Say if FORGE's shell guard allows a command. Runs nothing."""
    from forge_agent.guard.rules import check_command

    rule = check_command(command)
    print(rule or "Allowed.")
    return 1 if rule else 0


@app.command(rich_help_panel=_PANEL)
def serve(
    workers: Workers = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="For the board. Default: 127.0.0.1:8040.")
    ] = "",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Answer to this name too. Repeatable.")
    ] = None,
    no_link: Annotated[
        bool, typer.Option("--no-link", help="Print no link that logs in, as for a service.")
    ] = False,
) -> None:
    """Keep NEXUS, its workers and the board up."""
    from nexus.cli import serve as serving

    serving.run_serve(workers, listen, allow_host or [], not no_link)


@app.command(rich_help_panel=_PANEL)
def worker(
    workers: Workers = None,
    role: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this role; nexus merges. Repeatable."),
    ] = None,
    tenant: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this tenant. Repeatable.")
    ] = None,
) -> None:
    """Add workers to a running NEXUS, from any host."""
    from nexus.cli import serve as serving

    serving.run_workers(workers, role or None, tenant or [])


@app.command(rich_help_panel=_PANEL)
def pause() -> None:
    """Start no more steps. Running ones finish."""
    from nexus.cli import serve as serving

    serving.set_paused(True)


@app.command(rich_help_panel=_PANEL)
def resume() -> None:
    """Start steps again."""
    from nexus.cli import serve as serving

    serving.set_paused(False)


@app.command(rich_help_panel=_PANEL)
def export(
    tenant: Annotated[str, typer.Argument()],
    file: Annotated[Path, typer.Argument()],
    remove: Annotated[
        bool, typer.Option("--remove", help="Then delete it from this store, to move it.")
    ] = False,
) -> None:
    """Write a tenant and all its tickets to a file."""
    from nexus.cli import tenants

    tenants.export(tenant, file, remove)


@app.command("import", rich_help_panel=_PANEL)
def import_(file: Annotated[Path, typer.Argument()]) -> None:
    """Add the tenant that is in such a file."""
    from nexus.cli import tenants

    tenants.import_(file)


app.add_typer(tenant_app, name="tenant", rich_help_panel=_PANEL)


@tenant_app.command("add")
def tenant_add(
    repo: Annotated[str, typer.Argument(metavar="OWNER/REPO_OR_PATH")],
    name: Tenant = "",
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
    from nexus.cli import tenants
    from nexus.intake.tenants import HostingOptions

    tenants.add(repo, name, base, config, HostingOptions(label, fork, review_prs))


@tenant_app.command("list")
def tenant_list(json: Json = False) -> None:
    """List the bound repositories."""
    from nexus.cli import tenants

    tenants.list_all(json)


@tenant_app.command("remove")
def tenant_remove(name: Annotated[str, typer.Argument()]) -> None:
    """Unbind a repository that has no open ticket."""
    from nexus.cli import tenants

    tenants.remove(name)


app.add_typer(token_app, name="token", rich_help_panel=_PANEL)


@token_app.command("add")
def token_add(
    name: Annotated[str, typer.Argument(help="Recorded with its decisions. Default: you.")] = "",
    days: Annotated[
        int, typer.Option(metavar="N", min=1, max=3650, help="How long it lasts.")
    ] = 90,
    json: Json = False,
) -> None:
    """Make a token, and print a link that logs in with it."""
    from nexus.cli import tokens

    tokens.add(name, days, json)


@token_app.command("list")
def token_list(json: Json = False) -> None:
    """List who has one, and until when."""
    from nexus.cli import tokens

    tokens.list_all(json)


@token_app.command("remove")
def token_remove(name: Annotated[str, typer.Argument()]) -> None:
    """Take back all of this name's, which logs it out everywhere."""
    from nexus.cli import tokens

    tokens.remove(name)
