"""The worker's end of one `openflows-harness` call. Nothing that arrives here is trusted."""

import socket
import threading
import time
from contextlib import suppress

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.channel.client import MAX_MESSAGE_BYTES, frame_message

_MAX_DIGITS = 12


class HarnessConnection:
    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.answered = False

    def read_arguments(self) -> list[str]:
        kind, *argv = self._receive(MAX_MESSAGE_BYTES).decode(errors="replace").split("\0")
        if kind != "call":
            raise InputError("The message is not a call.")
        return argv

    def read_file(self, path: str, limit: int) -> bytes:
        """Ask the client for a file. The worker itself never opens a path in a workspace."""
        self._send("file", limit, path)
        error, _, content = self._receive(limit + MAX_MESSAGE_BYTES).partition(b"\0")
        if error:
            why = one_line(error.decode(errors="replace"))
            raise InputError(f"Cannot read {one_line(path)}: {why}.")
        if len(content) > limit:
            raise InputError(f"{one_line(path)} is larger than the limit of {limit // 1024} KiB.")
        return content

    def reply(self, status: int, text: str) -> None:
        self._end("exit", status, text)

    def add_note(self, text: str) -> None:
        """It goes to standard error, so that a reply in JSON stays valid."""
        self._send("note", 0, text)

    def request_heartbeat(self, seconds: float, text: str) -> None:
        self._end("beat", seconds, text)

    def request_script(self, script: str) -> None:
        self._end("script", 0, script)

    def _end(self, kind: str, number: float, text: str) -> None:
        if not self.answered:
            self.answered = True
            self._send(kind, number, text)

    def _send(self, *fields: object) -> None:
        self.peer.sendall(frame_message(*(str(field).encode(errors="replace") for field in fields)))

    def _receive(self, most: int) -> bytes:
        # The two sides take turns, so a buffer cannot swallow the start of a later message.
        with self.peer.makefile("rb") as stream:
            digits = stream.readline(_MAX_DIGITS + 1)
            if not digits.endswith(b"\n") or not digits[:-1].isdigit():
                raise InputError("The message does not begin with its size.")
            if (size := int(digits)) > most:
                raise InputError(f"A message has at most {most // 1024} KiB.")
            body = stream.read(size)
        if len(body) != size:
            raise InputError("The message was cut short.")
        return body


class HeartbeatMonitor:
    """Tracks whether a workspace is alive, however long its agent stays silent."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._lock = threading.Lock()
        self._source: socket.socket | None = None
        self.reset()

    def reset(self) -> None:
        self._last = time.monotonic()

    @property
    def age(self) -> float:
        return time.monotonic() - self._last

    @property
    def is_lost(self) -> bool:
        return self.age > self._timeout

    def listen(self, client: HarnessConnection) -> None:
        """Ask this client to send heartbeats, unless another does, until it stops."""
        with self._lock:
            if self._source:
                return client.reply(0, "The heartbeat is running.")
            self._source = client.peer
        try:
            client.request_heartbeat(self._timeout / 5, "The heartbeat is running.")
            while client.peer.recv(1024):
                self.reset()
        finally:
            with self._lock:
                if self._source is client.peer:
                    self._source = None
        return None

    def stop(self) -> None:
        with self._lock, suppress(OSError):
            source, self._source = self._source, None
            if source:
                source.shutdown(socket.SHUT_RDWR)
