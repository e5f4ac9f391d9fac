"""OpenAI's Chat Completions API, which most local servers and other agent CLIs speak."""

import json
import secrets
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from harness.gateway.openai import MAX_REPLY_TOKENS, OPENAI, OVERFLOW_CODE, split_tokens
from harness.gateway.provider_api import HttpReply, Json, ReplyEvent, ToolExchange

# With these, OpenAI or a router searches the web or calls another server.
_REACHING_KEYS = ("web_search_options", "search_parameters", "plugins", "api_base", "base_url")
_OUTPUT_KEYS = ("content", "reasoning", "reasoning_content")


def _validate_request(request: Json) -> str | None:
    """Refuse what makes the provider fetch URLs, since that would bypass the egress list."""
    tools, messages = request.get("tools") or [], request.get("messages")
    if not _is_list_of_objects(tools) or not _is_list_of_objects(messages):
        return "`tools` and `messages` must be lists of objects."
    is_hosted = any(tool.get("type") not in ("function", "custom") for tool in tools)
    is_reaching = any(key in request for key in _REACHING_KEYS) or ":online" in request["model"]
    contents = (message.get("content") or "" for message in request["messages"])
    if is_hosted or is_reaching or not all(map(_is_inline, contents)):
        return "The gateway passes no hosted tools, web search, or URL or file inputs."
    if request.get("n") not in (None, 1):
        return "The gateway passes requests for one choice only."
    return None


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _is_inline(content: Any) -> bool:
    def is_inline_part(part: Json) -> bool:
        image = part.get("image_url")
        if part.get("type") == "image_url" and isinstance(image, dict):
            return str(image.get("url")).startswith("data:")
        return part.get("type") in ("text", "refusal", "thinking")

    if _is_list_of_objects(content):
        return all(map(is_inline_part, content))
    return isinstance(content, str)


def _read_max_tokens(request: Json) -> Any:
    return request.get("max_completion_tokens") or request.get("max_tokens") or MAX_REPLY_TOKENS


def _ask_for_usage(request: Json) -> Json:
    """A stream has no counts unless it is asked for them."""
    return (
        request | {"stream_options": {"include_usage": True}} if request.get("stream") else request
    )


def _list_tool_exchanges(request: Json) -> Iterator[ToolExchange]:
    calls: Json = {}
    for message in request["messages"]:
        calls |= {call["id"]: call["function"] for call in message.get("tool_calls") or ()}
        if call_id := message.get("tool_call_id"):
            yield ToolExchange(call_id, calls[call_id], message["content"])


def _read_event(event: Json) -> ReplyEvent:
    choice, usage = next(iter(event.get("choices") or [{}])), event.get("usage") or {}
    said = choice.get("delta") or choice.get("message") or {}
    calls, ending = said.get("tool_calls") or (), choice.get("finish_reason")
    arguments = ((call.get("function") or {}).get("arguments") for call in calls)
    counts = map(usage.get, ("prompt_tokens", "prompt_tokens_details", "completion_tokens"))
    return ReplyEvent(
        tokens=split_tokens(*counts) if usage else {},
        terms={"service_tier": event.get("service_tier")},
        characters=sum(len(text or "") for text in (*map(said.get, _OUTPUT_KEYS), *arguments)),
        model=event.get("model") or "",
        error=event.get("error") or choice.get("error") or (ending == "error" and choice),
        has_content=bool(calls),
        is_last=bool(ending),
        is_refusal=ending == "content_filter",
    )


def _build_last_reply(request: Json, text: str) -> HttpReply:
    about = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time())}
    about |= {"model": request["model"]}
    choice, message = {"index": 0, "finish_reason": "stop"}, {"role": "assistant", "content": text}
    if not request.get("stream"):
        whole = {"object": "chat.completion", "choices": [{**choice, "message": message}]}
        return HttpReply.of_json(200, about | whole)
    chunk = {"object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}
    stream = f"data: {json.dumps(about | chunk)}\n\ndata: [DONE]\n\n"
    return HttpReply(200, "text/event-stream", stream.encode())


def _build_overflow_reply(request: Json, said: str) -> HttpReply:
    message = f"This model's maximum context length is exceeded: {said}"
    return HttpReply.of_error(400, message, OVERFLOW_CODE)


CHAT_COMPLETIONS = replace(
    OPENAI,
    name="Chat Completions API",
    headers=(),
    metered="/v1/chat/completions",
    max_tokens=_read_max_tokens,
    validate=_validate_request,
    list_tool_exchanges=_list_tool_exchanges,
    build_last_reply=_build_last_reply,
    build_overflow_reply=_build_overflow_reply,
    read_event=_read_event,
    ask_for_usage=_ask_for_usage,
)
