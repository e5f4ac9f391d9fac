"""The worker's end of one `openflows-harness` call. Nothing that arrives here is trusted."""

import socket

from harness.channel.client import MAX_MESSAGE_BYTES, framed
from harness.errors import BadInput
from harness.text import one_line

_MOST_DIGITS = 12


class Wire:
    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.answered = False

    def arguments(self) -> list[str]:
        kind, *argv = self._receive(MAX_MESSAGE_BYTES).decode(errors="replace").split("\0")
        if kind != "call":
            raise BadInput("The message is not a call.")
        return argv

    def file(self, path: str, limit: int) -> bytes:
        """Ask the client for a file. The worker itself never opens a path in a workspace."""
        self._send("file", limit, path)
        error, _, content = self._receive(limit + MAX_MESSAGE_BYTES).partition(b"\0")
        if error:
            why = one_line(error.decode(errors="replace"))
            raise BadInput(f"Cannot read {one_line(path)}: {why}.")
        if len(content) > limit:
            raise BadInput(f"{one_line(path)} is larger than the limit of {limit // 1024} KiB.")
        return content

    def answer(self, status: int, text: str) -> None:
        self._end("exit", status, text)

    def have_it_beat(self, seconds: float, text: str) -> None:
        self._end("beat", seconds, text)

    def have_it_run(self, script: str) -> None:
        self._end("script", 0, script)

    def _end(self, kind: str, number: float, text: str) -> None:
        if not self.answered:
            self.answered = True
            self._send(kind, number, text)

    def _send(self, *fields: object) -> None:
        self.peer.sendall(framed(*(str(field).encode(errors="replace") for field in fields)))

    def _receive(self, most: int) -> bytes:
        # The two sides take turns, so a buffer cannot swallow the start of a later message.
        with self.peer.makefile("rb") as stream:
            digits = stream.readline(_MOST_DIGITS + 1)
            if not digits.endswith(b"\n") or not digits[:-1].isdigit():
                raise BadInput("The message does not begin with its size.")
            if (size := int(digits)) > most:
                raise BadInput(f"A message has at most {most // 1024} KiB.")
            body = stream.read(size)
        if len(body) != size:
            raise BadInput("The message was cut short.")
        return body
