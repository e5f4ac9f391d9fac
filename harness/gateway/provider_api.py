"""What the gateway must know about a model API, and the metering that all of them share."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from harness.config.registry import ModelPrice

READ_TIMEOUT_SECONDS = 600  # of a provider, before a call counts as its fault
_BYTES_PER_TOKEN = 3  # errs on the dear side


@dataclass(frozen=True)
class UsageDelta:
    """What one event of a reply says."""

    # Running totals, by kind: fresh, output, cache_read, cache_write, and cache_hour within that.
    tokens: Mapping[str, Any] = field(default_factory=dict)
    characters: int = 0  # of output
    model: str = ""
    error: Any = None


@dataclass(frozen=True)
class ProviderApi:
    name: str
    default_url: str
    url_variable: str
    logins: Mapping[str, str]  # a variable that may hold the credential -> its header
    headers: tuple[str, ...]  # the agent's headers that pass, by their beginnings
    root: str  # of the agent's paths; a base URL stands for it
    metered: str  # the path that costs money
    free: tuple[str, ...]
    most_tokens: Callable[[Any], Any]  # that a request's reply may have
    objection: Callable[[Any], str | None]
    read: Callable[[Any], UsageDelta]


class TokenUsage:
    """Reads the provider's own token counts from a reply as it passes, keeping only one line."""

    def __init__(
        self, api: ProviderApi, model: str, *, streamed: bool, request_bytes: int = 0
    ) -> None:
        self.model = model
        self.error = ""  # a stream can fail after its status has said 200
        self._api = api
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

    @cached_property
    def tokens(self) -> dict[str, int]:
        """Once the reply is over. One that was cut short gives no counts, but was paid for."""
        if not self._streamed:
            self._read(self._pending)
        fresh, uncounted = self._count("fresh"), self._uncounted
        was_refused = self.error and not uncounted  # OpenAI does that inside a stream
        if not self._tokens and not was_refused:
            fresh = self._request_bytes // _BYTES_PER_TOKEN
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
            reading = self._api.read(json.loads(document))
        except (ValueError, AttributeError, TypeError):
            return  # not an event of this API
        if counts := {kind: n for kind, n in reading.tokens.items() if n is not None}:
            self._tokens |= counts
            self._uncounted = 0
        self._uncounted += reading.characters
        self.model = str(reading.model or self.model)
        self.error = json.dumps(reading.error) if reading.error else self.error
