"""A gateway on a socket, a meter that keeps what it is told, and the parts of a reply."""

import json
import queue
from contextlib import nullcontext

import pytest

from harness.config.registry import build_registry
from harness.gateway.model import ModelGateway
from harness.gateway.prices import PriceList
from tests.unit.harness.gateway.servers import PATIENCE, dial, receive, send

SECRET = "dummy-credential-0123456789"
MODEL = "claude-test"
QUESTION = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}]}
_OWN_PRICES = {
    MODEL: {"input": 3, "output": 15},
    "own-cache": {"input": 3, "output": 15, "cache_read": 1, "cache_write": 7},
}
PRICES = PriceList(build_registry({"prices": _OWN_PRICES}).prices)
STREAM = "text/event-stream"
WHOLE = b'{"content": [{"type": "text", "text": "Hello"}]}'


def event(**fields):
    return f"event: {fields['type']}\ndata: {json.dumps(fields)}\n\n".encode()


START = event(
    type="message_start",
    message={"usage": {"input_tokens": 1000, "cache_read_input_tokens": 5000, "output_tokens": 1}},
)
TEXT = event(type="content_block_delta", delta={"type": "text_delta", "text": "x" * 300})
END = event(
    type="message_delta",
    delta={"stop_reason": "end_turn"},
    usage={"output_tokens": 200, "input_tokens": None},
)


def dollars(millionths):
    return pytest.approx(millionths / 1e6)


class Meter:
    def __init__(self):
        self.refusal, self.costs = None, queue.Queue()

    def reserve(self, call):
        if self.refusal:
            raise self.refusal
        return nullcontext()

    def charge(self, usage):
        self.costs.put(PRICES.cost(usage))

    def next_cost(self):
        return self.costs.get(timeout=PATIENCE)


class Served(ModelGateway):
    @property
    def meter(self):
        return self.forwarder.meter

    def ask(self, peer, request=QUESTION, *headers, path="/v1/messages"):
        body = request if isinstance(request, bytes) else json.dumps(request).encode()
        send(peer, f"POST {path}", f"Content-Length: {len(body)}", *headers, body=body)

    def call(self, *request, **path):
        with dial(self.path) as peer:
            self.ask(peer, *request, **path)
            return receive(peer)
