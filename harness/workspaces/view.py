"""The file system that a bubblewrap sandbox sees, as that program's arguments."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from harness.errors import Obstacle
from harness.workspaces.protocol import HOME, KIT, OBJECTS, OUT, REPO, SOCKETS

_RESERVED = [PurePosixPath(p) for p in (REPO, HOME, OUT, OBJECTS, KIT, SOCKETS, "/usr/bin", "/etc")]
_MAX_LINKS = 500  # bubblewrap takes 9,000 arguments


class View:
    def __init__(self) -> None:
        self._places: dict[PurePosixPath, list[str]] = {}
        self._add("/proc", "--proc")
        self._add("/dev", "--dev")
        for scratch in ("/tmp", "/var/tmp", "/dev/shm"):
            self._add(scratch, "--perms", "1777", "--tmpfs")

    def bind(self, inside: str, source: Path, *, writable: bool = False) -> None:
        self._add(inside, "--bind" if writable else "--ro-bind", str(source))

    def hide(self, inside: str) -> None:
        if Path(inside).is_dir():
            self._add(inside, "--tmpfs")

    def link(self, inside: str, target: str) -> None:
        self._add(inside, "--symlink", target)

    def share(self, mounts: Sequence[str], secret: Path) -> None:
        """Show the operator's mounts, but never the state folder: Redis's socket is in there."""
        for mount in mounts:
            source = Path(mount).resolve()
            if not source.exists():
                raise Obstacle(f"`workspace.mounts` lists {mount}, which does not exist here.")
            if source.is_relative_to(secret):
                raise Obstacle(f"`workspace.mounts` lists {mount}, which is in the state folder.")
            # A link inside another mount is shown as the link that it is, so bind its target.
            nested = any(Path(mount).parent.is_relative_to(other) for other in mounts)
            self.bind(str(source) if nested else mount, source)
            if secret.is_relative_to(source):
                self.hide(str(mount / secret.relative_to(source)))

    def redirect(self, origin: str, names: Sequence[str], tree: str) -> None:
        """Make the names under `origin` lead into `tree`, and hide whatever else is there."""
        root = PurePosixPath(origin)
        if not origin or any(root.is_relative_to(p) or p.is_relative_to(root) for p in _RESERVED):
            return
        taken = [place for place in self._places if place.is_relative_to(root)]
        if root in taken and self._places[root][0] != "--ro-bind":
            return  # a repository at /tmp, say
        self._add(origin, "--tmpfs")
        mounted = {place.relative_to(root).parts[0] for place in taken if place != root}
        for name in [name for name in names if name not in mounted][:_MAX_LINKS]:
            self.link(f"{origin}/{name}", f"{tree}/{name}")

    def arguments(self) -> list[str]:
        """Parents first. They are made open to all, whatever their mode is on the host."""
        words: list[str] = []
        made = {PurePosixPath("/")}
        for place in sorted(self._places, key=lambda place: place.parts):
            for parent in (parent for parent in reversed(place.parents) if parent not in made):
                words += ["--perms", "0755", "--dir", str(parent)]
            made.update([place, *place.parents])
            words += [*self._places[place], str(place)]
        return [*words, "--remount-ro", "/"]

    def _add(self, inside: str, *how: str) -> None:
        self._places[PurePosixPath(inside)] = list(how)
