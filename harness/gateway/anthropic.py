"""What the gateway must know about Anthropic's Messages API: login, requests and usage."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from harness.errors import BadInput
from harness.records.registry import Price

MESSAGES = "/v1/messages"
PATHS = (MESSAGES, "/v1/messages/count_tokens")
# The API gives these the status of a malformed request.
OUT_OF_MONEY = ("credit balance is too low", "API usage limits")
NO_CREDENTIAL = (
    "There is no model credential. Set ANTHROPIC_API_KEY, or ANTHROPIC_AUTH_TOKEN for a bearer "
    "token. `openflows demo` needs neither."
)
_PREFIXES = ("anthropic-", "x-stainless-", "x-claude-code-")
_HEADERS = ("accept", "content-type", "user-agent", "x-app")
_INLINE_SOURCES = ("base64", "text", "content")
_BYTES_PER_TOKEN = 3  # errs on the dear side


@dataclass(frozen=True)
class Upstream:
    url: str
    header: str
    secret: str = field(repr=False)

    @classmethod
    def from_environment(cls, environ: Mapping[str, str]) -> "Upstream | None":
        token = environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        secret = token or environ.get("ANTHROPIC_API_KEY", "").strip()
        if not secret:
            return None
        if not (secret.isascii() and secret.isprintable()):
            raise BadInput("The model credential holds a character that no header can carry.")
        url = environ.get("ANTHROPIC_BASE_URL", "").strip() or "https://api.anthropic.com"
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or "?" in url or "#" in url:
            raise BadInput("ANTHROPIC_BASE_URL must be an http:// or https:// URL with no query.")
        return cls(url.rstrip("/"), "authorization" if token else "x-api-key", secret)

    def headers(self, sent: Mapping[str, str]) -> dict[str, str]:
        """The agent's headers that matter, and the real credential in its one place."""
        lowered = {name.lower(): value for name, value in sent.items()}
        kept = {k: v for k, v in lowered.items() if k in _HEADERS or k.startswith(_PREFIXES)}
        login = f"Bearer {self.secret}" if self.header == "authorization" else self.secret
        return kept | {self.header: login}


def objection(request: Any) -> str | None:
    """The provider can fetch URLs for its caller, which would be a way round the egress list."""
    if not isinstance(request, dict) or not isinstance(request.get("model"), str):
        return "The request must be a JSON object that names a model."
    tools = request.get("tools") or []
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        return "`tools` must be a list of objects."
    hosted = any(tool.get("type") not in (None, "custom") for tool in tools)
    if hosted or request.get("mcp_servers") or _refers_elsewhere(request.get("messages")):
        return "The gateway passes no server-side tools, MCP connectors, or URL or file sources."
    return None


def _refers_elsewhere(content: Any) -> bool:
    if isinstance(content, list):
        return any(map(_refers_elsewhere, content))
    if not isinstance(content, dict):
        return False
    source = content.get("source")
    if isinstance(source, dict) and source.get("type") not in _INLINE_SOURCES:
        return True
    return _refers_elsewhere([source, content.get("content")])


def error_body(message: str) -> bytes:
    error = {"type": "invalid_request_error", "message": message}
    return json.dumps({"type": "error", "error": error}).encode()


class Usage:
    """Reads the provider's own token counts from a reply as it passes, keeping only one line."""

    def __init__(self, model: str, *, streamed: bool, request_bytes: int = 0) -> None:
        self.model = model
        self.error = ""  # a stream can fail after its status has said 200
        self._request_bytes = request_bytes
        self._streamed = streamed
        self._tokens: dict[str, Any] = {}
        self._pending = b""
        self._uncounted = 0  # characters streamed since the last count

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk
        if self._streamed:
            *lines, self._pending = self._pending.split(b"\n")
            for line in (line for line in lines if line.startswith(b"data:")):
                self._read(line[5:])

    def cost(self, price_of: Callable[[str], Price]) -> float:
        if not self._streamed:
            self._read(self._pending)
        price = price_of(self.model)
        # A reply that was cut short never gives its counts, but was paid for.
        fresh, uncounted = self._count("input_tokens"), self._uncounted
        if not self._tokens:
            fresh = self._request_bytes // _BYTES_PER_TOKEN
            uncounted += len(self._pending)
        output = self._count("output_tokens") + uncounted // _BYTES_PER_TOKEN
        hour_long = self._count("ephemeral_1h_input_tokens")
        brief = max(0, self._count("cache_creation_input_tokens") - hour_long)
        read = price.input / 10 if price.cache_read is None else price.cache_read
        write = price.input * 1.25 if price.cache_write is None else price.cache_write
        return (
            fresh * price.input
            + output * price.output
            + self._count("cache_read_input_tokens") * read
            + brief * write
            + hour_long * price.input * 2
        ) / 1e6

    def _count(self, name: str) -> int:
        value = self._tokens.get(name)
        return max(0, value) if isinstance(value, int) else 0

    def _read(self, document: bytes) -> None:
        try:
            event = json.loads(document)
            message = event.get("message", event)
            if usage := message.get("usage"):  # counts are running totals
                self._tokens |= {k: v for k, v in usage.items() if v is not None}
                self._tokens |= usage.get("cache_creation") or {}
                self._uncounted = 0
            elif delta := event.get("delta"):
                self._uncounted += sum(len(v) for k, v in delta.items() if k != "type" and v)
            elif event.get("type") == "error":
                self.error = json.dumps(event.get("error"))
            self.model = str(message.get("model") or self.model)
        except (ValueError, AttributeError, TypeError):
            pass  # not an event that carries usage
