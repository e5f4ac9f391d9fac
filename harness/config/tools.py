"""An entry of the tool catalogue: what to install, and the programs and checks it provides."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import Field

from harness.base.errors import InputError
from harness.base.record import Record
from harness.base.text import format_list, one_line

ToolName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,63}$")]
_Line = Annotated[str, Field(pattern=r"^[^\x00\n]+$")]


class ToolSpec(Record):
    description: _Line  # for agents, with how to call it
    pypi: tuple[str, ...] = ()  # `name==1.2.3`
    npm: tuple[str, ...] = ()  # `name@1.2.3`
    system: dict[ToolName, ToolName] = Field(default_factory=dict)  # program -> Debian package
    # The start of a shell command, in which `{python}`, `{pypi}` and `{npm}` are filled in.
    programs: dict[ToolName, _Line] = Field(default_factory=dict)
    checks: dict[ToolName, _Line] = Field(default_factory=dict)  # each exits 0 only if all is well


def select_tools(catalogue: Mapping[str, ToolSpec], names: Iterable[str]) -> dict[str, ToolSpec]:
    try:
        return {name: catalogue[name] for name in sorted(names)}
    except KeyError as error:
        known = format_list(sorted(catalogue), 100) or "none"
        raise InputError(
            f"There is no tool `{one_line(error.args[0], 64)}`. There are: {known}. "
            "An operator can add one under `tools` in registry.json."
        ) from None
