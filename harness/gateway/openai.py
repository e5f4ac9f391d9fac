"""OpenAI's Responses API."""

import secrets
from collections.abc import Iterator
from typing import Any

from harness.gateway.provider_api import (
    FreeRequest,
    HttpReply,
    Json,
    ModelProviderApi,
    ReplyEvent,
    ToolExchange,
)

MAX_REPLY_TOKENS = 128_000  # for a request that sets no limit
OVERFLOW_CODE = "context_length_exceeded"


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


def _list_tool_exchanges(request: Json) -> Iterator[ToolExchange]:
    calls = {}
    for item in request["input"]:
        if item.get("type") in ("function_call", "custom_tool_call"):
            calls[item["call_id"]] = [item["name"], item.get("arguments") or item.get("input")]
        elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
            yield ToolExchange(item["call_id"], calls[item["call_id"]], item["output"])


def split_tokens(total_input: Any, details: Any, output: Any) -> dict[str, Any]:
    """OpenAI's count of the input includes what was read from the cache and written to it."""
    read, written = ((details or {}).get(k) or 0 for k in ("cached_tokens", "cache_write_tokens"))
    fresh = (total_input or 0) - read - written
    return {"input": fresh, "cache_read": read, "cache_write": written, "output": output}


def _read_event(event: Json) -> ReplyEvent:
    response = event.get("response", event)
    usage = response.get("usage") or {}
    counts = map(usage.get, ("input_tokens", "input_tokens_details", "output_tokens"))
    return ReplyEvent(
        tokens=split_tokens(*counts) if usage else {},
        terms={"service_tier": response.get("service_tier")},
        characters=len(event.get("delta") or str(event.get("output") or "")),
        model=response.get("model"),
        error=event if event.get("type") == "error" else response.get("error"),
        has_content=bool(event.get("item") or response.get("output")),
        is_last=event.get("type") in ("response.completed", "response.incomplete"),
        is_refusal=(response.get("incomplete_details") or {}).get("reason") == "content_filter",
    )


def _describe_response(request: Json) -> Json:
    return {"id": f"resp_{secrets.token_hex(12)}", "object": "response", "model": request["model"]}


def _build_last_reply(request: Json, text: str) -> HttpReply:
    # The item has no id, which the provider would not know if the conversation went on.
    content = [{"type": "output_text", "text": text}]
    item = {"type": "message", "role": "assistant", "content": content}
    about = _describe_response(request)
    response = {**about, "status": "completed", "output": [item]}
    events: list[Json] = [
        {"type": "response.created", "response": about},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]
    return (
        HttpReply.of_events(events) if request.get("stream") else HttpReply.of_json(200, response)
    )


def _build_overflow_reply(request: Json, said: str) -> HttpReply:
    if not request.get("stream"):
        return HttpReply.of_error(400, said, OVERFLOW_CODE)
    failure = {"status": "failed", "error": {"code": OVERFLOW_CODE, "message": said}}
    response = _describe_response(request) | failure
    return HttpReply.of_events([{"type": "response.failed", "response": response}])


OPENAI = ModelProviderApi(
    name="Responses API",
    default_url="https://api.openai.com/v1",
    url_variable="OPENAI_BASE_URL",
    logins={"OPENAI_API_KEY": "authorization"},
    headers=("openai-beta", "originator", "session", "x-codex-", "x-openai-internal-"),
    root="/v1",
    metered="/v1/responses",
    free=(),
    max_tokens=lambda request: request.get("max_output_tokens") or MAX_REPLY_TOKENS,
    validate=_validate_request,
    list_tool_exchanges=_list_tool_exchanges,
    build_last_reply=_build_last_reply,
    build_overflow_reply=_build_overflow_reply,
    read_event=_read_event,
    list_free_requests=lambda model: [FreeRequest("GET", "/v1/models")],
)
