"""Measure the space that a workspace on this host takes. No file is read, and no link followed."""

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from harness.base.errors import PlatformError
from harness.sandbox.protocol import OUT
from harness.sandbox.providers.sandbox_root import WRITABLE

# Gives the output of a command that runs with the right to list any folder of this user's.
RunPrivileged = Callable[[Sequence[str]], bytes]
ACCESS_DENIED = b": Permission denied\n"


def measure_tree(folder: Path, run_privileged: RunPrivileged, *, inodes: bool = False) -> int:
    """Count the bytes, or the inodes, of the clone, the home folder and `out`."""
    unit = "--inodes" if inodes else "--block-size=1"
    argv = ["/usr/bin/du", "--summarize", unit, "--", *(str(folder / name) for name in WRITABLE)]
    # Its status says nothing, since files vanish while it runs.
    done = subprocess.run(argv, env={}, stdin=subprocess.DEVNULL, capture_output=True)
    is_partial = ACCESS_DENIED in done.stderr
    output = run_privileged(argv) if is_partial else done.stdout
    if is_partial and not output and folder.exists():
        raise PlatformError("A workspace has a folder that cannot be listed. Its size is unknown.")
    return sum(int(row.split()[0]) for row in output.splitlines())


def list_processes(folder: Path) -> Iterator[Path]:
    """Yield the entries of /proc that belong to the workspace's sandboxes."""
    with suppress(FileNotFoundError):
        own = (folder / "out").stat()
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.path.samestat(Path(f"{entry}/root{OUT}").stat(), own):
                    yield entry


def measure_deleted(folder: Path, processes: Sequence[Path]) -> int:
    """Count the bytes of files that were deleted and are still open."""
    sizes = {}
    for process in processes:
        with suppress(OSError):
            device = folder.stat().st_dev
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    file = descriptor.stat()
                    if not file.st_nlink and file.st_dev == device:
                        sizes[file.st_ino] = file.st_blocks * 512
    return sum(sizes.values())


def measure_scratch(folder: Path, processes: Sequence[Path]) -> int:
    """Count the bytes in /tmp and the other file systems that each command has in memory."""
    sizes, seen = {folder.stat().st_dev: 0}, set()
    for process in processes:
        with suppress(OSError):
            if (namespace := (process / "ns/mnt").readlink()) not in seen:
                for mount in _list_writable_tmpfs(process):
                    with suppress(OSError):
                        disk = os.statvfs(mount)
                        used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
                        sizes.setdefault(mount.stat().st_dev, used)
                seen.add(namespace)
    return sum(sizes.values())


def _list_writable_tmpfs(process: Path) -> Iterator[Path]:
    for row in os.fsdecode((process / "mountinfo").read_bytes()).split("\n"):
        if " - tmpfs " in row:
            root, mount_point, options = row.split(" ")[3:6]
            if root == "/" and options.startswith("rw"):
                yield Path(f"{process}/root{mount_point}")
