"""A full disk fails agents and tests as if by their own fault, so it is looked for."""

import shutil
from collections.abc import Callable
from pathlib import Path

from harness.errors import Fault

MIN_FREE_BYTES = 128 << 20


def has_space(folder: Path) -> bool:
    return shutil.disk_usage(folder).free >= MIN_FREE_BYTES


def require_space(folder: Path) -> None:
    if not has_space(folder):
        raise Fault(
            f"The disk of {folder} is full: less than {MIN_FREE_BYTES >> 20} MiB is free. "
            "Free some space, then go on. No ticket is lost."
        )


def make_space(folder: Path, sweep: Callable[[], None]) -> None:
    """It may be full of what a crash left."""
    if not has_space(folder):
        sweep()
        require_space(folder)
