"""OpenAI's Responses API."""

import secrets
from typing import Any

from harness.gateway.provider_api import ModelProviderApi, TokenUsageDelta

_MAX_REPLY_TOKENS = 128_000  # for a request that sets no limit


def _validate_request(request: Any) -> str | None:
    """Refuse what makes the provider fetch URLs, since that would bypass the egress list."""
    if _has_hosted_tool(request.get("tools")) or _has_external_source(request.get("input")):
        return "The gateway passes no hosted tools, MCP connectors, or URL or file inputs."
    if any(map(request.get, ("background", "prompt", "previous_response_id", "conversation"))):
        return "The gateway passes no background request, and none that rests on a stored one."
    return None


def _has_hosted_tool(tools: Any) -> bool:
    def is_local(tool: Any) -> bool:
        kind = tool.get("type") if isinstance(tool, dict) else None
        if kind == "namespace":
            return not _has_hosted_tool(tool.get("tools"))
        is_client_search = kind == "tool_search" and tool.get("execution") == "client"
        return kind in ("function", "custom") or is_client_search

    return bool(tools) and not (isinstance(tools, list) and all(map(is_local, tools)))


def _has_external_source(content: Any) -> bool:
    if isinstance(content, list):
        return any(map(_has_external_source, content))
    if not isinstance(content, dict):
        return False
    is_file = content.get("file_url") or content.get("file_id")
    if is_file or content.get("type") == "item_reference" or _has_hosted_tool(content.get("tools")):
        return True
    if not str(content.get("image_url") or "data:").startswith("data:"):
        return True
    return _has_external_source([content.get("content"), content.get("output")])


def _read_usage(event: Any) -> TokenUsageDelta:
    response = event.get("response", event)
    tokens = {}
    if usage := response.get("usage"):
        details = usage.get("input_tokens_details") or {}
        read, written = (details.get(key) or 0 for key in ("cached_tokens", "cache_write_tokens"))
        fresh = usage.get("input_tokens", 0) - read - written  # here the input includes both
        output = usage.get("output_tokens")
        tokens = {"fresh": fresh, "cache_read": read, "cache_write": written, "output": output}
    return TokenUsageDelta(
        tokens=tokens,
        characters=len(event.get("delta") or ""),
        model=response.get("model"),
        error=event if event.get("type") == "error" else response.get("error"),
    )


def _build_last_reply(model: str, text: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    # The item has no id, which the provider would not know if the conversation went on.
    content = [{"type": "output_text", "text": text}]
    item = {"type": "message", "role": "assistant", "content": content}
    about = {"id": f"resp_{secrets.token_hex(12)}", "object": "response", "model": model}
    response = {**about, "status": "completed", "output": [item]}
    return response, [
        {"type": "response.created", "response": about},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]


OPENAI = ModelProviderApi(
    name="Responses API",
    default_url="https://api.openai.com/v1",
    url_variable="OPENAI_BASE_URL",
    logins={"OPENAI_API_KEY": "authorization"},
    headers=("openai-beta", "originator", "session", "x-codex-", "x-openai-internal-"),
    root="/v1",
    metered="/v1/responses",
    free=(),
    max_tokens=lambda request: request.get("max_output_tokens") or _MAX_REPLY_TOKENS,
    validate=_validate_request,
    read_usage=_read_usage,
    build_last_reply=_build_last_reply,
)
