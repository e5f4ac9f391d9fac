"""git's filter for LFS files in a workspace, which may have no git-lfs and has no network.

It runs inside the sandbox, on the standard library of any Python 3.8 or later, and speaks the
protocol of gitattributes(5), "Long Running Filter Process". Its argument is the folder of objects,
which is laid out as git-lfs has it. A pointer whose object is missing stays as it is.
"""

from __future__ import annotations

import hashlib
import io
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

_VERSION = "version https://git-lfs.github.com/spec/v1"
# As in `harness.git.lfs`. With a looser one, checks would run content that a review took for text.
_POINTER = re.compile(
    rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize [0-9]{1,18}\s*"
)
_MAX_POINTER_BYTES = 1023
_PACKET_BYTES = 65516


def read_packets() -> Iterator[bytes]:
    """Yield packets up to the next flush."""
    while length := int(sys.stdin.buffer.read(4) or b"0", 16):
        yield sys.stdin.buffer.read(length - 4)


def write_packets(*packets: bytes, flush: bool = True) -> None:
    for packet in packets:
        sys.stdout.buffer.write(b"%04x%s" % (len(packet) + 4, packet))
    if flush:
        sys.stdout.buffer.write(b"0000")
        sys.stdout.buffer.flush()


def reply(content: IO[bytes]) -> None:
    write_packets(b"status=success\n")
    content.seek(0)
    while chunk := content.read(_PACKET_BYTES):
        write_packets(chunk, flush=False)
    write_packets()
    write_packets()


def locate(objects: Path, oid: str) -> Path:
    return objects / oid[:2] / oid[2:4] / oid


def convert(objects: Path, is_clean: bool, path_line: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=objects.parent) as given:
        hashed = hashlib.sha256()
        for packet in read_packets():
            hashed.update(packet)
            given.write(packet)
        size, oid = given.tell(), hashed.hexdigest()
        given.seek(0)
        pointer = _POINTER.fullmatch(given.read()) if size <= _MAX_POINTER_BYTES else None
        # Some repositories have a plain file where their attributes ask for a pointer. Until it is
        # edited it stays one, or `git add --all` would stage it in every change.
        hashed.update(path_line)
        plain_mark = objects.parent / f"plain-{hashed.hexdigest()}"
        if not (is_clean or pointer) and os.environ.get("LFS_FIRST_CHECKOUT"):
            plain_mark.touch()
        if is_clean and size and not (pointer or plain_mark.exists()):
            if not (path := locate(objects, oid)).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):  # another git was quicker
                    os.link(given.name, path)
            reply(io.BytesIO(f"{_VERSION}\noid sha256:{oid}\nsize {size}\n".encode()))
        elif not is_clean and pointer and (path := locate(objects, pointer[1].decode())).exists():
            with path.open("rb") as content:
                reply(content)
        else:
            reply(given)


def main() -> None:
    objects = Path(sys.argv[1])
    objects.mkdir(parents=True, exist_ok=True)
    list(read_packets())
    write_packets(b"git-filter-server\n", b"version=2\n")
    list(read_packets())
    write_packets(b"capability=clean\n", b"capability=smudge\n")
    while request := list(read_packets()):
        path_line = next(line for line in request if line.startswith(b"pathname="))
        convert(objects, b"command=clean\n" in request, path_line)


if __name__ == "__main__":
    main()
