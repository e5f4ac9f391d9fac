"""The numbered folders of a mirror. New work uses the latest, and running work keeps its own.

Objects cannot be deleted from under the workspaces that borrow them, so a mirror that must forget
some is replaced as a whole. Whoever has a generation open holds a shared lock on its `refs`.
"""

import fcntl
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from harness.base.locks import locked
from harness.git.command import Git


def open_latest(stem: Path, object_format: str, after: Path | None = None) -> tuple[Path, int]:
    """Open the latest generation, or a new one if that is `after`. Close the fd to unlock."""
    with locked(stem.parent):
        latest = _find_latest_number(stem)
        if not latest or _get_folder(stem, latest) == after:
            _create(_get_folder(stem, latest := latest + 1), object_format)
        descriptor = os.open(_get_folder(stem, latest) / "refs", os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        return _get_folder(stem, latest), descriptor


def remove_replaced(parent: Path) -> None:
    """Delete the generations that have a successor and that nobody has open."""
    for folder in parent.glob("*.[0-9]*.git"):
        stem = folder.with_suffix("").with_suffix("")
        if folder != _get_folder(stem, _find_latest_number(stem)):
            with (
                suppress(BlockingIOError, FileNotFoundError),
                locked(folder / "refs", fcntl.LOCK_EX | fcntl.LOCK_NB),
                tempfile.TemporaryDirectory(dir=parent) as scratch,
            ):
                folder.rename(Path(scratch, "old"))


def _get_folder(stem: Path, number: int) -> Path:
    return stem.with_suffix(f".{number}.git")


def _find_latest_number(stem: Path) -> int:
    folders = stem.parent.glob(f"{stem.name}.[0-9]*.git")
    return max((int(folder.name.split(".")[1]) for folder in folders), default=0)


def _create(folder: Path, object_format: str) -> None:
    # World-readable inside a private folder: a sandbox may run as another user.
    options = ("--shared=0644", "--template=", f"--object-format={object_format}")
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        Git(Path(scratch), isolated=True)("init", "--quiet", "--bare", *options, "new")
        Path(scratch, "new").rename(folder)
