"""The packages that `setup` downloaded, kept so that its next run need not fetch them again.

`setup` itself runs in every workspace: nothing can tell which files a shell command depends on. An
archive is made only from the base branch's own code, so no agent can poison it.
"""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.base.disk import MIN_FREE_BYTES, free_bytes
from harness.base.errors import PlatformError
from harness.sandbox.protocol import HOME, OutputBuffer, SandboxCommand

DOWNLOAD_CACHE = "setups-1"  # in the state folder, with a folder for each repository
KEPT_ARCHIVES = 4  # for each repository
KEPT_SECONDS = 7 * 24 * 3600
MAX_ARCHIVE_BYTES = 4 << 30
_ARCHIVE = "/opt/openflows-downloads.tar"
_TIMEOUT_SECONDS = 600

# Where package managers keep what they fetched, by address or by hash. Never a whole cache folder:
# pip and uv also keep there what they built, and uv takes an old build of the project for current.
_FOLDERS = (
    ".cache/pip/http* .cache/uv/archive-v* .cache/uv/wheels-v* .cache/pypoetry/artifacts "
    ".npm/_cacache .local/share/pnpm/store go/pkg/mod/cache/download .cargo/registry/cache"
)
_SAVE = f"cd {HOME} && tar --create --ignore-failed-read {_FOLDERS}"
_RESTORE = f"tar --extract --directory {HOME} --file {_ARCHIVE}"


class DownloadCache:
    def __init__(self, archive: Path, run: Callable[[SandboxCommand], int | None]) -> None:
        """`run` runs a command in the workspace."""
        self._archive, self._run = archive, run

    def restore(self) -> bool:
        if not self._archive.exists():
            return False
        if self._run(_build_command(_RESTORE, tools={_ARCHIVE: self._archive})) != 0:
            self._archive.unlink(missing_ok=True)
            raise PlatformError("Cannot unpack the cached downloads of `setup`. Is the disk full?")
        return True

    def save(self, max_bytes: int) -> None:
        """Archive the downloads, unless they exceed `max_bytes` or would almost fill the disk."""
        folder = self._archive.parent
        folder.mkdir(exist_ok=True)
        limit = min(max_bytes, MAX_ARCHIVE_BYTES, (free_bytes(folder) - MIN_FREE_BYTES) // 2)
        with tempfile.NamedTemporaryFile(dir=folder) as draft:

            def write(chunk: bytes) -> None:
                if draft.tell() <= limit:
                    draft.write(chunk)

            status = self._run(_build_command(_SAVE, stdout=write, stderr=OutputBuffer()))
            if status == 0 and draft.tell() <= limit:
                draft.flush()
                Path(draft.name).chmod(0o644)  # a sandbox may run as another user
                with suppress(FileExistsError):  # another worker was quicker
                    self._archive.hardlink_to(draft.name)
        prune_downloads(folder.parent)


def prune_downloads(root: Path) -> None:
    for folder in root.iterdir():
        with suppress(FileNotFoundError):  # another process is at it too
            ages = {path: time.time() - path.stat().st_mtime for path in folder.iterdir()}
            archives = sorted((p for p in ages if p.suffix == ".tar"), key=ages.__getitem__)
            for path in {*archives[KEPT_ARCHIVES:], *(p for p in ages if ages[p] > KEPT_SECONDS)}:
                path.unlink()
            if not ages and time.time() - folder.stat().st_mtime > KEPT_SECONDS:
                folder.rmdir()


def _build_command(text: str, **options: Any) -> SandboxCommand:
    argv = ["/bin/sh", "-ec", text]
    return SandboxCommand(argv, timeout=_TIMEOUT_SECONDS, is_plumbing=True, **options)
