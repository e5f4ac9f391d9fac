"""Each workspace has a folder on its worker's host, locked for as long as its owner lives."""

import fcntl
import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.base.locks import locked
from harness.base.settings import Settings

_EXITING_SECONDS = 5


class WorkspaceFolders:
    def __init__(self, settings: Settings, name: str) -> None:
        self._settings, self._name = settings, name

    @property
    def root(self) -> Path:
        return self._settings.folder(self._name)

    @contextmanager
    def create(self) -> Iterator[Path]:
        """Create and lock a folder. Its name ends in our pid, and suits every provider."""
        folder = self.root / f"openflows-{secrets.token_hex(5)}{os.getpid():06x}"
        with ExitStack() as stack:
            with locked(self.root, fcntl.LOCK_SH):  # a sweep must not see it before it has an owner
                folder.mkdir(0o700)
                stack.enter_context(locked(folder))
            yield folder

    def claim_orphans(self) -> Iterator[Path]:
        with ExitStack() as stack:
            found = []
            with locked(self.root):
                for folder in self.root.iterdir():
                    with suppress(BlockingIOError, FileNotFoundError):
                        _await_owner_exit(folder)
                        stack.enter_context(locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
                        found.append(folder)
            yield from found


def _await_owner_exit(folder: Path) -> None:
    """Wait for a dying owner: it closes its files one by one, so its lock can outlast it."""
    deadline = time.monotonic() + _EXITING_SECONDS
    with suppress(OSError, ValueError):
        arguments = Path(f"/proc/{int(folder.name[-6:], 16)}/cmdline")  # gone before its files
        while not arguments.read_bytes() and time.monotonic() < deadline:
            with suppress(BlockingIOError), locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                return
            time.sleep(0.005)


def remove_tree(folder: Path) -> None:
    """Remove it with coreutils, which follow no link and handle any depth."""
    remove = ["/bin/rm", "-rf", "--", str(folder)]
    if subprocess.run(remove, capture_output=True).returncode:
        subprocess.run(["/bin/chmod", "-R", "u+rwX", "--", str(folder)], capture_output=True)
        subprocess.run(remove, capture_output=True)
