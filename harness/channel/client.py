"""`openflows-harness`, as a workspace has it: forwards its arguments over the attempt's socket.

It is copied there as one file and starts on every call, so it uses little, and only the standard
library of any Python 3.8 or later. The worker's side parses, checks and answers.

A message is its size on a line, and then its fields, parted by NUL. Only the last may hold one.
The worker's are a kind, a number (a limit, a period, an exit status, or 0) and a text.
JSON would need the bytes of a file to be encoded.
"""

from __future__ import annotations

import os
import socket
import sys
import time

SOCKET = "/run/openflows/harness.sock"
MAX_MESSAGE_BYTES = 256 * 1024


def frame_message(*fields: bytes) -> bytes:
    body = b"\0".join(fields)
    return b"%d\n%b" % (len(body), body)


def read_file(path: bytes, limit: int) -> tuple[bytes, bytes]:
    """What went wrong, and the content. One byte past the limit is enough for a refusal."""
    try:
        with open(0 if path == b"-" else path, "rb") as file:
            return b"", file.read(limit + 1)
    except (OSError, ValueError) as error:
        return (getattr(error, "strerror", None) or str(error)).encode(), b""


def start_heartbeat(channel: socket.socket, every: float) -> None:
    """Returns at once. A process of its own beats until the worker hangs up."""
    if os.fork():
        return
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    try:
        while True:
            channel.sendall(b".")
            time.sleep(every)
    finally:
        os._exit(0)


def exec_script(script: bytes, argv: list[str]) -> None:
    """It runs here, as the agent's own child. The worker only hands over its text."""
    folder = f"/workspace/out/.script-{os.urandom(6).hex()}"
    os.mkdir(folder)
    with open(os.open(f"{folder}/{argv[0]}", os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
        file.write(script)
    try:
        os.execv(f"{folder}/{argv[0]}", argv)
    except OSError as error:
        sys.exit(f"Cannot start {os.fsdecode(script.splitlines()[0][2:])}: {error.strerror}.")


def main() -> None:
    channel = socket.socket(socket.AF_UNIX)
    try:
        channel.connect(SOCKET)
    except OSError:
        print(
            "openflows-harness works only inside an OpenFlows workspace, where agents use it. "
            "People use `openflows`.",
            file=sys.stderr,
        )
        sys.exit(2)
    call = b"\0".join([b"call", *map(os.fsencode, sys.argv[1:])])
    if len(call) > MAX_MESSAGE_BYTES:
        sys.exit(f"The arguments are larger than the limit of {MAX_MESSAGE_BYTES // 1024} KiB.")
    channel.sendall(frame_message(call))
    with open(channel.fileno(), "rb", closefd=False) as replies:
        for size in map(int, replies):
            if len(reply := replies.read(size)) < size:
                break
            kind, number, text = reply.split(b"\0", 2)
            if kind == b"file":
                channel.sendall(frame_message(*read_file(text, int(number))))
                continue
            if kind == b"note":
                sys.stderr.buffer.write(text + b"\n")
                continue
            if kind == b"script":
                exec_script(text, sys.argv[3:])
            if kind == b"beat":
                start_heartbeat(channel, float(number))
            status = int(number) if kind == b"exit" else 0
            if text:
                (sys.stderr if status else sys.stdout).buffer.write(text + b"\n")
            sys.exit(status)
    sys.exit("The attempt has ended.")


if __name__ == "__main__":
    main()
