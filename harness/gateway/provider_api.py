"""The description of a model provider's API, and the token metering that all APIs share."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from harness.config.registry import ModelPrice

READ_TIMEOUT_SECONDS = 600  # a provider that is silent for longer has failed
_BYTES_PER_TOKEN = 3  # an estimate that errs towards a higher cost


@dataclass(frozen=True)
class TokenUsageDelta:
    """The usage that one event of a reply reports."""

    # Running totals, by kind: fresh, output, cache_read, cache_write, and cache_hour within that.
    tokens: Mapping[str, Any] = field(default_factory=dict)
    characters: int = 0  # of output
    model: str = ""
    error: Any = None


@dataclass(frozen=True)
class ModelProviderApi:
    name: str
    default_url: str
    url_variable: str
    logins: Mapping[str, str]  # a variable that may hold the credential -> its header
    headers: tuple[str, ...]  # prefixes of the agent's headers that are forwarded
    root: str  # the prefix of the agent's paths that the base URL replaces
    metered: str  # the path that costs money
    free: tuple[str, ...]  # the other paths that are allowed
    max_tokens: Callable[[Any], Any]  # a request -> the most tokens that its reply may have
    validate: Callable[[Any], str | None]  # a request -> why it is refused
    read_usage: Callable[[Any], TokenUsageDelta]
    # A model and a text -> a reply that says it and ends the turn, whole and as a stream's events.
    build_last_reply: Callable[[str, str], tuple[dict[str, Any], list[dict[str, Any]]]]


@dataclass
class TokenUsage:
    """Reads the provider's token counts from a reply as it passes, buffering only one line."""

    api: ModelProviderApi
    model: str
    streamed: bool
    request_bytes: int = 0
    error: str = ""  # a stream can fail after its status has said 200
    _tokens: dict[str, Any] = field(default_factory=dict)
    _pending: bytes = b""
    _uncounted: int = 0  # characters streamed since the last count

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk
        if self.streamed:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    self._read(line[5:])

    @cached_property
    def tokens(self) -> dict[str, int]:
        """The final counts. A reply that was cut short has none, so they are estimated."""
        if not self.streamed:
            self._read(self._pending)
        fresh, uncounted = self._count("fresh"), self._uncounted
        was_refused = self.error and not uncounted  # OpenAI does that inside a stream
        if not self._tokens and not was_refused:
            fresh = self.request_bytes // _BYTES_PER_TOKEN
            uncounted += len(self._pending)
        return {
            "input": fresh,
            "output": self._count("output") + uncounted // _BYTES_PER_TOKEN,
            "cache_read": self._count("cache_read"),
            "cache_write": max(self._count("cache_write"), self._count("cache_hour")),
        }

    def cost(self, price_of: Callable[[str], ModelPrice]) -> float:
        tokens, price, hour_long = self.tokens, price_of(self.model), self._count("cache_hour")
        read = price.input / 10 if price.cache_read is None else price.cache_read
        write = price.input * 1.25 if price.cache_write is None else price.cache_write
        return (
            tokens["input"] * price.input
            + tokens["output"] * price.output
            + tokens["cache_read"] * read
            + (tokens["cache_write"] - hour_long) * write
            + hour_long * price.input * 2
        ) / 1e6

    def _count(self, name: str) -> int:
        value = self._tokens.get(name)
        return max(0, value) if isinstance(value, int) else 0

    def _read(self, document: bytes) -> None:
        try:
            delta = self.api.read_usage(json.loads(document))
        except (ValueError, AttributeError, TypeError):
            return  # not an event of this API
        if counts := {kind: n for kind, n in delta.tokens.items() if n is not None}:
            self._tokens |= counts
            self._uncounted = 0
        self._uncounted += delta.characters
        self.model = str(delta.model or self.model)
        self.error = json.dumps(delta.error) if delta.error else self.error
