"""The reply to an agent's request. It is held until it is whole, so a bad one can be redone."""

import time
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler

from harness.gateway.provider_api import HttpReply

HOLD_SECONDS = 120  # after that, or this much, it streams: the agent's client has its time limits
_MAX_HELD_BYTES = 2 * 1024 * 1024


class AgentReply:
    def __init__(self, handler: BaseHTTPRequestHandler, hold_seconds: float) -> None:
        self._handler, self._hold_seconds = handler, hold_seconds
        self._status, self._headers = 0, dict[str, str]()
        self._held, self._held_until = bytearray(), 0.0
        self.is_under_way = False  # part of it was sent, so it cannot be replaced

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        """Drop whatever is held."""
        self._status, self._headers = status, dict(headers)
        self._held, self._held_until = bytearray(), time.monotonic() + self._hold_seconds

    def hold(self, chunk: bytes) -> None:
        self._held += chunk

    def write(self, chunk: bytes) -> None:
        self.hold(chunk)
        is_overdue = time.monotonic() >= self._held_until or len(self._held) > _MAX_HELD_BYTES
        if self.is_under_way or is_overdue:
            self.flush()

    def flush(self) -> None:
        handler = self._handler
        if not self.is_under_way:
            self.is_under_way = True
            handler.send_response_only(self._status)
            for name, value in (self._headers | {"connection": "close"}).items():
                handler.send_header(name, value.encode("ascii", "replace").decode())
            handler.end_headers()
        handler.wfile.write(self._held)
        self._held.clear()

    def replace_with(self, reply: HttpReply) -> None:
        """Send a reply made by the gateway, unless another has already begun."""
        if not self.is_under_way:
            head = {"content-type": reply.content_type, "content-length": str(len(reply.body))}
            self.begin(reply.status, head | {"x-should-retry": "false"})
            self.hold(reply.body)
            self.flush()
