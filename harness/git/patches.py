"""Split git's patches by file, and store a large one so that each file can be read by itself."""

import codecs
from collections.abc import Callable, Iterable

from harness.base.record import Record, digest
from harness.base.text import reveal_invisible

MAX_FILE_MIB = 8  # of a file's content. git takes a larger one to be binary
MAX_DIFF_MIB = 32
MAX_LISTED_FILES = 50_000
_PACK_BYTES = 256 * 1024
_START = b"diff --git "


class ChangedFile(Record):
    path: str  # with invisible characters spelled out
    renamed_from: str = ""
    added: int | None = None  # None if its lines are not known
    removed: int | None = None
    is_binary: bool = False
    # Its patch, if that is stored whole: its hash, and where it is.
    hash: str = ""
    blob: str = ""
    start: int = 0
    size: int = 0

    @property
    def can_be_shown(self) -> bool:
        return bool(self.blob) and not self.is_binary


class ChangedFiles(Record):
    files: tuple[ChangedFile, ...] = ()
    unlisted: int | None = 0  # how many more there are. None if that is not known


def index_patch(patch: bytes, blob: str, *, is_cut: bool) -> ChangedFiles:
    """List the files of a patch that is stored in one piece, as `blob`."""
    files, start = [], 0
    for path, part in _split(patch):
        files.append(_describe(path, part).replace(blob=blob, start=start))
        start += len(part)
    if is_cut and files:  # it may have been cut within the last file's very name
        files[-1:] = [ChangedFile(path=files[-1].path)] if b"\n" in part else []
    return ChangedFiles(files=tuple(files), unlisted=None if is_cut else 0)


def store_patch(
    patch: bytes, paths: Iterable[bytes], put: Callable[[bytes], str], *, is_cut: bool
) -> ChangedFiles:
    """Store a patch in small blobs, and list all `paths`, even those that it was cut before."""
    parts = _split(patch)[: -1 if is_cut else None][:MAX_LISTED_FILES]
    packs: list[list[tuple[str, bytes]]] = []
    room = 0
    for path, part in parts:
        if len(part) > room:
            packs.append([])
            room = _PACK_BYTES
        packs[-1].append((path, part))
        room -= len(part)
    files = []
    for pack in packs:
        blob, start = put(b"".join(part for _, part in pack)), 0
        for path, part in pack:
            files.append(_describe(path, part).replace(blob=blob, start=start))
            start += len(part)
    rest = list(paths)[len(files) :]
    files += [ChangedFile(path=_spell(path)) for path in rest[: MAX_LISTED_FILES - len(files)]]
    return ChangedFiles(files=tuple(files), unlisted=len(parts) + len(rest) - len(files))


def _split(patch: bytes) -> list[tuple[str, bytes]]:
    """Each file's path and patch. Every line of content has a prefix, so none can pass for a
    header. A file that became a link has two headers in a row, and is still one file.
    """
    found: list[tuple[bytes, bytes]] = []
    pieces = (b"\n" + patch).split(b"\n" + _START)[1:]
    for number, piece in enumerate(pieces, 1):
        part = _START + piece + (b"\n" if number < len(pieces) else b"")
        names = piece.partition(b"\n")[0]
        # Unless it was renamed, the header is `a/PATH b/PATH`.
        path = _read_header(part, b"rename to ") or _unquote(names[len(names) // 2 + 1 :])[2:]
        if found and found[-1][0] == path:
            part = found.pop()[1] + part
        found.append((path, part))
    return [(_spell(path), part) for path, part in found]


def _describe(path: str, part: bytes) -> ChangedFile:
    sections = [each.partition(b"\n@@ ") for each in part.split(b"\n" + _START)]
    is_binary = any(b"\nBinary files " in header for header, _, _ in sections)
    return ChangedFile(
        path=path,
        renamed_from=_spell(_read_header(part, b"rename from ")),
        added=None if is_binary else sum(hunks.count(b"\n+") for _, _, hunks in sections),
        removed=None if is_binary else sum(hunks.count(b"\n-") for _, _, hunks in sections),
        is_binary=is_binary,
        hash=digest(part)[:16],
        size=len(part),
    )


def _read_header(part: bytes, name: bytes) -> bytes:
    return _unquote(part.partition(b"\n" + name)[2].partition(b"\n")[0])


def _unquote(name: bytes) -> bytes:
    """git writes an unusual name as a C string."""
    if len(name) < 2 or not name.startswith(b'"') or not name.endswith(b'"'):
        return name
    return codecs.decode(name[1:-1], "unicode_escape", "replace").encode("latin-1", "replace")


def _spell(path: bytes) -> str:
    text = path.decode(errors="backslashreplace")
    return reveal_invisible(text.replace("\n", "<U+000A>").replace("\t", "<U+0009>"))
