"""Tell which programs a sandbox could run."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from harness.config.registry import WorkspacePolicy


def list_missing_programs(programs: Iterable[str], policy: WorkspacePolicy) -> list[str]:
    """List those that no mount could give a sandbox. An image has programs of its own."""
    wanted = programs if policy.provider == "bubblewrap" else ()
    return [name for name in wanted if not (shutil.which(name) or has_program(policy.mounts, name))]


def has_program(mounts: Iterable[str | Path], program: str) -> bool:
    """Whether one of these puts the program on a sandbox's PATH."""
    for mount in map(Path, mounts):
        place = (
            mount if mount.is_file() else mount / ("" if mount.name == "bin" else "bin") / program
        )
        if place.name == program and place.exists():
            return True
    return False
