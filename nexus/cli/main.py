"""The `openflows` command: its parts, and how an error ends it."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from harness.base.errors import OpenFlowsError
from nexus.cli.commands import decisions, inspection, operations, work
from nexus.features.learning import commands

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _part in work, inspection, decisions, commands, operations:
    app.add_typer(_part.app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"openflows {version('openflows')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Coding agents that turn tickets into merged changes, on evidence alone."""


def main() -> None:
    atexit.register(gc.freeze)  # or Python's last collections are a sixth of a short command
    try:
        sys.exit(app(prog_name="openflows", standalone_mode=False))
    except typer.TyperException as error:
        if said := error.format_message():
            _print_error(f"{said}{'.' * (said[-1] not in '.?)')} See `openflows --help`.")
        sys.exit(2)
    except OpenFlowsError as error:
        _print_error(str(error))
        sys.exit(error.exit_status)
    except typer.Abort:
        sys.exit(130)
    except OSError as error:
        _print_error(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(4)


def _print_error(message: str) -> None:
    from harness.base.text import printable

    print(f"openflows: {printable(message)}", file=sys.stderr)
