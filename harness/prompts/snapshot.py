"""The library's files at one commit, in a form that any host can read from the store."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from harness import shipped
from harness.base.errors import InputError
from harness.base.record import decode_files, digest, encode_files
from harness.base.text import one_line
from harness.git.mirror import GitMirror

MAX_FILES, MAX_BYTES = 1000, 4 << 20
SKILLS, SCRIPTS = "skills/", "scripts/"
# Beside the templates, and no part of the library: they build and guard a workspace, or are
# for a person's own agent.
_NOT_LIBRARY = ("coder/", "design/", "image/", "forge/hooks/", "mcp/")


@dataclass(frozen=True)
class PromptLibrarySnapshot:
    files: Mapping[str, bytes]
    commit: str = ""  # none, for the shipped one

    @classmethod
    def from_commit(cls, mirror: GitMirror, commit: str) -> Self:
        entries = mirror.list_files(commit)
        _reject_links([path for path, entry in entries.items() if not entry.is_file])
        sizes = "\n".join(entry.oid for entry in entries.values()).encode()
        listed = mirror.git("cat-file", "--batch-check=%(objectsize)", stdin=sizes)
        _require_within_limits(list(map(int, listed.split())))
        contents = mirror.read_blobs([entry.oid for entry in entries.values()], MAX_BYTES)
        return cls({path: contents[entry.oid] for path, entry in entries.items()}, commit)

    @classmethod
    def from_folder(cls, folder: Path, paths: Iterable[str]) -> Self:
        found = {path: folder / path for path in paths if os.path.lexists(folder / path)}
        _reject_links([path for path, at in found.items() if at.is_symlink() or not at.is_file()])
        _require_within_limits([at.stat().st_size for at in found.values()])
        return cls({path: at.read_bytes() for path, at in found.items()})

    @classmethod
    def unpack(cls, packed: bytes, commit: str) -> Self:
        return cls(decode_files(json.loads(packed)["files"]), commit)

    def pack(self) -> bytes:
        packed = {"version": 1, "files": encode_files(self.files)}
        return json.dumps(packed, sort_keys=True).encode()

    @property
    def content_hash(self) -> str:
        """A hash of the files that agents can see, so not of tests or the README."""
        read = (path for path in self.files if is_template(path) or is_skill_or_script(path))
        return digest(json.dumps({path: digest(self.files[path]) for path in sorted(read)}))

    def text(self, path: str) -> str:
        return self.files[path].decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def is_skill_or_script(path: str) -> bool:
    return path.startswith((SKILLS, SCRIPTS))


def is_template(path: str) -> bool:
    return path.endswith(".md") and "/" in path and not path.startswith((SKILLS, SCRIPTS, "tests/"))


@cache
def shipped_prompts() -> PromptLibrarySnapshot:
    paths = list_files(shipped.TEMPLATES, exclude=_NOT_LIBRARY)
    return PromptLibrarySnapshot.from_folder(shipped.TEMPLATES, paths)


def list_files(folder: Path, exclude: tuple[str, ...] = ()) -> list[str]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    wanted = (path for path in found if {".git", "__pycache__"}.isdisjoint(path.parts))
    return sorted(name for name in map(str, wanted) if not name.startswith(exclude))


def _require_within_limits(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        raise InputError(
            f"The library has {len(sizes)} files of {sum(sizes) >> 10} KiB in all, and the limit "
            f"is {MAX_FILES} files of {MAX_BYTES >> 10} KiB."
        )


def _reject_links(paths: list[str]) -> None:
    if paths:
        path = one_line(paths[0])
        raise InputError(f"{path}: the library holds plain files, and no link or submodule.")
