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
        self._shown: dict[PurePosixPath, Path] = {}  # the read-only places, and their sources
        self._add("/proc", "--proc")
        self._add("/dev", "--dev")
        for scratch in ("/tmp", "/var/tmp", "/dev/shm"):
            self._add(scratch, "--perms", "1777", "--tmpfs")

    def bind(self, inside: str, source: Path, *, writable: bool = False) -> None:
        self._add(inside, "--bind" if writable else "--ro-bind", str(source))
        if not writable:
            self._shown[PurePosixPath(inside)] = source

    def hide(self, inside: str) -> None:
        """Cover a folder of the host, wherever it shows."""
        for place in self._showing(Path(inside)) if Path(inside).is_dir() else ():
            self._add(str(place), "--tmpfs")

    def link(self, inside: str, target: str) -> None:
        self._add(inside, "--symlink", target)

    def share(self, mounts: Sequence[str], secret: Path) -> None:
        """Show the operator's mounts, but never the state folder: Redis's socket is in there."""
        for mount in sorted(mounts, key=lambda mount: Path(mount).parts):
            source = Path(mount).resolve()
            if not source.exists():
                raise Obstacle(f"`workspace.mounts` lists {mount}, which does not exist here.")
            if source.is_relative_to(secret):
                raise Obstacle(f"`workspace.mounts` lists {mount}, which is in the state folder.")
            # A link inside another mount is shown as the link that it is, so bind its target.
            self.bind(str(source) if self._is_the_hosts(PurePosixPath(mount)) else mount, source)
        self.hide(str(secret))

    def redirect(self, origin: str, names: Sequence[str], tree: str) -> None:
        """Make the names under `origin` lead into `tree`, and hide whatever else is there."""
        if not origin.startswith("/"):
            return
        for root in {PurePosixPath(origin), *self._showing(Path(origin))}:
            reserved = any(root.is_relative_to(p) or p.is_relative_to(root) for p in _RESERVED)
            scratch = self._places.get(root, [""])[0] == "--perms"  # a repository at /tmp, say
            if not reserved and not scratch:
                self._add(str(root), "--tmpfs")
                self._lead(root, Path(origin), names, tree)

    def _lead(self, root: PurePosixPath, checkout: Path, names: Sequence[str], tree: str) -> None:
        in_use = {folder for place in self._places for folder in place.parents}
        for name in names[:_MAX_LINKS]:
            if root / name in self._places:
                continue
            if root / name not in in_use:
                self.link(str(root / name), f"{tree}/{name}")
            elif (checkout / name).is_dir():
                # It holds a mount, such as `api/.venv`, so only its entries can be links.
                entries = sorted(path.name for path in (checkout / name).iterdir())
                self._lead(root / name, checkout / name, entries, f"{tree}/{name}")

    def _showing(self, path: Path) -> list[PurePosixPath]:
        """Where the host's `path` can be seen inside."""
        places = (
            place / path.relative_to(source)
            for place, source in self._shown.items()
            if path.is_relative_to(source)
        )
        return [place for place in places if place in self._shown or self._is_the_hosts(place)]

    def _is_the_hosts(self, place: PurePosixPath) -> bool:
        """Is it inside a folder that is shown as the host has it?"""
        around = next((self._places[p] for p in place.parents if p in self._places), [""])
        return around[0] in ("--ro-bind", "--symlink")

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
        self._shown.pop(PurePosixPath(inside), None)
