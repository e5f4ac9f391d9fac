"""Find out whether the private Redis's append-only file is as Redis left it, and repair it.

The format has no checksum and no end mark. Redis silently loads a file that was cut between
two commands, or changed within a value. So each command, as it ends, notes the size and the
checksums of what has been written, and they are compared before Redis starts again.
"""

import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from harness.base.errors import PlatformError
from harness.base.record import Record
from harness.base.text import numbered_names, one_line, tail
from harness.store import keys

BLOCK_BYTES = 16 << 10
_NAME = "appendonly.aof"
_CHECKSUMS = "checksums.json"
_REPAIRING = "repairing"  # exists from before a repair cuts anything until the store is paused
_CREATED = re.compile(rb"\xfa\x05ctime\xc2(.{4})", re.DOTALL)  # in a snapshot's header
_PAUSE = (["SELECT", "0"], ["SET", keys.PAUSED, "1"])


class DamagedStoreError(PlatformError):
    def __init__(self, folder: Path, cause: str) -> None:
        super().__init__(
            f"The private Redis's append-only file is damaged: {cause}. The latest changes, such "
            "as a cancellation, may be lost, so the store was not opened. Run `openflows doctor "
            f"--repair` to keep what is intact, or replace {folder} with a backup."
        )
        self.cause = cause


class UnrepairableStoreError(PlatformError):
    def __init__(self, folder: Path, cause: str) -> None:
        super().__init__(
            f"The private Redis cannot be repaired: {cause}. Move {folder} elsewhere. Then put a "
            "backup of that folder in its place, or run `openflows import FILE` for each export."
        )


class FileChecksums(Record):
    size: int = 0
    blocks: tuple[int, ...] = ()  # the CRC-32 of each; the last may be short


class AofChecksums(Record):
    generation: tuple[int, int]  # grows each time that Redis rewrites its files
    files: dict[str, FileChecksums]


class _AofDamage(NamedTuple):
    offset: int  # all before it is intact
    cause: str


class AppendOnlyFiles:
    """Those of a folder, in the order in which Redis loads them. Use under the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._generation, paths = _read_layout(folder)
        # Redis checks a snapshot against its own checksum.
        self._paths = {path.name: path for path in paths if path.suffix == ".aof"}
        self._saved = self._read_checksums()

    def require_intact(self) -> None:
        if (self._folder / _REPAIRING).exists():
            raise DamagedStoreError(self._folder, "a repair was interrupted")
        if cause := self._find_lost_file():
            raise DamagedStoreError(self._folder, cause)
        for path in self._paths.values():
            if damage := self._find_damage(path):
                raise DamagedStoreError(self._folder, damage.cause)

    def save_checksums(self) -> None:
        """Add checksums for new data. A damaged file keeps its old ones."""
        files = dict(self._saved)
        for name, path in self._paths.items():
            old = files.get(name, FileChecksums())
            whole = old.size // BLOCK_BYTES
            if not self._find_damage(path, whole):
                size = path.stat().st_size
                blocks = (*old.blocks[:whole], *_checksums(path, whole, size))
                files[name] = FileChecksums(size=size, blocks=blocks)
        if files != self._saved and not self._find_lost_file():
            checksums = AofChecksums(generation=self._generation, files=files)
            draft = self._folder / f"{_CHECKSUMS}.new"
            draft.write_text(checksums.model_dump_json())
            draft.replace(self._folder / _CHECKSUMS)

    def repair(self, server: str) -> Path:
        """Keep each whole transaction before the damage, and pause. Returns a copy made first."""
        folder = self._folder
        if (lost := self._find_lost_file()) or not self._paths:
            raise UnrepairableStoreError(folder, lost or "it lists no append-only file")
        names = numbered_names(f"{folder.name}-damaged")
        copy = next(path for path in map(folder.with_name, names) if not path.exists())
        try:
            shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("*.sock"))
        except OSError as error:
            shutil.rmtree(copy, ignore_errors=True)
            raise PlatformError(
                f"There is no room for a copy of {folder}, or it cannot be read. Free some space, "
                "then run `openflows doctor --repair` again. Nothing was changed."
            ) from error
        (folder / _REPAIRING).touch()
        paths = list(self._paths.values())
        for number, path in enumerate(paths, start=1):
            if self._truncate_at_damage(path, paths[number:], server):
                break
        with paths[-1].open("ab") as file:
            file.writelines(map(_encode_command, _PAUSE))
            file.flush()
            os.fsync(file.fileno())
        (folder / _CHECKSUMS).unlink(missing_ok=True)
        (folder / _REPAIRING).unlink()
        return copy

    def _truncate_at_damage(self, path: Path, later: list[Path], server: str) -> bool:
        """False if there is none. The `later` files build on what is cut off, so they go too."""
        damage = self._find_damage(path)
        path.touch()
        size = path.stat().st_size
        if damage:
            os.truncate(path, damage.offset)
        # Started under this name, redis-server drops a last, partial transaction and exits.
        fixed = subprocess.run(
            ["redis-check-aof", "--fix", path],
            executable=server,
            input="y\n",
            capture_output=True,
            text=True,
            errors="replace",
            env={},
        )
        if fixed.returncode and path.stat().st_size:
            cause = one_line(tail(fixed.stdout, 200)).rstrip(".")
            raise UnrepairableStoreError(self._folder, cause)
        if was_cut := bool(damage) or path.stat().st_size < size:
            for each in later:
                each.write_bytes(b"")
        return was_cut

    def _read_checksums(self) -> dict[str, FileChecksums]:
        with suppress(FileNotFoundError, ValidationError):
            saved = AofChecksums.model_validate_json((self._folder / _CHECKSUMS).read_bytes())
            if saved.generation >= self._generation:
                return saved.files
        return {}

    def _find_lost_file(self) -> str:
        lost = sorted(self._saved.keys() - self._paths.keys())
        return f"{lost[0]} is gone, or its manifest does not list it" if lost else ""

    def _find_damage(self, path: Path, first_block: int = 0) -> _AofDamage | None:
        if not path.exists():
            return _AofDamage(0, f"{path.name} is gone")
        saved, size = self._saved.get(path.name, FileChecksums()), path.stat().st_size
        end = saved.size if size >= saved.size else size - size % BLOCK_BYTES
        for number, checksum in enumerate(_checksums(path, first_block, end), first_block):
            if (checksum,) != saved.blocks[number : number + 1]:
                offset = number * BLOCK_BYTES
                return _AofDamage(offset, f"{path.name} was changed after byte {offset:,}")
        if size < saved.size:
            cause = f"{path.name} was cut short, from {saved.size:,} to {size:,} bytes"
            return _AofDamage(size, cause)
        return None


def _read_layout(folder: Path) -> tuple[tuple[int, int], list[Path]]:
    """The generation and the files. Redis 7 lists them in a manifest, and 6.2 has only one."""
    manifest, single = folder / "appendonlydir" / f"{_NAME}.manifest", folder / _NAME
    if manifest.exists():
        text = manifest.read_text(errors="replace")
        rows = re.findall(r"^file ([\w.]+) seq (\d+) type ([bi])\b", text, re.MULTILINE)
        base = max((int(number) for _, number, kind in rows if kind == "b"), default=0)
        return (base, 0), [manifest.with_name(name) for name, _, _ in rows]
    if not single.exists():
        return (0, 0), []
    with single.open("rb") as file:
        created = _CREATED.search(file.read(128))
    return (0, int.from_bytes(created[1], "little") if created else 0), [single]


def _checksums(path: Path, first_block: int, end: int) -> Iterator[int]:
    with path.open("rb") as file:
        for offset in range(file.seek(first_block * BLOCK_BYTES), end, BLOCK_BYTES):
            yield zlib.crc32(file.read(min(BLOCK_BYTES, end - offset)))


def _encode_command(command: list[str]) -> bytes:
    words = "".join(f"${len(word)}\r\n{word}\r\n" for word in command)
    return f"*{len(command)}\r\n{words}".encode()
