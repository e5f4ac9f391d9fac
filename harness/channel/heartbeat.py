"""The heartbeat shows that a workspace lives. An agent may be silent for as long as it likes."""

import socket
import threading
import time
from contextlib import suppress

from harness.channel.wire import ClientConnection


class HeartbeatMonitor:
    def __init__(self, patience: float) -> None:
        self._patience = patience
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
        return self.age > self._patience

    def listen(self, wire: ClientConnection) -> None:
        """Have this client beat, unless another does. Returns when it stops."""
        with self._lock:
            if self._source:
                return wire.reply(0, "The heartbeat is running.")
            self._source = wire.peer
        try:
            wire.request_heartbeat(self._patience / 5, "The heartbeat is running.")
            while wire.peer.recv(1024):
                self.reset()
        finally:
            with self._lock:
                if self._source is wire.peer:
                    self._source = None
        return None

    def stop(self) -> None:
        with self._lock, suppress(OSError):
            source, self._source = self._source, None
            if source:
                source.shutdown(socket.SHUT_RDWR)
