"""Mends the help that Typer prints."""

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption


def hide_flag_types(command: object) -> None:
    """Typer prints `<bool>` beside a flag, as if it took a value."""
    assert isinstance(command, TyperCommand | TyperGroup)
    for option in command.get_params(typer.Context(command)):
        if isinstance(option, TyperOption) and option.is_flag:
            option.metavar = ""
    for each in command.commands.values() if isinstance(command, TyperGroup) else ():
        hide_flag_types(each)
