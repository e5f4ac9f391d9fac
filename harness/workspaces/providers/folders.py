"""Each workspace has a folder on its worker's host, locked for as long as its owner lives."""

import fcntl
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.locks import locked
from harness.settings import Settings


class Folders:
    def __init__(self, settings: Settings, name: str) -> None:
        self._settings, self._name = settings, name

    @property
    def root(self) -> Path:
        return self._settings.folder(self._name)

    @contextmanager
    def new(self) -> Iterator[Path]:
        """Its name is fit for a cgroup, a container and a Coder workspace too."""
        folder = self.root / f"openflows-{secrets.token_hex(8)}"
        with ExitStack() as stack:
            with locked(self.root, fcntl.LOCK_SH):  # a sweep must not see it before it has an owner
                folder.mkdir(0o700)
                stack.enter_context(locked(folder))
            yield folder

    def orphans(self) -> Iterator[Path]:
        with ExitStack() as stack:
            found = []
            with locked(self.root):
                for folder in self.root.iterdir():
                    with suppress(BlockingIOError, FileNotFoundError):
                        stack.enter_context(locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB))
                        found.append(folder)
            yield from found


def destroy(folder: Path) -> None:
    """coreutils follow no link and mind no depth, whatever an agent left behind."""
    remove = ["/bin/rm", "-rf", "--", str(folder)]
    if subprocess.run(remove, capture_output=True).returncode:
        subprocess.run(["/bin/chmod", "-R", "u+rwX", "--", str(folder)], capture_output=True)
        subprocess.run(remove, capture_output=True)
