"""The egress proxy, which lets a sandbox reach only the hosts that the operator listed."""

import base64
import ipaddress
import itertools
import re
import select
import socket
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from harness.base.http import find_proxy
from harness.base.text import one_line
from harness.config.egress import EgressAllowlist
from harness.sandbox.providers.launcher import copy

CONNECT_SECONDS = 20
HEADER_SECONDS = 300
# With more downloads waiting than it has connections, npm answers each refused tunnel by asking
# again, for ever. It gives up only on a proxy that hangs up.
EXPLAINED_REFUSALS = 200
_HOP_BY_HOP = {"connection", "keep-alive", "proxy-authorization", "proxy-connection"}
_DROPPED_HEADERS = {*_HOP_BY_HOP, "host", "transfer-encoding"}


class EgressDeniedError(Exception):
    """The destination is not on the egress list."""


class EgressProxy:
    def __init__(self, allowed: Iterable[str], environ: Mapping[str, str]) -> None:
        self._allowed = EgressAllowlist(allowed)
        self._environ = environ
        self._refused: dict[str, None] = {}
        self.refusals = itertools.count(1)

    @property
    def refused(self) -> tuple[str, ...]:
        """The destinations that were refused, in the form of `workspace.egress` entries."""
        return tuple(self._refused)

    def handle(self, peer: socket.socket) -> None:
        _EgressHandler(peer, ("sandbox", 0), self)  # type: ignore[arg-type]

    def route(self, scheme: str, host: str, port: int) -> tuple[list[str], SplitResult | None]:
        """Return the allowed addresses of `host`, and the upstream proxy to use, if any."""
        if not self._allowed.allows_host(host, port):
            self._record_refusal(host, port)
            raise EgressDeniedError(
                f"{host}:{port} is not in the operator's `workspace.egress` list."
            )
        upstream = self._find_upstream(scheme, host, port)
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            if not upstream:
                raise
            found = []  # behind a proxy, outside names often do not resolve
        addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        for address in addresses:
            if not self._allowed.allows_address(host, ipaddress.ip_address(address), port):
                self._record_refusal(address, port)
                raise EgressDeniedError(f"{host} leads to a private address that is not listed.")
        return addresses, upstream

    def _find_upstream(self, scheme: str, host: str, port: int) -> SplitResult | None:
        if not (url := find_proxy(f"{host}:{port}", self._environ, scheme)):
            return None
        with suppress(ValueError):  # its message could quote the password
            upstream = urlsplit(url if "://" in url else f"http://{url}")
            if upstream.scheme == "http" and upstream.hostname and upstream.port != 0:
                return upstream
        raise OSError(0, "The worker's own proxy setting must be an http:// URL.")

    def _record_refusal(self, host: str, port: int) -> None:
        if len(self._refused) < 50:
            entry = host if port in (80, 443) else _format_authority(host, port)
            self._refused[one_line(entry)] = None


class _EgressHandler(BaseHTTPRequestHandler):
    rbufsize = 0  # whatever follows the headers belongs to the destination
    timeout = HEADER_SECONDS
    server: Any

    def do_CONNECT(self) -> None:
        self._relay(f"https://{self.path}", tunnel=True)

    def do_GET(self) -> None:
        # The far side must not see the body end anywhere but where this proxy does.
        length = ",".join(self.headers.get_all("Content-Length", ["0"]))
        if "Transfer-Encoding" in self.headers or not re.fullmatch(r"[0-9]{1,18}", length):
            return self.send_error(411, explain="Send one Content-Length, or use https.")
        return self._relay(self.path, tunnel=False)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _relay(self, url: str, *, tunnel: bool) -> None:
        try:
            target = urlsplit(url)
            if not target.hostname or not (tunnel or target.scheme == "http"):
                raise ValueError("a proxy needs an absolute http URL")
            host, port = target.hostname.removesuffix("."), target.port or (443 if tunnel else 80)
            addresses, upstream = self.server.route(target.scheme, host, port)
            if upstream:
                far = _connect([str(upstream.hostname)], upstream.port or 80)
            else:
                far = _connect(addresses, port)
        except EgressDeniedError as refusal:
            if tunnel and next(self.server.refusals) > EXPLAINED_REFUSALS:
                return None
            return self.send_error(403, "Refused by OpenFlows", str(refusal))
        except ValueError as error:
            return self.send_error(400, explain=str(error))
        except OSError as error:
            return self.send_error(502, explain=error.strerror)
        with far, _close_together(self.connection, far):
            authority, auth = _format_authority(host, port), _build_proxy_headers(upstream)
            if tunnel and not upstream:
                self.connection.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            elif tunnel:
                _send_head(far, f"CONNECT {authority}", authority, auth)
            else:
                authority = authority.removesuffix(":80")
                origin = f"http://{authority}" if upstream else ""
                path = (target.path or "/") + (f"?{target.query}" if target.query else "")
                kept = [h for h in self.headers.items() if h[0].lower() not in _DROPPED_HEADERS]
                headers = [*kept, *auth, ("Connection", "close")]
                _send_head(far, f"{self.command} {origin}{path}", authority, headers)
                # Only this request's body goes on: a second request would not have been vetted.
                return self._exchange(far)
            self._splice(far, vetted=not upstream)
        return None

    def _exchange(self, far: socket.socket) -> None:
        remaining = int(self.headers.get("Content-Length", "0"))
        while remaining and (chunk := self.connection.recv(min(remaining, 1 << 16))):
            far.sendall(chunk)
            remaining -= len(chunk)
        copy(far, self.connection)

    def _splice(self, far: socket.socket, *, vetted: bool) -> None:
        if not vetted:
            # Until the upstream has opened the tunnel, what the sandbox sends would be read as
            # further requests to it.
            status = far.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL)
            if status[9:10] != b"2":
                return self.send_error(502, explain="The upstream proxy refused the connection.")
        upward = threading.Thread(target=copy, args=(self.connection, far), daemon=True)
        upward.start()
        copy(far, self.connection)
        return upward.join()


@contextmanager
def _close_together(near: socket.socket, far: socket.socket) -> Iterator[None]:
    """Close `far` when `near` hangs up. A timeout would cut a download, whose client is silent."""

    def cut() -> None:
        hang_up = select.poll()
        hang_up.register(near, select.POLLHUP)
        hang_up.poll()
        with suppress(OSError):
            far.shutdown(socket.SHUT_RDWR)

    near.settimeout(None)
    far.settimeout(None)
    cutter = threading.Thread(target=cut, daemon=True)
    cutter.start()
    try:
        yield
    finally:
        with suppress(OSError):
            near.shutdown(socket.SHUT_RDWR)
        cutter.join()


def _format_authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _send_head(far: socket.socket, start: str, host: str, headers: list[tuple[str, str]]) -> None:
    lines = [f"{start} HTTP/1.1", f"Host: {host}", *(f"{k}: {v}" for k, v in headers), "", ""]
    far.sendall("\r\n".join(lines).encode("latin-1"))


def _build_proxy_headers(upstream: SplitResult | None) -> list[tuple[str, str]]:
    if not upstream or not upstream.username:
        return []
    pair = f"{unquote(upstream.username)}:{unquote(upstream.password or '')}"
    return [("Proxy-Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}")]


def _connect(addresses: list[str], port: int) -> socket.socket:
    """Connect to an address that was checked. A second DNS lookup could return another."""
    for address in addresses:
        try:
            return socket.create_connection((address, port), CONNECT_SECONDS)
        except OSError:
            if address == addresses[-1]:
                raise
    raise OSError(0, "The name has no address.")
