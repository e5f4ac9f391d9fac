"""The host's cache of installed tools. Each set of packages is installed once, atomically."""

import fcntl
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.base.disk import require_space
from harness.base.locks import locked
from harness.base.settings import Settings
from harness.sandbox.protocol import Watch
from harness.sandbox.providers.folders import remove_tree

TOOL_CACHE = "tools-1"  # in the state folder, named with its format
UNUSED_DAYS = 30  # longer than any step
_READY = "ready"


def ensure_installed(
    settings: Settings, name: str, install: Callable[[Path], None], watch: Watch
) -> Path:
    """Return the folder that `install` filled, now or earlier. `name` must identify the content."""
    slot = settings.folder(TOOL_CACHE) / name
    slot.mkdir(exist_ok=True)
    ready = slot / _READY
    with _wait_for_lock(slot, watch):
        slot.touch()
        if not ready.exists():
            _clear(slot)  # of what a killed installation left
            require_space(slot)
            scratch = Path(tempfile.mkdtemp(dir=slot))
            try:
                draft = scratch / _READY
                draft.mkdir()
                draft.chmod(0o755)  # a sandbox may run as another user
                install(draft)
                draft.rename(ready)
            finally:
                remove_tree(scratch)
    return ready


def prune_tool_cache(settings: Settings) -> None:
    """Empty the unused entries. The folder stays, since a process may be waiting for its lock."""
    for slot in settings.folder(TOOL_CACHE).iterdir():
        with suppress(OSError), locked(slot, fcntl.LOCK_EX | fcntl.LOCK_NB):
            if time.time() - slot.stat().st_mtime > UNUSED_DAYS * 24 * 3600:
                with suppress(FileNotFoundError):
                    (slot / _READY).rename(slot / "unused")  # so that a part never counts
                _clear(slot)


def _clear(slot: Path) -> None:
    for entry in slot.iterdir():
        remove_tree(entry)


@contextmanager
def _wait_for_lock(slot: Path, watch: Watch) -> Iterator[None]:
    with ExitStack() as stack:
        while True:
            with suppress(BlockingIOError):
                stack.enter_context(locked(slot, fcntl.LOCK_EX | fcntl.LOCK_NB))
                break
            watch()
            time.sleep(0.1)
        yield
