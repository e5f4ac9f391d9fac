"""The library's files at one commit, in a form that any host can read from the store."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from harness import shipped
from harness.errors import BadInput
from harness.records.base import digest
from harness.records.files import decoded, encoded
from harness.text import one_line
from harness.workspaces.mirror import Mirror

MOST_FILES, MOST_BYTES = 1000, 4 << 20
SKILLS, SCRIPTS = "skills/", "scripts/"
# Beside the templates, and no part of the library: they build and guard a workspace.
_MACHINERY = ("coder/", "design/", "image/", "forge/hooks/")


@dataclass(frozen=True)
class Edition:
    files: Mapping[str, bytes]
    commit: str = ""  # none, for the shipped one

    @classmethod
    def at(cls, mirror: Mirror, commit: str) -> Self:
        entries = mirror.files(commit)
        for path in (path for path, entry in entries.items() if not entry.is_file):
            raise _not_a_file(path)
        sizes = "\n".join(entry.oid for entry in entries.values()).encode()
        listed = mirror.git("cat-file", "--batch-check=%(objectsize)", stdin=sizes)
        _require_room(list(map(int, listed.split())))
        contents = mirror.contents([entry.oid for entry in entries.values()], MOST_BYTES)
        return cls({path: contents[entry.oid] for path, entry in entries.items()}, commit)

    @classmethod
    def in_folder(cls, folder: Path, paths: Iterable[str]) -> Self:
        found = {path: folder / path for path in paths if os.path.lexists(folder / path)}
        for path in (path for path, at in found.items() if at.is_symlink() or not at.is_file()):
            raise _not_a_file(path)
        _require_room([at.stat().st_size for at in found.values()])
        return cls({path: at.read_bytes() for path, at in found.items()})

    @classmethod
    def unpacked(cls, packed: bytes, commit: str) -> Self:
        return cls(decoded(json.loads(packed)["files"]), commit)

    def packed(self) -> bytes:
        return json.dumps({"version": 1, "files": encoded(self.files)}, sort_keys=True).encode()

    @property
    def content(self) -> str:
        """A name for all that can reach an agent. The library's own tests and README cannot."""
        read = (path for path in self.files if is_a_template(path) or is_equipment(path))
        return digest(json.dumps({path: digest(self.files[path]) for path in sorted(read)}))

    def text(self, path: str) -> str:
        return self.files[path].decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def is_equipment(path: str) -> bool:
    return path.startswith((SKILLS, SCRIPTS))


def is_a_template(path: str) -> bool:
    return path.endswith(".md") and "/" in path and not path.startswith((SKILLS, SCRIPTS, "tests/"))


@cache
def as_shipped() -> Edition:
    return Edition.in_folder(shipped.TEMPLATES, files_under(shipped.TEMPLATES, _MACHINERY))


def files_under(folder: Path, but: tuple[str, ...] = ()) -> list[str]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    wanted = (path for path in found if {".git", "__pycache__"}.isdisjoint(path.parts))
    return sorted(name for name in map(str, wanted) if not name.startswith(but))


def _require_room(sizes: list[int]) -> None:
    if len(sizes) > MOST_FILES or sum(sizes) > MOST_BYTES:
        raise BadInput(
            f"The library has {len(sizes)} files of {sum(sizes) >> 10} KiB in all, and the limit "
            f"is {MOST_FILES} files of {MOST_BYTES >> 10} KiB."
        )


def _not_a_file(path: str) -> BadInput:
    return BadInput(f"{one_line(path)}: the library holds plain files, and no link or submodule.")
