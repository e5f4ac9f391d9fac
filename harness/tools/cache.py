"""Where a host keeps installed packages: each set once, and whole or not at all."""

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
    """The folder that `install` filled, now or earlier. `name` must change with its content."""
    place = settings.folder(TOOL_CACHE) / name
    place.mkdir(exist_ok=True)
    ready = place / _READY
    with _wait_for_lock(place, watch):
        place.touch()
        if not ready.exists():
            _clear(place)  # of what a killed installation left
            require_space(place)
            scratch = Path(tempfile.mkdtemp(dir=place))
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
    """Each place stays, empty, since another process may be waiting for its lock."""
    for place in settings.folder(TOOL_CACHE).iterdir():
        with suppress(OSError), locked(place, fcntl.LOCK_EX | fcntl.LOCK_NB):
            if time.time() - place.stat().st_mtime > UNUSED_DAYS * 24 * 3600:
                with suppress(FileNotFoundError):
                    (place / _READY).rename(place / "unused")  # so that a part never counts
                _clear(place)


def _clear(place: Path) -> None:
    for entry in place.iterdir():
        remove_tree(entry)


@contextmanager
def _wait_for_lock(place: Path, watch: Watch) -> Iterator[None]:
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(locked(place, fcntl.LOCK_EX | fcntl.LOCK_NB))
                break
            except BlockingIOError:
                watch()
                time.sleep(0.1)
        yield
