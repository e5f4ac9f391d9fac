"""The model gateway: a proxy that holds the credential, meters replies and enforces budgets."""

import json
import re
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol

import httpx

from harness.base.errors import NeedsOperatorError, OpenFlowsError, PlatformError
from harness.base.http import create_client, parse_retry_after
from harness.base.text import one_line
from harness.gateway.provider_api import READ_TIMEOUT_SECONDS, ModelProviderApi, TokenUsage
from harness.gateway.upstream import ModelUpstream, classify_error, classify_stream_error

MAX_REQUEST_BYTES = 32 * 1024 * 1024  # the API's own limit
_REPLY_HEADERS = ("content-type", "request-id", "retry-after", "x-should-retry")
_HEADER = re.compile(r"[A-Za-z0-9._-]+:[\t -~]*")
_TARGET = re.compile(r"[!-~]{1,2000}")
# Local providers take a placeholder such as `ollama`, which a model may well write.
_SHORTEST_REAL_SECRET = 16
_SCRUBBED = "[credential]"
LAST_WORDS = "The step is over."
_BAD_PROXY = (
    "The model gateway cannot use the worker's proxy settings. HTTPS_PROXY, HTTP_PROXY and "
    "ALL_PROXY must each be unset or like http://HOST:PORT, and NO_PROXY a list of hosts."
)


class UsageMeter(Protocol):
    def reserve(
        self, model: str, request_bytes: int, max_tokens: int
    ) -> AbstractContextManager[None]:
        """Reserve budget for the duration of one call. Raises if the call may not be made."""

    def charge(self, usage: TokenUsage) -> None: ...


class ModelGateway:
    def __init__(
        self,
        upstream: ModelUpstream,
        meter: UsageMeter,
        is_over: Callable[[], bool] = lambda: False,
    ) -> None:
        """While the step `is_over`, the gateway ends each turn itself, at no cost."""
        self.upstream, self.meter, self.is_over = upstream, meter, is_over
        # Why the latest call failed, if no agent is to blame. CLIs exit 0 or 1 regardless.
        self.last_error: OpenFlowsError | None = None
        self.has_answered = False  # whether the provider has answered any model call
        self.most_tokens = 0  # in one call and its reply: the size of the conversation

    def handle(self, peer: socket.socket) -> None:
        _ModelCallHandler(peer, ("sandbox", 0), self)  # type: ignore[arg-type]

    @cached_property
    def client(self) -> httpx.Client:
        try:
            timeout = httpx.Timeout(READ_TIMEOUT_SECONDS, connect=20)
            return create_client(self.upstream.url, timeout=timeout)
        # These errors can quote a proxy's password. SOCKS takes a package that is not installed.
        except (ValueError, httpx.InvalidURL, ImportError):
            raise NeedsOperatorError(_BAD_PROXY) from None
        except OSError as error:
            raise NeedsOperatorError(
                f"The model gateway cannot load its certificates: {error.strerror}. "
                "Check SSL_CERT_FILE in the worker's environment."
            ) from error

    def close(self) -> None:
        if "client" in vars(self):
            self.client.close()


class _ModelCallHandler(BaseHTTPRequestHandler):
    timeout = 600
    server: ModelGateway  # type: ignore[assignment]

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        gateway = self.server
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            return self._refuse(413, "A request needs a Content-Length of at most 32 MiB.")
        body = self.rfile.read(int(length))
        if self._route not in (self._api.metered, *self._api.free):
            return self._refuse(404, f"The gateway serves only the {self._api.name}.")
        sent = {name: ",".join(self.headers.get_all(name, ())) for name in self.headers}
        headers = gateway.upstream.build_headers(sent)
        # Failing to send these would look like the provider's fault.
        lines = (f"{name}:{value}" for name, value in headers.items())
        if not _TARGET.fullmatch(self.path) or not all(map(_HEADER.fullmatch, lines)):
            return self._refuse(400, "The request's query or one of its headers is malformed.")
        try:
            request = json.loads(body)
            if not isinstance(request, dict) or not isinstance(request.get("model"), str):
                return self._refuse(403, "The request must be a JSON object that names a model.")
            if problem := self._api.validate(request):
                return self._refuse(403, problem)
            # Send what was validated: the provider might read a repeated key differently.
            body = json.dumps(request, separators=(",", ":")).encode()
        except (ValueError, RecursionError):
            return self._refuse(400, "The request is not JSON.")
        if self._route == self._api.metered and gateway.is_over():
            return self._end_turn(request)
        model, limit = request["model"], self._api.max_tokens(request)
        limit = min(max(limit, 0), 10**7) if isinstance(limit, int) else 0
        try:
            with gateway.meter.reserve(model, len(body), limit):
                return self._forward(headers, body, model)
        except OpenFlowsError as error:
            gateway.last_error = error
            return self._refuse(402, str(error))

    @property
    def _api(self) -> ModelProviderApi:
        return self.server.upstream.api

    @property
    def _route(self) -> str:
        return self.path.partition("?")[0]

    def _end_turn(self, request: dict[str, Any]) -> None:
        """Unlike a kill, this lets the CLI exit with a conversation that can be taken up again."""
        whole, events = self._api.build_last_reply(request["model"], LAST_WORDS)
        if not request.get("stream"):
            return self._reply(200, {}, json.dumps(whole).encode())
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        return self._reply(200, {"content-type": "text/event-stream"}, stream.encode())

    def _forward(self, headers: dict[str, str], body: bytes, model: str) -> None:
        url = self.server.upstream.url + self.path.removeprefix(self._api.root)
        try:
            request = self.server.client.build_request("POST", url, content=body, headers=headers)
            reply = self.server.client.send(request, stream=True)
        except httpx.HTTPError as error:
            why = self._redact(error)
            self._record_error(PlatformError(f"The model provider cannot be reached: {why}"))
            return self._reply(502, {}, _error_body("The provider cannot be reached."))
        try:
            kept = {k: self._redact(v) for k, v in reply.headers.items() if k in _REPLY_HEADERS}
            if not reply.is_success:
                return self._pass_error(reply, kept)
            streamed = "event-stream" in kept.get("content-type", "")
            usage = TokenUsage(self._api, model, streamed=streamed, request_bytes=len(body))
            return self._pass_answer(reply, kept, usage)
        except httpx.HTTPError as error:
            why = self._redact(error)
            return self._record_error(PlatformError(f"The model provider's reply broke off: {why}"))
        finally:
            reply.close()

    def _pass_error(self, reply: httpx.Response, headers: dict[str, str]) -> None:
        body = b"".join(_scrub(reply.iter_bytes(), self.server.upstream.secret))
        seconds = parse_retry_after(headers)
        error = classify_error(reply.status_code, body.decode(errors="replace"), seconds)
        self._record_error(error)
        if isinstance(error, NeedsOperatorError):
            headers["x-should-retry"] = "false"  # Claude Code would try for three minutes
        self._reply(reply.status_code, headers, body)

    def _pass_answer(self, reply: httpx.Response, head: dict[str, str], usage: TokenUsage) -> None:
        def metered() -> Iterator[bytes]:
            for chunk in reply.iter_bytes():
                usage.feed(chunk)
                if usage.error:
                    self._record_error(classify_stream_error(self._redact(usage.error, 2000)))
                yield chunk

        secret = self.server.upstream.secret
        chunks = _scrub(metered(), secret) if len(secret) >= _SHORTEST_REAL_SECRET else metered()
        self._record_error(None)
        try:
            # The counts are read before anything is written, so hanging up does not lose them.
            first = next(chunks, b"") if usage.streamed else b"".join(chunks)
            self._send_head(reply.status_code, head)
            self.wfile.write(first)
            for chunk in chunks:
                self.wfile.write(chunk)
        finally:
            if self._route == self._api.metered:
                self.server.has_answered |= not usage.error
                self.server.most_tokens = max(self.server.most_tokens, sum(usage.tokens.values()))
                self.server.meter.charge(usage)

    def _record_error(self, error: OpenFlowsError | None) -> None:
        if self._route == self._api.metered:  # counting tokens is optional; some providers lack it
            self.server.last_error = error

    def _redact(self, text: object, limit: int = 200) -> str:
        return one_line(str(text).replace(self.server.upstream.secret, _SCRUBBED), limit)

    def _refuse(self, status: int, message: str) -> None:
        self._reply(status, {"x-should-retry": "false"}, _error_body(message))

    def _reply(self, status: int, headers: dict[str, str], body: bytes) -> None:
        defaults = {"content-type": "application/json", "content-length": str(len(body))}
        self._send_head(status, defaults | headers)
        self.wfile.write(body)

    def _send_head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in (headers | {"connection": "close"}).items():
            self.send_header(name, value.encode("ascii", "replace").decode())
        self.end_headers()


def _error_body(message: str) -> bytes:
    error = {"type": "invalid_request_error", "message": message}
    return json.dumps({"type": "error", "error": error}).encode()


def _scrub(chunks: Iterable[bytes], secret: str) -> Iterator[bytes]:
    """Replace the secret in a stream, holding back only an ending that could be its start."""
    sought, held = secret.encode(), b""
    for chunk in chunks:
        data = (held + chunk).replace(sought, _SCRUBBED.encode())
        size = next(n for n in reversed(range(len(sought))) if data.endswith(sought[:n]))
        held = sought[:size]
        yield data.removesuffix(held)
    if held:
        yield held
