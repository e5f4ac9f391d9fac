"""Anthropic's Messages API."""

import secrets
from collections.abc import Iterator, Mapping
from typing import Any

from harness.gateway.provider_api import (
    FreeRequest,
    HttpReply,
    Json,
    ModelProviderApi,
    ReplyEvent,
    ToolExchange,
)

_INLINE_SOURCES = ("base64", "text", "content")
_OUTPUT_KEYS = ("text", "thinking", "input", "partial_json")


def _validate_request(request: Any) -> str | None:
    """Refuse what makes the provider fetch URLs, since that would bypass the egress list."""
    tools = request.get("tools") or []
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        return "`tools` must be a list of objects."
    hosted = any(tool.get("type") not in (None, "custom") for tool in tools)
    if hosted or request.get("mcp_servers") or _has_external_source(request.get("messages")):
        return "The gateway passes no server-side tools, MCP connectors, or URL or file sources."
    return None


def _has_external_source(content: Any) -> bool:
    if isinstance(content, list):
        return any(map(_has_external_source, content))
    if not isinstance(content, dict):
        return False
    source = content.get("source")
    if isinstance(source, dict) and source.get("type") not in _INLINE_SOURCES:
        return True
    return _has_external_source([source, content.get("content")])


def _list_tool_exchanges(request: Json) -> Iterator[ToolExchange]:
    calls = {}
    for content in (message["content"] for message in request["messages"]):
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                given = {key: v for key, v in block["input"].items() if key != "description"}
                calls[block["id"]] = [block["name"], given]
            elif block["type"] == "tool_result":
                call_id = block["tool_use_id"]
                yield ToolExchange(call_id, calls[call_id], block.get("content"))


def _read_event(event: Json) -> ReplyEvent:
    message = event.get("message", event)
    usage, delta = message.get("usage") or {}, event.get("delta") or {}
    stop_reason = delta.get("stop_reason") or message.get("stop_reason")
    written = [*([] if usage else [delta]), *(message.get("content") or ())]
    return ReplyEvent(
        tokens={
            "input": usage.get("input_tokens"),
            "output": usage.get("output_tokens"),
            "cache_read": usage.get("cache_read_input_tokens"),
            "cache_write": usage.get("cache_creation_input_tokens"),
            "cache_hour": (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"),
        },
        terms={name: usage.get(name) for name in ("speed", "inference_geo")},
        characters=sum(len(str(part.get(key) or "")) for part in written for key in _OUTPUT_KEYS),
        model=message.get("model"),
        error=event.get("error"),
        has_content=bool(event.get("content_block") or message.get("content")),
        is_last=bool(stop_reason) or event.get("type") == "message_stop",
        is_refusal=stop_reason == "refusal",
    )


def _build_last_reply(request: Json, text: str) -> HttpReply:
    usage, stop = {"input_tokens": 0, "output_tokens": 0}, {"stop_reason": "end_turn"}
    # Claude Code joins the replies that have the same id.
    about = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant"}
    message: Json = {**about, "model": request["model"], "content": [], "usage": usage}
    if not request.get("stream"):
        return HttpReply.of_json(
            200, message | stop | {"content": [{"type": "text", "text": text}]}
        )
    events: list[Json] = [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
    return HttpReply.of_events(events)


def _list_free_requests(model: str) -> list[FreeRequest]:
    version = {"anthropic-version": "2023-06-01"}
    question = {"model": model, "messages": [{"role": "user", "content": "Hi"}]}
    return [
        FreeRequest("POST", "/v1/messages/count_tokens", version, question),
        FreeRequest("GET", "/v1/models", version),
    ]


def _read_extra_headers(environ: Mapping[str, str]) -> dict[str, str]:
    """Read them as Claude Code does: a `Name: value` on each line."""
    lines = environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.partition(":") for line in lines if line.strip())
    workspace = environ.get("ANTHROPIC_WORKSPACE_ID", "").strip()
    named = {"anthropic-workspace-id": workspace} if workspace else {}
    return named | {name.strip(): value.strip() for name, _, value in pairs}


ANTHROPIC = ModelProviderApi(
    name="Messages API",
    default_url="https://api.anthropic.com",
    url_variable="ANTHROPIC_BASE_URL",
    logins={"ANTHROPIC_AUTH_TOKEN": "authorization", "ANTHROPIC_API_KEY": "x-api-key"},
    headers=("anthropic-", "x-stainless-", "x-claude-code-", "x-app"),
    root="",
    metered="/v1/messages",
    free=("/v1/messages/count_tokens",),
    max_tokens=lambda request: request.get("max_tokens"),
    validate=_validate_request,
    list_tool_exchanges=_list_tool_exchanges,
    build_last_reply=_build_last_reply,
    build_overflow_reply=lambda _, said: HttpReply.of_error(400, f"prompt is too long: {said}"),
    read_event=_read_event,
    list_free_requests=_list_free_requests,
    read_extra_headers=_read_extra_headers,
)
