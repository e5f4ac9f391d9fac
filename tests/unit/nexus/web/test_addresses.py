import socket

from nexus.web.addresses import open_listener


def test_a_reply_does_not_wait_for_its_headers_to_be_acknowledged(home):
    with (
        open_listener(home, "127.0.0.1:0", []).listener as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
