"""Unix sockets at paths of any length, and a thread for each connection to one."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MAX_CONNECTIONS = 128


@contextmanager
def short_name(path: Path) -> Iterator[str]:
    """A name for `path` that fits the 108 bytes of a socket address."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


@contextmanager
def serving(path: Path, handle: Callable[[socket.socket], None]) -> Iterator[None]:
    """Listen at `path`. On leaving, hang up on every peer and wait for its handler."""
    peers: dict[socket.socket, threading.Thread] = {}

    def attend(peer: socket.socket) -> None:
        try:
            with suppress(OSError):  # a peer may hang up at any time
                handle(peer)
        finally:
            del peers[peer]
            peer.close()

    def accept() -> None:
        with suppress(OSError):
            while True:
                peer, _ = listener.accept()
                if len(peers) >= MAX_CONNECTIONS:
                    peer.close()
                    continue
                thread = peers[peer] = threading.Thread(target=attend, args=(peer,), daemon=True)
                thread.start()

    with socket.socket(socket.AF_UNIX) as listener:
        with short_name(path) as name:
            listener.bind(name)
        path.chmod(0o666)  # the sandbox may run as another user; the folder keeps others out
        listener.listen(MAX_CONNECTIONS)
        acceptor = threading.Thread(target=accept, daemon=True)
        acceptor.start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            acceptor.join()
            remaining = peers.copy()
            for peer in remaining:
                with suppress(OSError):
                    peer.shutdown(socket.SHUT_RDWR)
            for thread in remaining.values():
                thread.join(timeout=5)
            path.unlink(missing_ok=True)
