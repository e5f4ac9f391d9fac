"""The worker's end of one `openflows-harness` call. Nothing that arrives here is trusted."""

import json
import socket
from typing import Any

from harness.channel.client import MAX_MESSAGE_BYTES
from harness.errors import BadInput
from harness.text import one_line


class Wire:
    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.answered = False

    def arguments(self) -> list[str]:
        argv = self._receive(0)[0].get("argv")
        if not isinstance(argv, list) or not all(isinstance(word, str) for word in argv):
            raise BadInput("The message has no list of arguments.")
        return [word.encode(errors="replace").decode() for word in argv]

    def file(self, path: str, limit: int) -> bytes:
        """Ask the client for a file. The worker itself never opens a path in a workspace."""
        self._send({"file": path, "limit": limit})
        message, content = self._receive(limit + 1)
        if "error" in message:
            raise BadInput(f"Cannot read {one_line(path)}: {one_line(str(message['error']))}.")
        if len(content) > limit:
            raise BadInput(f"{one_line(path)} is larger than the limit of {limit // 1024} KiB.")
        return content

    def answer(self, status: int, text: str, **more: object) -> None:
        if not self.answered:
            self.answered = True
            self._send({"exit": status, "text": text, **more})

    def _send(self, message: dict[str, Any]) -> None:
        self.peer.sendall(json.dumps(message).encode() + b"\n")

    def _receive(self, most: int) -> tuple[dict[str, Any], bytes]:
        # The two sides take turns, so a buffer cannot swallow the start of a later message.
        with self.peer.makefile("rb") as stream:
            line = stream.readline(MAX_MESSAGE_BYTES)
            if not line.endswith(b"\n"):
                raise BadInput(f"A message is one line of at most {MAX_MESSAGE_BYTES // 1024} KiB.")
            try:
                message = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise BadInput("The message is not JSON.") from error
            size = message.get("size", 0) if isinstance(message, dict) else None
            if not isinstance(size, int) or not 0 <= size <= most:
                raise BadInput("The message is not an object with a size that was asked for.")
            content = stream.read(size)
        if len(content) != size:
            raise BadInput("The message was cut short.")
        return message, content
