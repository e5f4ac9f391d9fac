"""Anthropic's Messages API."""

import secrets
from typing import Any

from harness.gateway.provider_api import ModelProviderApi, TokenUsageDelta

_INLINE_SOURCES = ("base64", "text", "content")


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


def _read_usage(event: Any) -> TokenUsageDelta:
    message = event.get("message", event)
    usage, delta = message.get("usage") or {}, event.get("delta") or {}
    tokens = {
        "fresh": usage.get("input_tokens"),
        "output": usage.get("output_tokens"),
        "cache_read": usage.get("cache_read_input_tokens"),
        "cache_write": usage.get("cache_creation_input_tokens"),
        "cache_hour": (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"),
    }
    return TokenUsageDelta(
        tokens=tokens,
        characters=0 if usage else sum(len(v) for k, v in delta.items() if k != "type" and v),
        model=message.get("model"),
        error=event.get("error"),
    )


def _build_last_reply(model: str, text: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    usage, stop = {"input_tokens": 0, "output_tokens": 0}, {"stop_reason": "end_turn"}
    # Claude Code joins the replies that have the same id.
    about = {"id": f"msg_{secrets.token_hex(12)}", "type": "message", "role": "assistant"}
    message: dict[str, Any] = {**about, "model": model, "content": [], "usage": usage}
    events: list[dict[str, Any]] = [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
    return {**message, **stop, "content": [{"type": "text", "text": text}]}, events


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
    read_usage=_read_usage,
    build_last_reply=_build_last_reply,
)
