"""What the gateway has to know about a model provider's API."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]


class HttpReply(NamedTuple):
    status: int
    content_type: str
    body: bytes

    @classmethod
    def of_json(cls, status: int, document: Json) -> "HttpReply":
        return cls(status, "application/json", json.dumps(document).encode())

    @classmethod
    def of_events(cls, events: Iterable[Json]) -> "HttpReply":
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        return cls(200, "text/event-stream", stream.encode())

    @classmethod
    def of_error(cls, status: int, message: str, code: str | None = None) -> "HttpReply":
        """In a form that the clients of every API can read."""
        error = {"type": "invalid_request_error", "message": message, "code": code}
        return cls.of_json(status, {"type": "error", "error": error})


@dataclass(frozen=True)
class ReplyEvent:
    """What one event of a stream, or a whole reply, reports."""

    # Running totals, under the names of `TokenCounts`. They are the provider's, so may be anything.
    tokens: Mapping[str, Any] = field(default_factory=dict)
    terms: Mapping[str, Any] = field(default_factory=dict)  # that alter the price, such as a tier
    characters: int = 0  # of output
    model: str = ""
    error: Any = None
    has_content: bool = False  # such as a tool call, even one with no characters
    is_last: bool = False  # the model has finished
    is_refusal: bool = False  # a safety filter stopped it


class ToolExchange(NamedTuple):
    """A tool call in a conversation, with its result."""

    id: str
    call: Any
    result: Any


class FreeRequest(NamedTuple):
    """A request that needs the credential, and costs nothing."""

    method: str
    path: str
    headers: Mapping[str, str] = {}
    body: Json | None = None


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

    # These take a request.
    max_tokens: Callable[[Json], Any]  # the most tokens that its reply may have
    validate: Callable[[Json], str | None]  # why it is refused
    list_tool_exchanges: Callable[[Json], Iterator[ToolExchange]]  # the oldest first
    build_last_reply: Callable[[Json, str], HttpReply]  # says the text, and ends the turn
    # Restates a provider's error in the words that make this API's clients compact.
    build_overflow_reply: Callable[[Json, str], HttpReply]

    read_event: Callable[[Json], ReplyEvent]
    list_free_requests: Callable[[str], list[FreeRequest]]  # for a model, the most telling first
    ask_for_usage: Callable[[Json], Json] = lambda request: request
    read_extra_headers: Callable[[Mapping[str, str]], dict[str, str]] = lambda environ: {}
