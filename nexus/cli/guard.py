"""`guard`: check a command against FORGE's shell guard."""

from typing import Annotated

import typer

from forge_agent.guard.rules import check_command


def guard(command: Annotated[str, typer.Argument()]) -> int:
    rule = check_command(command)
    print(rule or "Allowed.")
    return 1 if rule else 0
