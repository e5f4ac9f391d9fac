"""The gateway in front of the Chat Completions API."""

import json

import pytest

from harness.gateway.chat_completions import CHAT_COMPLETIONS
from tests.unit.harness.gateway.rig import MODEL, QUESTION, STREAM, dollars

PATH = "/v1/chat/completions"
USAGE = {
    "prompt_tokens": 100,
    "prompt_tokens_details": {"cached_tokens": 60},
    "completion_tokens": 7,
}


@pytest.fixture
def gateway(make_gateway):
    return make_gateway("OPENAI_API_KEY", prefix="/llm/v1", api=CHAT_COMPLETIONS)


def showing(url):
    return {"messages": [{"content": [{"type": "image_url", "image_url": {"url": url}}]}]}


def test_a_stream_is_asked_for_its_counts_and_charged_by_them(gateway, provider):
    chunks = [
        {"model": MODEL, "choices": [{"delta": {"content": "Hello"}, "finish_reason": "stop"}]},
        {"choices": [], "usage": USAGE},
    ]
    body = "".join(f"data: {text}\n\n" for text in (*map(json.dumps, chunks), "[DONE]")).encode()
    provider.answer = lambda r: r.reply(200, body, STREAM)

    reply = gateway.call(QUESTION | {"stream": True} | showing("data:image/png,AA"), path=PATH)

    [seen] = provider.seen
    assert (reply.body, seen.line) == (body, "POST /llm/v1/chat/completions")
    assert json.loads(seen.body)["stream_options"] == {"include_usage": True}
    assert gateway.meter.next_cost() == dollars(40 * 3 + 60 * 0.3 + 7 * 15)


@pytest.mark.parametrize(
    "extra",
    [
        {"tools": [{"type": "web_search"}]},
        {"web_search_options": {}},
        {"plugins": [{"id": "web"}]},
        {"model": "a/b:online"},
        {"n": 50},
        showing("http://elsewhere.test/a.png"),
        {"messages": [{"content": [{"type": "file", "file": {"file_id": "the-operators"}}]}]},
    ],
    ids=str,
)
def test_nothing_that_would_reach_out_or_go_unreserved_passes(gateway, provider, extra):
    assert (gateway.call(QUESTION | extra, path=PATH).status, provider.seen) == (403, [])
