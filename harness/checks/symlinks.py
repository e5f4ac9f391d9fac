"""Find the other paths by which symbolic links reach a tree's files."""

import os
import posixpath
from collections.abc import Iterator, Mapping

from harness.git.mirror import GitMirror, TreeEntry

_MAX_HOPS = 40  # as in Linux
_MAX_ALIASES = 200
_MAX_TARGET_BYTES = 4096


class SymlinkIndex:
    def __init__(self, targets: Mapping[str, str]) -> None:
        """`targets` maps each link's path to its target."""
        self._targets = targets
        self._leading_to: dict[str, list[str]] = {}
        self._passing: dict[str, list[str]] = {}
        for link in targets:
            *passed, end = self._follow(link)
            self._leading_to.setdefault(end, []).append(link)
            for other in passed:
                self._passing.setdefault(other, []).append(link)

    @classmethod
    def from_files(cls, mirror: GitMirror, files: Mapping[str, TreeEntry]) -> "SymlinkIndex":
        oids = {path: entry.oid for path, entry in files.items() if entry.is_link}
        texts = mirror.read_blobs(list(oids.values()), _MAX_TARGET_BYTES) if oids else {}
        return cls({path: os.fsdecode(texts[oid]) for path, oid in oids.items() if oid in texts})

    def find_aliases(self, path: str) -> set[str]:
        """Return `path`, and every path whose content changes if `path` does."""
        if not self._targets:
            return {path}
        names = list(dict.fromkeys([path, *self._passing.get(path, ())]))
        for name in names:  # it grows, since links can be behind links
            names += [other for other in self._find_direct_aliases(name) if other not in names]
            if len(names) > _MAX_ALIASES:  # a link to its own folder gives endless ones
                break
        return set(names)

    def _find_direct_aliases(self, path: str) -> Iterator[str]:
        parts = path.split("/")
        for depth in range(len(parts) + 1):
            for link in self._leading_to.get("/".join(parts[:depth]), ()):
                yield posixpath.join(link, *parts[depth:])

    def _follow(self, path: str) -> list[str]:
        """Resolve a path: return the links passed, then its end, which is `/` if outside."""
        passed: list[str] = []
        here: list[str] = []
        ahead = path.split("/")
        while ahead:
            part = ahead.pop(0)
            target = self._targets.get(place := "/".join([*here, part]))
            if target is not None:
                passed.append(place)
                if target.startswith("/") or len(passed) > _MAX_HOPS:
                    return [*passed, "/"]
                ahead[:0] = target.split("/")
            elif part == "..":
                if not here:
                    return [*passed, "/"]
                here.pop()
            elif part not in ("", "."):
                here.append(part)
        return [*passed, "/".join(here)]
