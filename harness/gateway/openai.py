"""OpenAI's Responses API."""

from typing import Any

from harness.gateway.api import Api, Reading

_LARGEST_REPLY = 128_000  # tokens, for a request that sets no limit


def _objection(request: Any) -> str | None:
    """The provider can fetch URLs for its caller, which would be a way round the egress list."""
    if _runs_at_the_provider(request.get("tools")) or _refers_elsewhere(request.get("input")):
        return "The gateway passes no hosted tools, MCP connectors, or URL or file inputs."
    if any(map(request.get, ("background", "prompt", "previous_response_id", "conversation"))):
        return "The gateway passes no background request, and none that rests on a stored one."
    return None


def _runs_at_the_provider(tools: Any) -> bool:
    def is_local(tool: Any) -> bool:
        kind = tool.get("type") if isinstance(tool, dict) else None
        if kind == "namespace":
            return not _runs_at_the_provider(tool.get("tools"))
        return kind in ("function", "custom") or (
            kind == "tool_search" and tool.get("execution") == "client"
        )

    return bool(tools) and not (isinstance(tools, list) and all(map(is_local, tools)))


def _refers_elsewhere(content: Any) -> bool:
    if isinstance(content, list):
        return any(map(_refers_elsewhere, content))
    if not isinstance(content, dict):
        return False
    if (
        content.get("file_url")
        or content.get("file_id")
        or content.get("type") == "item_reference"
        or _runs_at_the_provider(content.get("tools"))
    ):
        return True
    if not str(content.get("image_url") or "data:").startswith("data:"):
        return True
    return _refers_elsewhere([content.get("content"), content.get("output")])


def _read(event: Any) -> Reading:
    response = event.get("response", event)
    tokens = {}
    if usage := response.get("usage"):
        details = usage.get("input_tokens_details") or {}
        read, written = (details.get(key) or 0 for key in ("cached_tokens", "cache_write_tokens"))
        fresh = usage.get("input_tokens", 0) - read - written  # here the input includes both
        tokens = {
            "fresh": fresh,
            "cache_read": read,
            "cache_write": written,
            "output": usage.get("output_tokens"),
        }
    return Reading(
        tokens=tokens,
        characters=len(event.get("delta") or ""),
        model=response.get("model"),
        error=event if event.get("type") == "error" else response.get("error"),
    )


OPENAI = Api(
    name="Responses API",
    default_url="https://api.openai.com/v1",
    url_variable="OPENAI_BASE_URL",
    logins={"OPENAI_API_KEY": "authorization"},
    headers=("openai-beta", "originator", "session", "x-codex-", "x-openai-internal-"),
    root="/v1",
    metered="/v1/responses",
    free=(),
    most_tokens=lambda request: request.get("max_output_tokens") or _LARGEST_REPLY,
    objection=_objection,
    read=_read,
)
