"""A full disk fails agents and tests as if by their own fault, so it is looked for."""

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
    """Tell every process that a full disk is the caller's to deal with, for now."""
    (home / _GUARD_LOCK).touch()
    with locked(home / _GUARD_LOCK, fcntl.LOCK_SH):
        yield


def require_space(folder: Path) -> None:
    """While workspaces guard the disk, they decide which of them ends, and all else goes on."""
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
    """It exits when it cannot write. A workspace that filled the disk soon frees its reserve."""
    deadline = time.monotonic() + _RESERVE_SECONDS
    require_space(folder)
    while free_bytes(folder) < _BYTES_FOR_REDIS:
        if time.monotonic() > deadline:
            raise disk_full_error(folder)
        time.sleep(0.05)


def make_space(folder: Path, sweep: Callable[[], None]) -> None:
    """It may be full of what a crash left."""
    if not has_space(folder):
        sweep()
        require_space(folder)
