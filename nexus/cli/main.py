"""Build the `openflows` command from a table of commands, and turn errors into exit statuses."""

import sys
from collections.abc import Container, Mapping
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from harness.base.errors import InputError, OpenFlowsError
from harness.base.text import printable
from nexus.cli.help import hide_flag_types

# For each panel of `--help`, each command's `module:attribute` under `nexus`, and its help.
# The attribute is a function or a group of subcommands. Its first word is the command's name.
CommandTable = Mapping[str, Mapping[str, str]]

INTERRUPTED = 130


class _MainCommand(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        """Whoever reads the list of commands has found `--help`, and the list must fit a screen."""
        if option := super().get_help_option(ctx):
            option.hidden = True
        return option


def build_cli(commands: CommandTable, load: Container[str] | None = None) -> typer.Typer:
    """Import the commands named in `load`, or all. The rest are only listed, so help is quick."""
    app = typer.Typer(
        cls=_MainCommand, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(_global_options)
    for panel, targets in commands.items():
        for target, help in targets.items():
            name = _get_name(target)
            is_loaded = load is None or name in load
            command = resolve_name(f"nexus.{target}") if is_loaded else lambda: None
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name, help=help, rich_help_panel=panel)
            else:  # the argument of `guard` is a shell command, which may start with a dash
                parsing = {"ignore_unknown_options": name == "guard"}
                add = app.command(name, help=help, rich_help_panel=panel, context_settings=parsing)
                add(command)
    return app


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"openflows {version('openflows')}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Coding agents that turn tickets into merged changes, on evidence alone."""


def run_cli(
    commands: CommandTable, for_clients: Container[str], without_store: Container[str]
) -> None:
    """A client has the commands `for_clients`, and on Linux also those `without_store`."""
    words = [word for word in sys.argv[1:] if not word.startswith("-")]
    try:
        if words and words[0] in _list_names(commands) and words[0] not in for_clients:
            _require_host(words[0], needs_store=words[0] not in without_store)
        command = typer.main.get_command(build_cli(commands, load=words[:1]))
        hide_flag_types(command)
        sys.exit(command(prog_name="openflows", standalone_mode=False))
    except typer.TyperException as error:
        if message := error.format_message():
            stop = "" if message[-1] in ".?)" else "."
            _print_error(f"{message}{stop} See `openflows --help`.")
        sys.exit(2)
    except OpenFlowsError as error:
        _print_error(str(error))
        sys.exit(error.exit_status)
    except typer.Abort:
        sys.exit(INTERRUPTED)
    except OSError as error:
        _print_error(describe_os_error(error))
        sys.exit(4)


def describe_os_error(error: OSError) -> str:
    return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."


def _get_name(target: str) -> str:
    return target.partition(":")[2].partition("_")[0]


def _list_names(commands: CommandTable) -> list[str]:
    return [_get_name(target) for targets in commands.values() for target in targets]


def _require_host(command: str, *, needs_store: bool) -> None:
    """Before the command's module is loaded, which may fail on another system."""
    from nexus.cli import env

    if needs_store and env.get_server_url():
        raise InputError(f"`{command}` {env.NEEDS_THE_HOST}")
    env.require_linux()


def _print_error(message: str) -> None:
    print(f"openflows: {printable(message)}", file=sys.stderr)
