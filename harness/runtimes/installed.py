"""What the two agent CLIs have in common: they come in wheels, and take hooks in one form."""

import importlib.metadata
import importlib.util
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.errors import PlatformError
from harness.runtimes.protocol import HookScript


def find_installed_file(package: str, name: str, title: str, extra: str) -> Path:
    """From OpenFlows' own environment, and never whichever version is on PATH."""
    found = importlib.util.find_spec(package)
    if found and found.origin and (path := Path(found.origin).parent / name).exists():
        return path
    raise PlatformError(
        f"{title} is not installed beside OpenFlows. Install OpenFlows with its `{extra}` "
        f"extra, or run `{_format_install_command(extra)}`."
    )


def _format_install_command(extra: str) -> str:
    """Under pipx or `uv tool` there is no checkout, and the `pip` on PATH installs elsewhere."""
    declared = (line.partition(";") for line in importlib.metadata.requires("openflows") or ())
    pins = [pin for pin, _, marker in declared if extra in marker]
    return shlex.join([sys.executable, "-m", "uv", "pip", "install", *pins])


def build_hook_table(hooks: Sequence[HookScript]) -> dict[str, list[object]]:
    events: dict[str, list[object]] = {}
    for hook in hooks:
        # The tool would run after any failure but status 2, a timeout included.
        command = f"timeout 50 {hook.path} || exit 2" if hook.guards else hook.path
        entry = {"type": "command", "command": command, "timeout": 60}
        events.setdefault(hook.event, []).append({"matcher": hook.matcher, "hooks": [entry]})
    return events
