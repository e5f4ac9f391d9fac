"""Unix sockets at paths of any length, and a thread for each connection to one."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MAX_CONNECTIONS = 128
_SHUTDOWN_SECONDS = 5


@contextmanager
def short_socket_path(path: Path) -> Iterator[str]:
    """A name for `path` that fits the 108 bytes of a socket address."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


@contextmanager
def serve_unix_socket(path: Path, handle: Callable[[socket.socket], None]) -> Iterator[None]:
    """Listen at `path`. On leaving, hang up on every peer and wait for its handler."""
    peers: dict[socket.socket, threading.Thread] = {}
    closing = threading.Event()

    def serve_peer(peer: socket.socket) -> None:
        try:
            with suppress(OSError):  # a peer may hang up at any time
                handle(peer)
        finally:
            del peers[peer]
            peer.close()

    def accept() -> None:
        while not closing.is_set():
            try:
                peer, _ = listener.accept()
            except OSError:
                closing.wait(0.1)  # a shortage of descriptors passes
                continue
            if len(peers) >= MAX_CONNECTIONS:
                peer.close()
                continue
            thread = peers[peer] = threading.Thread(target=serve_peer, args=(peer,), daemon=True)
            thread.start()

    with socket.socket(socket.AF_UNIX) as listener:
        with short_socket_path(path) as name:
            listener.bind(name)
        path.chmod(0o666)  # the sandbox may run as another user; the folder keeps others out
        listener.listen(MAX_CONNECTIONS)
        acceptor = threading.Thread(target=accept, daemon=True)
        acceptor.start()
        try:
            yield
        finally:
            closing.set()
            listener.shutdown(socket.SHUT_RDWR)
            acceptor.join()
            remaining = peers.copy()
            for peer in remaining:
                with suppress(OSError):
                    peer.shutdown(socket.SHUT_RDWR)
            deadline = time.monotonic() + _SHUTDOWN_SECONDS
            for thread in remaining.values():
                thread.join(timeout=deadline - time.monotonic())
            path.unlink(missing_ok=True)
