"""What the gateway lets through to the Responses API."""

import json

import pytest

from harness.config.registry import CustomModelEndpoint
from harness.gateway.metering import ReplyReader, TokenCounts
from harness.gateway.openai import OPENAI
from harness.gateway.upstream import ModelUpstream


def image(url):
    return {"input": [{"role": "user", "content": [{"type": "input_image", "image_url": url}]}]}


@pytest.mark.parametrize(
    "request_",
    [
        {"tools": [{"type": "web_search"}]},
        {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "code_interpreter"}]}]},
        {"input": [{"output": [{"type": "input_file", "file_url": "https://example.com"}]}]},
        image("https://example.com/a.png"),
        {"background": True},
        {"conversation": "conv_1"},
        {"input": [{"type": "item_reference", "id": "msg_1"}]},
    ],
)
def test_nothing_that_would_reach_out_or_go_unmetered_passes(request_):
    assert "The gateway passes no" in OPENAI.validate(request_)


def test_local_tools_and_inline_images_pass():
    assert (
        OPENAI.validate(image("data:image/png;base64,AA") | {"tools": [{"type": "custom"}]}) is None
    )


def test_a_roles_own_upstream_never_gets_the_default_credential():
    own = CustomModelEndpoint(url="http://127.0.0.1:1", key_variable="OTHER_KEY")
    assert ModelUpstream.find(OPENAI, {"OPENAI_API_KEY": "dummy"}, own) is None


def tokens_of(*events):
    reader = ReplyReader(OPENAI, is_streamed=True)
    reader.feed("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())
    usage = reader.get_usage("model", b"a b" * 1000)
    return usage and usage.tokens


def test_a_refusal_inside_a_stream_is_free_unless_something_was_written_first():
    refusal = {"response": {"usage": None, "error": {"code": "rate_limit_exceeded"}}}
    assert tokens_of(refusal) is None
    assert tokens_of({"delta": "Hello"}, refusal).input == 1000


def test_the_input_includes_what_was_read_from_the_cache_and_written_to_it():
    details = {"cached_tokens": 30, "cache_write_tokens": 50}
    usage = {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": details}
    counts = TokenCounts(input=20, cache_read=30, cache_write=50, output=7)
    assert tokens_of({"response": {"usage": usage}}) == counts


def test_a_reply_that_fails_after_unseen_reasoning_is_paid_for():
    usage = {"input_tokens": 90_000, "output_tokens": 20_000}
    failed = {"response": {"usage": usage, "error": {"code": "server_error"}}}
    assert tokens_of(failed) == TokenCounts(90_000, 20_000)
