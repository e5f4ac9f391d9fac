"""Files of one workspace, kept on the host as a tar archive and unpacked into later workspaces.

tar runs in the sandbox both ways, so the worker never reads an archive, and every provider can
carry one. A workspace gets a copy, through which it cannot change the original.
"""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.base.disk import MIN_FREE_BYTES, free_bytes
from harness.base.errors import PlatformError
from harness.sandbox.protocol import OutputBuffer, SandboxCommand

KEPT_SECONDS = 7 * 24 * 3600
MAX_ARCHIVE_BYTES = 4 << 30
ARCHIVE = "/opt/openflows-cache.tar"  # where a script that unpacks finds it
_TIMEOUT_SECONDS = 600

CommandRunner = Callable[[SandboxCommand], int | None]


@dataclass(frozen=True)
class Archive:
    path: Path  # in a cache's folder for one repository
    run: CommandRunner  # runs a command in the workspace

    def unpack(self, script: str, what: str) -> None:
        """Run `script` on the archive. A workspace with half of it must not be used."""
        if self.run(build_command(script, tools={ARCHIVE: self.path})) != 0:
            self.path.unlink(missing_ok=True)
            raise PlatformError(f"Cannot unpack the cached {what}. Is the disk full?")

    def pack(self, script: str, max_bytes: int, stdin: bytes = b"") -> None:
        """Keep what `script` prints, unless it exceeds `max_bytes` or would almost fill a disk."""
        folder = self.path.parent
        folder.mkdir(exist_ok=True)
        limit = min(max_bytes, MAX_ARCHIVE_BYTES, (free_bytes(folder) - MIN_FREE_BYTES) // 2)
        with tempfile.NamedTemporaryFile(dir=folder) as draft:

            def write(chunk: bytes) -> None:
                if draft.tell() <= limit:
                    draft.write(chunk)

            command = build_command(script, stdin=stdin, stdout=write, stderr=OutputBuffer())
            if limit > 0 and self.run(command) == 0 and draft.tell() <= limit:
                draft.flush()
                Path(draft.name).chmod(0o644)  # a sandbox may run as another user
                with suppress(FileExistsError):  # another worker was quicker
                    self.path.hardlink_to(draft.name)


def prune_archives(root: Path, kept: int) -> None:
    """Leave each repository its newest `kept` archives, and no file that is over a week old."""
    for folder in root.iterdir():
        with suppress(FileNotFoundError):  # another process is pruning too
            ages = {path: time.time() - path.stat().st_mtime for path in folder.iterdir()}
            archives = sorted((p for p in ages if p.suffix == ".tar"), key=ages.__getitem__)
            for path in {*archives[kept:], *(p for p in ages if ages[p] > KEPT_SECONDS)}:
                path.unlink()
            if not ages and time.time() - folder.stat().st_mtime > KEPT_SECONDS:
                folder.rmdir()


def build_command(script: str, **options: Any) -> SandboxCommand:
    argv = ["/bin/sh", "-ec", script]
    return SandboxCommand(argv, timeout=_TIMEOUT_SECONDS, is_plumbing=True, **options)
