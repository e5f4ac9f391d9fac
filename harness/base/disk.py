"""Detect a full disk, which would otherwise look like the failure of an agent or a test."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.base.errors import NeedsOperatorError, PlatformError
from harness.base.locks import locked

MIN_FREE_BYTES = 128 << 20
MIN_FREE_INODES = 4096
_GUARD_LOCK = "disk.lock"  # in the state folder
_BYTES_FOR_REDIS, _RESERVE_SECONDS = 1 << 20, 3


class DiskLimitExceeded(NeedsOperatorError):
    """A workspace holds more than `workspace.disk_mb`, or than its host has room for."""

    def __init__(self, cause: str, remedy: str) -> None:
        advice = f"Have it write less or delete large files sooner, or {remedy}"
        self.problem = f"it was stopped because {cause}. {advice}"  # for a check's result
        super().__init__(f"The workspace was stopped because {cause}. {advice}.", public=True)


def free_bytes(folder: Path) -> int:
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize


def get_age(path: Path) -> float:
    """Seconds since it was last written."""
    return time.time() - path.stat().st_mtime


def has_inodes(folder: Path, least: int = MIN_FREE_INODES) -> bool:
    disk = os.statvfs(folder)
    return not disk.f_files or disk.f_favail >= least  # some file systems have no fixed number


def has_space(folder: Path) -> bool:
    return free_bytes(folder) >= MIN_FREE_BYTES and has_inodes(folder)


def disk_full_error(folder: Path) -> PlatformError:
    lack = f"less than {MIN_FREE_BYTES >> 20} MiB is free"
    if not has_inodes(folder):
        lack = f"it has room for fewer than {MIN_FREE_INODES} more files"
    return PlatformError(
        f"The disk of {folder} is full: {lack}. Free some space, then go on. No ticket is lost."
    )


@contextmanager
def guard_disk(home: Path) -> Iterator[None]:
    """Tell every process that the caller will deal with a full disk."""
    (home / _GUARD_LOCK).touch()
    with locked(home / _GUARD_LOCK, fcntl.LOCK_SH):
        yield


def require_space(folder: Path) -> None:
    """Raise if the disk is full, unless a `guard_disk` holder is about to free it."""
    if has_space(folder):
        return
    locks = (place / _GUARD_LOCK for place in (folder, *folder.parents))
    with ExitStack() as stack:
        if lock := next(filter(Path.exists, locks), None):
            try:
                stack.enter_context(locked(lock, fcntl.LOCK_EX | fcntl.LOCK_NB))
            except BlockingIOError:
                return
        if not has_space(folder):  # the last guard may have freed it just now
            raise disk_full_error(folder)


def require_space_for_redis(folder: Path) -> None:
    """Redis exits if it cannot write. Wait briefly for a workspace to free its reserve."""
    deadline = time.monotonic() + _RESERVE_SECONDS
    require_space(folder)
    while free_bytes(folder) < _BYTES_FOR_REDIS:
        if time.monotonic() > deadline:
            raise disk_full_error(folder)
        time.sleep(0.05)


def make_space(folder: Path, sweep: Callable[[], None]) -> None:
    """If the disk is full, call `sweep` to delete what a crash may have left."""
    if not has_space(folder):
        sweep()
        require_space(folder)
