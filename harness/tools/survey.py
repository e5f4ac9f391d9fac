"""Ask a sandbox what it has of the things that tools need. Only it knows: it may be an image."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from harness.errors import PlatformError
from harness.records.tools import ToolSpec
from harness.text import one_line
from harness.workspaces.protocol import (
    PYTHON,
    OutputBuffer,
    SandboxCommand,
    Watch,
    Workspace,
    ignore,
)

_INSPECT_SCRIPT = f"""
{PYTHON} -IS -c 'import sys; print(*sys.version_info[:2], sep=".")'
for program; do command -v "$program" >/dev/null || echo "$program"; done
"""


class SandboxInventory(NamedTuple):
    python: str  # its version, as in 3.11
    lack: str  # for people, with the fix; empty if no system program is missing


def inspect_sandbox(
    workspace: Workspace, tools: Mapping[str, ToolSpec], watch: Watch = ignore
) -> SandboxInventory:
    packages = {name: package for tool in tools.values() for name, package in tool.system.items()}
    printed, said = OutputBuffer(), OutputBuffer()
    argv = ["/bin/sh", "-ec", _INSPECT_SCRIPT, "sh", *packages]
    status = workspace.run(
        SandboxCommand(argv, stdout=printed, stderr=said, timeout=120, watch=watch)
    )
    python, *absent = printed.text.split() or [""]
    if status != 0 or not re.fullmatch(r"3\.\d+", python):
        raise PlatformError(f"Could not ask the sandbox for its programs: {one_line(said.text)}")
    missing = {name: package for name, package in packages.items() if name in absent}
    needs = [
        f"`{name}` needs {' and '.join(lacking)}"
        for name, tool in tools.items()
        if (lacking := [program for program in tool.system if program in missing])
    ]
    lack = (
        f"The tool {'; '.join(needs)}, which the sandbox lacks. Run `sudo apt-get install "
        f"{' '.join(dict.fromkeys(missing.values()))}`; under Docker or Coder, add that to the "
        "image's PACKAGES."
    )
    return SandboxInventory(python, lack if needs else "")
