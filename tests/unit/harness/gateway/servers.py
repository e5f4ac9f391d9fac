"""Servers of a test's own on loopback, and a bare client for a Unix socket."""

import socket
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from harness.base.sockets import short_socket_path

PATIENCE = 30  # seconds; only a failing test waits that long


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = SimpleNamespace(line=f"{self.command} {self.path}", headers=self.headers, body=body)
        self.server.seen.append(seen)
        with suppress(OSError):
            self.server.answer(self)

    do_POST = do_CONNECT = do_GET

    def reply(self, status=200, body=b"hello", kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"content-type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def web_server(address="127.0.0.1"):
    """Keeps requests in `seen`, and lets `answer` reply to each."""
    with ThreadingHTTPServer((address, 0), Request, bind_and_activate=False) as server:
        server.socket.bind((address, 0))  # `server_bind` would look the address up
        server.server_activate()
        server.daemon_threads = False  # closing waits for them
        server.port, server.seen, server.answer = server.socket.getsockname()[1], [], Request.reply
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@contextmanager
def closed_port():
    """Ours, so that nobody else can be listening on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def dial(path):
    with socket.socket(socket.AF_UNIX) as peer, short_socket_path(path) as name:
        peer.settimeout(PATIENCE)
        peer.connect(name)
        yield peer


def send(peer, line, *headers, body=b""):
    peer.sendall("\r\n".join([f"{line} HTTP/1.1", *headers, "", ""]).encode() + body)


def receive(peer):
    with HTTPResponse(peer) as reply:
        reply.begin()
        return SimpleNamespace(status=reply.status, headers=reply.headers, body=reply.read())


def read_until(peer, ending):
    data = b""
    while not data.endswith(ending):
        byte = peer.recv(1)
        assert byte, f"hung up after {data!r}"
        data += byte
    return data
