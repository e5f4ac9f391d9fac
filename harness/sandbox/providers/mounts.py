"""The file system that a sandbox sees."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from harness.base.errors import NeedsOperatorError
from harness.sandbox.protocol import HOME, KIT, OBJECTS, OUT, REPO, SOCKETS

_RESERVED = [PurePosixPath(p) for p in (REPO, HOME, OUT, OBJECTS, KIT, SOCKETS, "/usr/bin", "/etc")]
_MAX_LINKS = 500  # bubblewrap takes 9,000 arguments


def get_scratch_limit(disk_mb: int) -> int | None:
    """Return the size limit of a tmpfs, if it is below the kernel's default of half the memory."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return disk_mb << 20 if disk_mb << 20 < memory // 2 else None


class SandboxMount(NamedTuple):
    kind: Literal["read", "write", "scratch", "empty", "link"]
    source: str = ""  # on the host; or a link's target


class MountTable:
    def __init__(self) -> None:
        self._mounts: dict[PurePosixPath, SandboxMount] = {}
        for scratch in ("/tmp", "/var/tmp", "/dev/shm"):
            self.add_scratch(scratch)

    def list_mounts(self) -> list[tuple[PurePosixPath, SandboxMount]]:
        """List the mounts, parents first."""
        return sorted(self._mounts.items(), key=lambda item: item[0].parts)

    def bind(self, inside: str, source: Path, *, writable: bool = False) -> None:
        self._add(inside, SandboxMount("write" if writable else "read", str(source)))

    def add_scratch(self, inside: str) -> None:
        """Add a writable folder in memory, which lasts for one command."""
        self._add(inside, SandboxMount("scratch"))

    def add_empty(self, inside: str) -> None:
        self._add(inside, SandboxMount("empty"))

    def hide(self, folder: str) -> None:
        """Cover a folder of the host, wherever it shows."""
        for place in self._find_inside(Path(folder)) if Path(folder).is_dir() else ():
            self.add_empty(str(place))

    def link(self, inside: str, target: str) -> None:
        self._add(inside, SandboxMount("link", target))

    def share(self, mounts: Sequence[str], secret: Path) -> None:
        """Show the operator's mounts, but never the state folder: Redis's socket is in there."""
        for mount in sorted(mounts, key=lambda mount: Path(mount).parts):
            source, entry = Path(mount).resolve(), f"`workspace.mounts` lists {mount}"
            if not source.exists():
                raise NeedsOperatorError(f"{entry}, which does not exist here.")
            if source.is_relative_to(secret):
                raise NeedsOperatorError(f"{entry}, which is in the state folder.")
            # A link inside another mount is shown as the link that it is, so bind its target.
            self.bind(str(source) if self._is_host_path(PurePosixPath(mount)) else mount, source)
        self.hide(str(secret))

    def redirect(self, origin: str, names: Sequence[str], tree: str) -> None:
        """Make the names under `origin` lead into `tree`, and hide whatever else is there."""
        if not origin.startswith("/"):
            return
        for root in {PurePosixPath(origin), *self._find_inside(Path(origin))}:
            reserved = any(root.is_relative_to(p) or p.is_relative_to(root) for p in _RESERVED)
            scratch = self._mounts.get(root) == SandboxMount("scratch")  # a repository at /tmp, say
            if not reserved and not scratch:
                self.add_empty(str(root))
                self._link_all(root, Path(origin), names, tree)

    def _link_all(self, root: PurePosixPath, source: Path, names: Sequence[str], tree: str) -> None:
        below = [at for at in self._mounts if at.parts[: len(root.parts)] == root.parts]
        in_use = {folder for place in below for folder in place.parents}
        for name in names[:_MAX_LINKS]:
            if root / name in self._mounts:
                continue
            if root / name not in in_use:
                self.link(str(root / name), f"{tree}/{name}")
            elif (source / name).is_dir():
                # It holds a mount, such as `api/.venv`, so only its entries can be links.
                entries = sorted(path.name for path in (source / name).iterdir())
                self._link_all(root / name, source / name, entries, f"{tree}/{name}")

    def _find_inside(self, path: Path) -> list[PurePosixPath]:
        """List where the host's `path` is visible inside the sandbox."""
        shown = {at: place.source for at, place in self._mounts.items() if place.kind == "read"}
        around = {str(folder) for folder in (path, *path.parents)}
        places = (at / path.relative_to(source) for at, source in shown.items() if source in around)
        return [place for place in places if place in shown or self._is_host_path(place)]

    def _is_host_path(self, place: PurePosixPath) -> bool:
        """Is it inside a folder that is shown as the host has it?"""
        around = next((self._mounts[p].kind for p in place.parents if p in self._mounts), "")
        return around in ("read", "link")

    def _add(self, inside: str, place: SandboxMount) -> None:
        self._mounts[PurePosixPath(inside)] = place
