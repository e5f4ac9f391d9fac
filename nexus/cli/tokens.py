"""`token add`, `list` and `remove`."""

import re
from typing import Annotated

import typer

from harness.base.errors import InputError
from harness.base.scopes import Scope
from harness.base.text import one_line, pluralise
from harness.store.shared import open_store
from nexus.cli import env, terminal
from nexus.cli.options import Json, Name
from nexus.web.addresses import DEFAULT_URL, login_link, public_url

_NAME = re.compile(r"\w[\w .@+-]{0,62}(?<! )")


token_app = typer.Typer(no_args_is_help=True)


@token_app.command()
def add(
    name: Annotated[str, typer.Argument(help="Recorded with its decisions. Default: you.")] = "",
    days: Annotated[
        int, typer.Option(metavar="N", min=1, max=3650, help="How long it lasts.")
    ] = 90,
    scope: Annotated[
        Scope, typer.Option(help="What it may do. Each includes those before it.")
    ] = "decide",
    tenant: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Where. Repeatable. By default, everywhere."),
    ] = None,
    json: Json = False,
) -> None:
    """Make a token, and print a link that logs in with it."""
    settings, name = env.load_settings(), name or env.current_user()
    if not _NAME.fullmatch(name):
        raise InputError(
            f"`{one_line(name, 70)}` cannot be a name. Use up to 63 letters, digits and `_.@+-`."
        )
    board = public_url(settings) or DEFAULT_URL
    with open_store(settings) as store:
        tenants = sorted({store.tenants.get(each).name for each in tenant or ()})
        token = store.tokens.add(name, days, scope, tenants)
    if json:
        return terminal.print_json({"name": name, "token": token})
    terminal.say(f"This logs in as {name} for {pluralise(days, 'day')}, and is not shown again:")
    return terminal.say(login_link(board, token))


@token_app.command("list")
def list_all(json: Json = False) -> None:
    """List who has one, and until when."""
    with open_store(env.load_settings()) as store:
        grants = store.tokens.all()
    if json:
        terminal.print_json({"tokens": [grant.model_dump() for grant in grants]})
    elif grants:
        rows = (
            (
                g.name,
                terminal.format_time(g.until, "%Y-%m-%d %H:%M"),
                g.scope,
                ", ".join(g.tenants or ["all"]),
            )
            for g in grants
        )
        terminal.print_table(["Name", "Until", "Scope", "Tenants"], rows)
    else:
        terminal.say("Nobody has a token. Make one with `openflows token add NAME`.")


@token_app.command()
def remove(name: Name) -> None:
    """Take back all of this name's, which logs it out everywhere."""
    with open_store(env.load_settings()) as store:
        if not (removed := store.tokens.remove(name)):
            raise InputError(f"`{one_line(name, 70)}` has no token. See `openflows token list`.")
    terminal.say(f"Removed {pluralise(removed, 'token')} of {name}.")
