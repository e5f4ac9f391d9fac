"""Read a model's reply as it passes: how it ended, and the tokens that it is billed for."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.base.text import one_line
from harness.gateway.provider_api import ModelProviderApi

_BYTES_PER_TOKEN = 3  # an estimate that errs towards a higher cost
_MAX_POSSIBLE_TOKENS = 20_000_000  # twice the largest context window
# A picture is billed by its pixels, and never for much more than this much text.
_PICTURE = re.compile(rb"[A-Za-z0-9+/]{6000,}")
_PICTURE_AS_TEXT = b"x" * 6000


class TokenCounts(NamedTuple):
    input: int = 0  # neither read from the cache nor written to it
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_hour: int = 0  # the part of `cache_write` that is kept for an hour

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True)
class CallUsage:
    """What one call is billed for."""

    requested_model: str
    model: str  # that answered
    tokens: TokenCounts
    terms: dict[str, str] = field(default_factory=dict)
    is_estimated: bool = False


class ReplyReader:
    """It holds one line of a stream at a time."""

    def __init__(self, api: ModelProviderApi, *, is_streamed: bool) -> None:
        self._api, self._is_streamed = api, is_streamed
        self._pending = bytearray()
        self._tokens: dict[str, Any] = {}
        self._terms: dict[str, str] = {}
        self._characters = 0
        self._uncounted = 0  # characters since the last count
        self._has_content = self._has_ended = False
        self.model = ""
        self.error = ""  # a reply can fail after its status has said 200
        self.is_refusal = False

    @property
    def is_complete(self) -> bool:
        """Even an empty reply costs one token, which ends the turn."""
        return self._has_ended and (self._has_content or self._count("output") > 0)

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk
        if self._is_streamed and b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                self._read_line(line)

    def finish(self) -> None:
        if self._is_streamed:
            self._read_line(self._pending)
        else:
            self._has_ended = self._read(self._pending)
            if not self._has_ended and self._pending.startswith(b"{"):  # it was cut short
                self._characters = self._uncounted = len(self._pending)
                self._has_content = True
        self._pending.clear()

    def get_usage(self, model: str, request: bytes, max_tokens: int = 0) -> CallUsage | None:
        """None if nothing is billed. A count that is missing or cannot be true is estimated.

        An estimate of the output stays within `max_tokens`, if the request has set that limit.
        """
        if not self._is_billed:
            return None
        given = TokenCounts(*map(self._count, TokenCounts._fields))
        tokens = given = given._replace(cache_write=max(given.cache_write, given.cache_hour))
        if given.prompt <= 1:  # proxies put 0 or 1 where they have no count
            size = len(_PICTURE.sub(_PICTURE_AS_TEXT, request))
            tokens = TokenCounts(size // _BYTES_PER_TOKEN, given.output)
        uncounted = self._uncounted if given.output else self._characters
        room = max((max_tokens or _MAX_POSSIBLE_TOKENS) - given.output, 0)
        tokens = tokens._replace(output=given.output + min(uncounted // _BYTES_PER_TOKEN, room))
        return CallUsage(model, self.model or model, tokens, self._terms, tokens != given)

    @property
    def _is_billed(self) -> bool:
        if self._has_content or self.is_refusal:
            return self._has_content
        was_cut = bool(self._tokens) and not (self._has_ended or self.error)
        # A stream's first event counts one token. A model may think unseen, and then fail.
        return was_cut or self._count("output") > 1

    def _count(self, name: str) -> int:
        value = self._tokens.get(name)
        return value if type(value) is int and 0 <= value <= _MAX_POSSIBLE_TOKENS else 0

    def _read_line(self, line: bytearray) -> None:
        if line.startswith(b"data:"):
            self._read(line[5:])

    def _read(self, document: bytearray) -> bool:
        try:
            event = self._api.read_event(json.loads(document))
        except (ValueError, AttributeError, TypeError, LookupError, RecursionError):
            return False  # not an event of this API
        self._has_content |= event.has_content or event.characters > 0
        self._characters += event.characters
        self._uncounted += event.characters
        if counts := {kind: n for kind, n in event.tokens.items() if n is not None}:
            self._tokens |= counts
            self._uncounted = 0
        self._terms |= {name: str(value) for name, value in event.terms.items() if value}
        self.model = one_line(str(event.model or self.model))
        self.error = json.dumps(event.error) if event.error else self.error
        self._has_ended |= event.is_last
        self.is_refusal |= event.is_refusal
        return True
