"""What the gateway lets through to the Responses API."""

import pytest

from harness.gateway.openai import OPENAI
from harness.gateway.upstream import Upstream
from harness.records.registry import OwnUpstream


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
    assert "The gateway passes no" in OPENAI.objection(request_)


def test_local_tools_and_inline_images_pass():
    assert (
        OPENAI.objection(image("data:image/png;base64,AA") | {"tools": [{"type": "custom"}]})
        is None
    )


def test_a_roles_own_upstream_never_gets_the_default_credential():
    own = OwnUpstream(url="http://127.0.0.1:1", key_variable="OTHER_KEY")
    assert Upstream.find(OPENAI, {"OPENAI_API_KEY": "dummy"}, own) is None
