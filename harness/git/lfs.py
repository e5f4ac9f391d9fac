"""Git LFS in a mirror: which files are pointers, and a store of the objects that they name."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from harness.git.mirror import GitMirror, TreeEntry

ATTRIBUTES_FILE = ".gitattributes"
LFS_FOLDER = "lfs"  # in a mirror's folder, beside the objects that workspaces can read
MAX_POINTER_BYTES = 1023
_MAX_ATTRIBUTES_BYTES = 1 << 20
_POINTER = re.compile(
    rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize ([0-9]{1,18})\s*"
)


class LfsPointer(NamedTuple):
    oid: str  # the SHA-256 hash of the content
    size: int


def parse_pointer(content: bytes) -> LfsPointer | None:
    found = _POINTER.fullmatch(content) if len(content) <= MAX_POINTER_BYTES else None
    return LfsPointer(found[1].decode(), int(found[2])) if found else None


def read_pointers(mirror: GitMirror, blobs: Sequence[str]) -> dict[str, LfsPointer]:
    """Map those of the blobs that are pointers to what they say."""
    contents = mirror.read_blobs(blobs, MAX_POINTER_BYTES) if blobs else {}
    return {blob: found for blob, text in contents.items() if (found := parse_pointer(text))}


def uses_lfs(mirror: GitMirror, files: Mapping[str, TreeEntry]) -> bool:
    blobs = [e.oid for path, e in files.items() if e.is_file and is_attributes_file(path)]
    texts = mirror.read_blobs(blobs, _MAX_ATTRIBUTES_BYTES).values() if blobs else ()
    return any(b"filter=lfs" in text for text in texts)


def is_attributes_file(path: str) -> bool:
    return path.rpartition("/")[2] == ATTRIBUTES_FILE


def select_tracked(mirror: GitMirror, tree: str, paths: Iterable[str]) -> set[str]:
    """Select the paths that the attributes of `tree` put in LFS."""
    with tempfile.TemporaryDirectory(dir=mirror.folder) as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        mirror.git("read-tree", tree, env=env)
        stdin = os.fsencode("".join(f"{path}\0" for path in paths))
        reply = mirror.git(
            "check-attr", "--cached", "-z", "--stdin", "filter", stdin=stdin, env=env
        )
    words = reply.split("\0")
    return {path for path, value in zip(words[:-1:3], words[2::3], strict=True) if value == "lfs"}


def list_lfs_files(
    mirror: GitMirror, tree: str, files: Mapping[str, TreeEntry]
) -> dict[str, LfsPointer]:
    """Map each path that a checkout fills from LFS to its pointer. `files` are all of `tree`'s."""
    if not uses_lfs(mirror, files):
        return {}
    tracked = sorted(select_tracked(mirror, tree, (p for p, e in files.items() if e.is_file)))
    pointers = read_pointers(mirror, [files[path].oid for path in tracked])
    return {path: pointers[files[path].oid] for path in tracked if files[path].oid in pointers}


def list_new_pointers(mirror: GitMirror, head: str, known: Sequence[str]) -> dict[LfsPointer, str]:
    """Map each pointer in any commit that `head` adds to `known` to one of its paths."""
    only_blobs = ("--objects", "--filter=object:type=blob", "--filter-provided-objects")
    rows = mirror.git("rev-list", *only_blobs, head, "--not", *known, "--").split("\n")
    paths = dict(row.split(" ", 1) for row in rows if " " in row)
    return {pointer: paths[blob] for blob, pointer in read_pointers(mirror, list(paths)).items()}


def is_excluded(path: str, settings: Mapping[str, str]) -> bool:
    """Whether these settings of `.lfsconfig` tell every clone to leave the file as a pointer."""

    def matches(key: str) -> bool:
        patterns = filter(None, (each.strip().rstrip("/") for each in settings[key].split(",")))
        places = [(file := PurePosixPath("/", path)), *file.parents[:-1]]
        # As in `.gitignore`, a pattern with a slash in it starts at the root.
        rooted = (f"/{p.lstrip('/')}" if "/" in p else p for p in patterns if p != ".")
        return any(place.match(pattern) for pattern in rooted for place in places)

    if settings.get("lfs.fetchinclude") and not matches("lfs.fetchinclude"):
        return True
    return "lfs.fetchexclude" in settings and matches("lfs.fetchexclude")


def get_object_path(storage: Path, oid: str) -> Path:
    """Return where git-lfs keeps an object."""
    return storage / "objects" / oid[:2] / oid[2:4] / oid


def read_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")


class LfsStore:
    """The objects that a host has for one repository. Each has been checked against its name."""

    def __init__(self, mirror: GitMirror) -> None:
        self.folder = mirror.folder / LFS_FOLDER

    def get_path(self, oid: str) -> Path:
        return self.folder / oid

    def retain(self, oid: str) -> bool:
        """Return whether it is here, and mark it as used so that clean-up keeps it."""
        try:
            os.utime(self.get_path(oid))
        except FileNotFoundError:
            return False
        return True

    def has(self, pointer: LfsPointer) -> bool:
        oid, size = pointer
        return self.retain(oid) and self.get_path(oid).stat().st_size == size

    def add(self, pointer: LfsPointer, chunks: Iterable[bytes]) -> bool:
        """Keep the content if it is what the pointer names. No more than that is ever read."""
        self.folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            hashed, draft = hashlib.sha256(), Path(scratch, "draft")
            with draft.open("wb") as file:
                for chunk in chunks:
                    if file.tell() + len(chunk) > pointer.size:
                        return False
                    hashed.update(chunk)
                    file.write(chunk)
            if (hashed.hexdigest(), draft.stat().st_size) != pointer:
                return False
            draft.chmod(0o644)  # a sandbox may run as another user
            draft.replace(self.get_path(pointer.oid))
        return True
