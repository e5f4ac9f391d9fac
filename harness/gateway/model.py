"""The model gateway. It alone holds the credential, meters every reply, and can say no."""

import json
import socket
from functools import cached_property
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol

import httpx

from harness.errors import Fault, Obstacle, OpenFlowsError
from harness.gateway import anthropic
from harness.gateway.anthropic import Upstream, Usage
from harness.text import one_line

MAX_REQUEST_BYTES = 32 * 1024 * 1024  # the API's own limit
_REPLY_HEADERS = ("content-type", "request-id", "retry-after", "x-should-retry")


class Meter(Protocol):
    def admit(self) -> None:
        """Raise if no further call may be made."""

    def charge(self, usage: Usage) -> None: ...


class ModelGateway:
    def __init__(self, upstream: Upstream, meter: Meter) -> None:
        self.upstream, self.meter = upstream, meter
        # Why the latest call failed, if no agent is to blame. CLIs exit 0 or 1 regardless.
        self.trouble: OpenFlowsError | None = None

    def handle(self, peer: socket.socket) -> None:
        _Request(peer, ("sandbox", 0), self)  # type: ignore[arg-type]

    @cached_property
    def client(self) -> httpx.Client:
        local = httpx.URL(self.upstream.url).host in ("localhost", "127.0.0.1", "::1")
        return httpx.Client(timeout=httpx.Timeout(600, connect=20), trust_env=not local)

    def close(self) -> None:
        if "client" in vars(self):
            self.client.close()


class _Request(BaseHTTPRequestHandler):
    timeout = 600
    server: Any

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        gateway: ModelGateway = self.server
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            return self._refuse(413, "A request needs a Content-Length of at most 32 MiB.")
        body = self.rfile.read(int(length))
        if self.path.partition("?")[0] not in anthropic.PATHS or not self.path.isascii():
            return self._refuse(404, "The gateway serves only the Messages API.")
        try:
            request = json.loads(body)
            if objection := anthropic.objection(request):
                return self._refuse(403, objection)
            # As it was judged: the provider might read a repeated key the other way.
            body = json.dumps(request, separators=(",", ":")).encode()
        except (ValueError, RecursionError):
            return self._refuse(400, "The request is not JSON.")
        try:
            gateway.meter.admit()
            return self._forward(gateway, body, request["model"])
        except OpenFlowsError as error:
            gateway.trouble = error
            return self._refuse(402, str(error))

    def _forward(self, gateway: ModelGateway, body: bytes, model: str) -> None:
        upstream = gateway.upstream
        headers = upstream.headers(dict(self.headers.items()))
        request = gateway.client.build_request(
            "POST", upstream.url + self.path, content=body, headers=headers
        )
        try:
            reply = gateway.client.send(request, stream=True)
        except httpx.HTTPError as error:
            gateway.trouble = Fault(f"The model provider cannot be reached: {self._safe(error)}")
            return self._reply(502, {}, anthropic.error_body("The provider cannot be reached."))
        try:
            kept = {name: reply.headers[name] for name in _REPLY_HEADERS if name in reply.headers}
            if reply.is_success:
                gateway.trouble = None
                return self._stream(gateway, reply, kept, model)
            said = reply.read().replace(upstream.secret.encode(), b"[credential]")
            if "count_tokens" not in self.path:  # optional, and some upstreams lack it
                gateway.trouble = _trouble(reply.status_code, said.decode(errors="replace"))
            if isinstance(gateway.trouble, Obstacle):
                kept["x-should-retry"] = "false"  # Claude Code would try for three minutes
            return self._reply(reply.status_code, kept, said)
        except httpx.HTTPError as error:
            gateway.trouble = Fault(f"The model provider's reply broke off: {self._safe(error)}")
            return None
        finally:
            reply.close()

    def _stream(
        self, gateway: ModelGateway, reply: httpx.Response, headers: dict[str, str], model: str
    ) -> None:
        usage = Usage(model, streamed="event-stream" in headers.get("content-type", ""))
        try:
            self._start(reply.status_code, headers)
            for chunk in reply.iter_bytes():
                usage.feed(chunk)
                self.wfile.write(chunk)
        finally:
            gateway.meter.charge(usage)

    def _safe(self, error: Exception) -> str:
        return one_line(str(error).replace(self.server.upstream.secret, "[credential]"))

    def _refuse(self, status: int, message: str) -> None:
        self._reply(status, {"x-should-retry": "false"}, anthropic.error_body(message))

    def _reply(self, status: int, headers: dict[str, str], body: bytes) -> None:
        defaults = {"content-type": "application/json", "content-length": str(len(body))}
        self._start(status, defaults | headers)
        self.wfile.write(body)

    def _start(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in (headers | {"connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()


def _trouble(status: int, said: str) -> OpenFlowsError | None:
    answer = f"The model provider answered {status}: {one_line(said, 300)}"
    if status in (401, 402, 403):
        return Obstacle(f"{answer} Check the credential and its account.")
    if status == 404 or status < 400:
        return Obstacle(f"{answer} Check the registry's `model`, and ANTHROPIC_BASE_URL.")
    return Fault(answer) if status in (408, 429) or status >= 500 else None
