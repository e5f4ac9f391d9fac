"""The listener behind each of a sandbox's sockets."""

import errno
import socket
from contextlib import ExitStack

from harness.base import sockets
from harness.base.sockets import serve_unix_socket
from tests.unit.harness.gateway.servers import dial


def greet(peer):
    peer.sendall(b"!")
    peer.recv(1)


def test_leaving_hangs_up_on_peers_and_removes_the_socket(tmp_path):
    path = tmp_path / ("long" * 50) / "a.sock"
    path.parent.mkdir()
    with ExitStack() as stack:
        with serve_unix_socket(path, greet):
            peer = stack.enter_context(dial(path))
            assert peer.recv(1) == b"!"
        assert (peer.recv(1), path.exists()) == (b"", False)


def test_connections_are_capped(tmp_path, monkeypatch):
    monkeypatch.setattr(sockets, "MAX_CONNECTIONS", 2)
    with serve_unix_socket(tmp_path / "a.sock", greet), ExitStack() as stack:
        heard = [stack.enter_context(dial(tmp_path / "a.sock")).recv(1) for _ in range(3)]
    assert heard == [b"!", b"!", b""]


def test_the_listener_survives_a_shortage_of_descriptors(tmp_path, monkeypatch):
    real, errors = socket.socket.accept, [OSError(errno.EMFILE, "Too many open files")]

    def accept(listener):
        if errors:
            raise errors.pop()
        return real(listener)

    monkeypatch.setattr(socket.socket, "accept", accept)
    with serve_unix_socket(tmp_path / "a.sock", greet), dial(tmp_path / "a.sock") as peer:
        assert peer.recv(1) == b"!"
