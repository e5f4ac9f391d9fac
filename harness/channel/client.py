"""`openflows-harness`, as a workspace has it: forwards its arguments over the attempt's socket.

It is copied there as one file and starts on every call, so it uses little, and only the standard
library of any Python 3.8 or later. The worker's side parses, checks and answers.

Each message is one line of JSON, followed by as many raw bytes as its "size" says.
"""

from __future__ import annotations

import _socket
import json
import os
import sys
import time

SOCKET = "/run/openflows/harness.sock"
MAX_MESSAGE_BYTES = 256 * 1024


def send(channel: _socket.socket, message: dict[str, object], payload: bytes = b"") -> None:
    line = json.dumps({**message, "size": len(payload)}).encode() + b"\n"
    if len(line) > MAX_MESSAGE_BYTES:
        sys.exit(f"The arguments are larger than the limit of {MAX_MESSAGE_BYTES // 1024} KiB.")
    channel.sendall(line + payload)


def send_file(channel: _socket.socket, path: str, limit: int) -> None:
    """One byte past the limit is enough for the other side to refuse."""
    try:
        with open(0 if path == "-" else path, "rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        send(channel, {"error": getattr(error, "strerror", None) or str(error)})
    else:
        send(channel, {}, content)


def keep_beating(channel: _socket.socket, every: float) -> None:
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


def become(script: str, argv: list[str]) -> None:
    """It runs here, as the agent's own child. The worker only hands over its text."""
    folder = f"/workspace/out/.script-{os.urandom(6).hex()}"
    os.mkdir(folder)
    with open(os.open(f"{folder}/{argv[0]}", os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
        file.write(script.encode())
    try:
        os.execv(f"{folder}/{argv[0]}", argv)
    except OSError as error:
        sys.exit(f"Cannot start {script.splitlines()[0][2:]}: {error.strerror}.")


def main() -> None:
    channel = _socket.socket(_socket.AF_UNIX)
    try:
        channel.connect(SOCKET)
    except OSError:
        print(
            "openflows-harness works only inside an OpenFlows workspace, where agents use it. "
            "People use `openflows`.",
            file=sys.stderr,
        )
        sys.exit(2)
    send(channel, {"argv": sys.argv[1:]})
    with open(channel.fileno(), "rb", closefd=False) as replies:
        for reply in map(json.loads, replies):
            if "file" in reply:
                send_file(channel, reply["file"], reply["limit"])
                continue
            if "script" in reply:
                become(reply["script"], sys.argv[3:])
            if "beat" in reply:
                keep_beating(channel, reply["beat"])
            stream = sys.stderr if reply["exit"] else sys.stdout
            if reply["text"]:
                stream.buffer.write(reply["text"].encode(errors="replace") + b"\n")
            sys.exit(reply["exit"])
    sys.exit("The attempt has ended.")


if __name__ == "__main__":
    main()
