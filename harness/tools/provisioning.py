"""Give a command the tools that it `uses`: installed, shown read-only, and on its PATH."""

import json
import platform
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from harness.base.errors import NeedsOperatorError, PlatformError
from harness.base.record import digest
from harness.base.settings import Settings
from harness.base.text import one_line, slugify
from harness.config.tools import ToolSpec, select_tools
from harness.sandbox import protocol
from harness.sandbox.protocol import PYTHON, TOOLS, OutputBuffer, SandboxCommand, Watch, Workspace
from harness.tools.cache import ensure_installed
from harness.tools.installers import ToolInstaller

OLDEST_PYTHON = 11  # for -P
_CODE = f"{TOOLS}/code"
_ON_PATH = ("/bin/sh", "-c", f'PATH={TOOLS}/bin:$PATH; exec "$@"', "sh")
_INSPECT_SCRIPT = f"""
{PYTHON} -IS -c 'import sys; print(*sys.version_info[:2], sep=".")'
for program; do command -v "$program" >/dev/null || echo "$program"; done
"""


class InstalledPrograms(NamedTuple):
    python: str  # its version, as in 3.11
    lack: str  # names the missing system programs and the fix; empty if there are none


def inspect_sandbox(
    workspace: Workspace, tools: Mapping[str, ToolSpec], watch: Watch = protocol.ignore
) -> InstalledPrograms:
    """Ask a sandbox which of the tools' prerequisites it has. It may be an image, not the host."""
    packages = {name: package for tool in tools.values() for name, package in tool.system.items()}
    stdout, stderr = OutputBuffer(), OutputBuffer()
    argv = ["/bin/sh", "-ec", _INSPECT_SCRIPT, "sh", *packages]
    status = workspace.run(SandboxCommand(argv, {}, b"", stdout, stderr, timeout=120, watch=watch))
    python, *absent = stdout.text.split() or [""]
    if status != 0 or not re.fullmatch(r"3\.\d+", python):
        raise PlatformError(f"Could not ask the sandbox for its programs: {one_line(stderr.text)}")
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
    return InstalledPrograms(python, lack if needs else "")


def with_tools(
    command: SandboxCommand,
    catalog: Mapping[str, ToolSpec],
    workspace: Workspace,
    settings: Settings,
) -> SandboxCommand:
    tools = select_tools(catalog, command.uses)
    python, lack = inspect_sandbox(workspace, tools, command.watch)
    if lack:
        raise NeedsOperatorError(lack)
    shown: dict[str, Path] = {}
    files = dict(_read_programs())

    def show(kind: str, pins: Sequence[str], install: Callable[[Path], None]) -> str:
        """Install the packages and return their path inside. Equal pins share one copy."""
        what = json.dumps([kind, sorted(pins), platform.machine()])
        name = f"{slugify(pins[0], 40)}-{digest(what)[:16]}"
        shown[f"{TOOLS}/{name}"] = ensure_installed(settings, name, install, command.watch)
        return f"{TOOLS}/{name}"

    for name, tool in tools.items():
        installer, pypi, npm = ToolInstaller(name, settings.environ, command.watch), "", ""
        if tool.pypi:
            _require_recent_python(python, name)
            pypi = show(python, tool.pypi, partial(installer.install_pypi, tool.pypi, python))
        if tool.npm:
            npm = show("npm", tool.npm, partial(installer.install_npm, tool.npm))
        for program, line in tool.programs.items():
            files[f"{TOOLS}/bin/{program}"] = _build_wrapper(line, pypi, npm)
    argv, mounts = [*_ON_PATH, *command.argv], {**shown, **command.tools}
    return replace(command, argv=argv, tools=mounts, files={**files, **command.files}, uses=())


def _require_recent_python(python: str, tool: str) -> None:
    if int(python.partition(".")[2]) < OLDEST_PYTHON:
        raise NeedsOperatorError(
            f"The tool `{tool}` needs Python 3.{OLDEST_PYTHON} or later, and the sandbox has "
            f"{python}. Upgrade the system's `python3`, or the image."
        )


def _build_wrapper(line: str, pypi: str, npm: str) -> bytes:
    # -P and -S, so that no file of the repository or of the home folder stands in for a module.
    python = f"env PYTHONPATH={':'.join(filter(None, (_CODE, pypi)))} {PYTHON} -PS"
    for mark, value in {"python": python, "pypi": pypi, "npm": f"{npm}/node_modules"}.items():
        line = line.replace(f"{{{mark}}}", value)
    return f'#!/bin/sh\nexec {line} "$@"\n'.encode()


@cache
def _read_programs() -> Mapping[str, bytes]:
    paths = filter(Path.is_file, Path(__file__).with_name("programs").iterdir())
    return {f"{_CODE}/harness/tools/programs/{path.name}": path.read_bytes() for path in paths}
