"""The model gateway: the proxy through which a sandboxed agent reaches its model."""

import json
import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from harness.base.errors import NeedsOperatorError, OpenFlowsError
from harness.gateway.agent_reply import HOLD_SECONDS, AgentReply
from harness.gateway.failures import ContextOverflowError, ProviderOutageError, RequestRejectedError
from harness.gateway.forwarding import MAX_RETRY_SECONDS, CallForwarder, ModelCall
from harness.gateway.model_ceiling import ModelCeiling
from harness.gateway.provider_api import HttpReply, Json
from harness.gateway.provider_client import READ_TIMEOUT_SECONDS
from harness.gateway.repetition import RepetitionDetector
from harness.gateway.upstream import HEADER_LINE

MAX_REQUEST_BYTES = 32 * 1024 * 1024  # the API's own limit
# The longest that the gateway keeps an agent waiting: a first try, the retries, and a last try.
MAX_SILENT_SECONDS = MAX_RETRY_SECONDS + 2 * (HOLD_SECONDS + READ_TIMEOUT_SECONDS)
LAST_WORDS = "The step is over."
STALLED_WORDS = "I am repeating myself."
_TARGET = re.compile(r"[!-~]{1,2000}")


class ModelGateway:
    hold_seconds: float = HOLD_SECONDS

    def __init__(
        self,
        forwarder: CallForwarder,
        is_over: Callable[[], bool] = lambda: False,
        ceiling: ModelCeiling | None = None,
    ) -> None:
        """While the step `is_over`, the gateway ends each turn itself, at no cost."""
        self.forwarder, self.is_over, self._ceiling = forwarder, is_over, ceiling
        self._lock = threading.Lock()
        self.upstream = forwarder.client.upstream
        self.repetition = RepetitionDetector(self.upstream.api)
        # Why the latest call failed. No agent is to blame, but CLIs exit 0 or 1 regardless.
        self.last_error: OpenFlowsError | None = None
        self.has_given_up = False  # then every further call is refused for that error
        self.has_answered = False  # whether the provider has answered any model call
        self.calls = 0  # that were passed on to the provider

    def begin_run(self) -> None:
        """The agent is started again, and has been told of any loop."""
        self.repetition.reset()
        self._note_error(None)

    def handle(self, peer: socket.socket) -> None:
        _RequestHandler(peer, ("sandbox", 0), self)  # type: ignore[arg-type]

    def call_model(
        self, path: str, headers: dict[str, str], request: Json, reply: AgentReply
    ) -> None:
        api = self.upstream.api
        if self.is_over():
            # Unlike a kill, this lets the CLI exit with a conversation that can be taken up again.
            return reply.replace_with(api.build_last_reply(request, LAST_WORDS))
        if self.has_given_up:
            return self._refuse(reply)
        self.repetition.observe(request)
        if self.repetition.repeated_call:
            return reply.replace_with(api.build_last_reply(request, STALLED_WORDS))
        model = self._ceiling.choose(request["model"]) if self._ceiling else request["model"]
        call = self._build_call(path, headers, api.ask_for_usage(request | {"model": model}))
        self.calls += 1
        try:
            self.forwarder.forward(call, reply)
        except OpenFlowsError as error:
            # The server may lack a subagent's cheaper model, or deny it to this key.
            may_redo = isinstance(error, NeedsOperatorError) and not reply.is_under_way
            if may_redo and self._ceiling and self._ceiling.withdraw(model):
                return self.call_model(path, headers, request, reply)
            return self._handle_failure(error, request, reply)
        self.has_answered = True
        self._note_error(None)
        return reply.flush()

    def call_for_free(
        self, path: str, headers: dict[str, str], request: Json, reply: AgentReply
    ) -> None:
        """Counting tokens is optional, and some providers lack it. So no failure is recorded."""
        with suppress(OpenFlowsError):
            call = self._build_call(path, headers, request)
            self.forwarder.forward_once(call, reply, is_free=True)
            return reply.flush()
        return reply.replace_with(HttpReply.of_error(502, "The provider cannot be reached."))

    def _build_call(self, path: str, headers: dict[str, str], request: Json) -> ModelCall:
        # Send what was validated: the provider might read a repeated key differently.
        body = json.dumps(request, separators=(",", ":")).encode()
        limit = self.upstream.api.max_tokens(request)
        limit = min(max(limit, 0), 10**7) if isinstance(limit, int) else 0
        return ModelCall(path, headers, body, request["model"], limit)

    def _handle_failure(self, error: OpenFlowsError, request: Json, reply: AgentReply) -> None:
        is_cut_midway = isinstance(error, ProviderOutageError) and reply.is_under_way
        may_try_again = isinstance(error, RequestRejectedError) or is_cut_midway
        self._note_error(error, is_final=not may_try_again)
        if isinstance(error, ContextOverflowError):
            return reply.replace_with(self.upstream.api.build_overflow_reply(request, str(error)))
        return reply.flush() if may_try_again else self._refuse(reply)

    def _note_error(self, error: OpenFlowsError | None, *, is_final: bool = False) -> None:
        with self._lock:
            if not self.has_given_up:  # a call that was under way meanwhile does not undo that
                self.last_error, self.has_given_up = error, is_final

    def _refuse(self, reply: AgentReply) -> None:
        """With a status that no client tries again for long."""
        assert self.last_error is not None
        reply.replace_with(HttpReply.of_error(402, self.last_error.public or str(self.last_error)))


class _RequestHandler(BaseHTTPRequestHandler):
    """Validates an agent's request. One that is refused here is the agent's own fault."""

    timeout = 600
    server: ModelGateway  # type: ignore[assignment]

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        gateway, api = self.server, self.server.upstream.api
        reply, route = AgentReply(self, gateway.hold_seconds), self.path.partition("?")[0]

        def refuse(status: int, message: str) -> None:
            reply.replace_with(HttpReply.of_error(status, message))

        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            return refuse(413, "A request needs a Content-Length of at most 32 MiB.")
        body = self.rfile.read(int(length))
        if route not in (api.metered, *api.free):
            return refuse(404, f"The gateway serves only the {api.name}.")
        sent = {name: ",".join(self.headers.get_all(name, ())) for name in self.headers}
        headers = gateway.upstream.select_headers(sent)
        # Failing to send these would look like the provider's fault.
        lines = (f"{name}:{value}" for name, value in headers.items())
        if not _TARGET.fullmatch(self.path) or not all(map(HEADER_LINE.fullmatch, lines)):
            return refuse(400, "The request's query or one of its headers is malformed.")
        try:
            request = json.loads(body)
            if not isinstance(request, dict) or not isinstance(request.get("model"), str):
                return refuse(403, "The request must be a JSON object that names a model.")
            if problem := api.validate(request):
                return refuse(403, problem)
        except (ValueError, RecursionError):
            return refuse(400, "The request is not JSON.")
        call = gateway.call_model if route == api.metered else gateway.call_for_free
        return call(self.path, headers, request, reply)
