"""What the two agent CLIs have in common: they come in wheels, and take hooks in one form."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path

from harness.errors import Fault
from harness.runtimes.protocol import HookScript


def installed_file(package: str, name: str, title: str, extra: str) -> Path:
    """From OpenFlows' own environment, and never whichever version is on PATH."""
    found = importlib.util.find_spec(package)
    if found and found.origin and (path := Path(found.origin).parent / name).exists():
        return path
    raise Fault(
        f"{title} is not installed beside OpenFlows. Install OpenFlows with its `{extra}` "
        f"extra: `pip install '.[{extra}]'` in a checkout."
    )


def hook_table(hooks: Sequence[HookScript]) -> dict[str, list[object]]:
    events: dict[str, list[object]] = {}
    for hook in hooks:
        # The tool would run after any failure but status 2, a timeout included.
        command = f"timeout 50 {hook.path} || exit 2" if hook.guards else hook.path
        entry = {"type": "command", "command": command, "timeout": 60}
        events.setdefault(hook.event, []).append({"matcher": hook.matcher, "hooks": [entry]})
    return events
