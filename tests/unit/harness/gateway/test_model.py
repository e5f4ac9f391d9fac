"""The gateway alone holds the credential, and nothing passes it unpaid."""

import json
import queue
import threading
from contextlib import ExitStack, closing, nullcontext

import pytest

from harness.base.errors import InputError, NeedsOperatorError, PlatformError, UnavailableError
from harness.base.sockets import serve_unix_socket
from harness.config.registry import build_registry
from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.model import MAX_REQUEST_BYTES, ModelGateway
from harness.gateway.provider_api import TokenUsage
from harness.gateway.upstream import ModelUpstream
from tests.unit.harness.gateway.servers import (
    PATIENCE,
    closed_port,
    dial,
    read_until,
    receive,
    send,
    web_server,
)

SECRET = "dummy-credential-0123456789"
MODEL = "claude-test"
QUESTION = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}]}
PRICES = {
    MODEL: {"input": 3, "output": 15},
    "own-cache": {"input": 3, "output": 15, "cache_read": 1, "cache_write": 7},
}
REGISTRY = build_registry({"prices": PRICES})
STREAM = "text/event-stream"
URL_IMAGE = {"type": "image", "source": {"type": "url", "url": "http://elsewhere.test/a.png"}}


def event(**fields):
    return f"event: {fields['type']}\ndata: {json.dumps(fields)}\n\n".encode()


START = event(
    type="message_start",
    message={"usage": {"input_tokens": 1000, "cache_read_input_tokens": 5000, "output_tokens": 1}},
)
TEXT = event(type="content_block_delta", delta={"type": "text_delta", "text": "x" * 300})
END = event(type="message_delta", delta={}, usage={"output_tokens": 200, "input_tokens": None})


def dollars(millionths):
    return pytest.approx(millionths / 1e6)


def saying(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


class Meter:
    def __init__(self):
        self.refusal, self.costs = None, queue.Queue()

    def reserve(self, model, request_bytes, max_tokens):
        if self.refusal:
            raise self.refusal
        return nullcontext()

    def charge(self, usage):
        self.costs.put(usage.cost(REGISTRY.price))

    def next_cost(self):
        return self.costs.get(timeout=PATIENCE)


class Served(ModelGateway):
    def ask(self, peer, request=QUESTION, *headers, path="/v1/messages"):
        body = request if isinstance(request, bytes) else json.dumps(request).encode()
        send(peer, f"POST {path}", f"Content-Length: {len(body)}", *headers, body=body)

    def call(self, *request, **path):
        with dial(self.path) as peer:
            self.ask(peer, *request, **path)
            return receive(peer)


@pytest.fixture
def provider():
    with web_server() as server:
        yield server


@pytest.fixture
def make_gateway(provider, tmp_path):
    def make(
        variable="ANTHROPIC_API_KEY", secret=SECRET, port=provider.port, prefix="", host="127.0.0.1"
    ):
        environ = {variable: secret, "ANTHROPIC_BASE_URL": f"http://{host}:{port}{prefix}"}
        gateway = stack.enter_context(
            closing(Served(ModelUpstream.find(ANTHROPIC, environ), Meter()))
        )
        gateway.path = tmp_path / "model.sock"
        stack.enter_context(serve_unix_socket(gateway.path, gateway.handle))
        return gateway

    with ExitStack() as stack:
        yield make


@pytest.fixture
def gateway(make_gateway):
    return make_gateway()


@pytest.mark.parametrize(
    ("variable", "login"),
    [
        ("ANTHROPIC_API_KEY", ("x-api-key", SECRET)),
        ("ANTHROPIC_AUTH_TOKEN", ("authorization", f"Bearer {SECRET}")),
    ],
)
def test_the_credential_goes_in_one_header_and_the_agents_own_are_dropped(
    make_gateway, provider, variable, login
):
    own = ("X-Api-Key", "Authorization", "Proxy-Authorization", "Cookie", "Host")
    gateway = make_gateway(variable, prefix="/team/llm/")

    reply = gateway.call(QUESTION, *(f"{name}: agents-own" for name in own))

    [seen] = provider.seen
    assert (reply.status, reply.body) == (200, b"hello")
    assert (seen.line, json.loads(seen.body)) == ("POST /team/llm/v1/messages", QUESTION)
    assert [header for header in seen.headers.items() if SECRET in header[1]] == [login]
    assert "agents-own" not in str(seen.headers)


def test_a_redirect_does_not_carry_the_credential_elsewhere(gateway, provider):
    with web_server() as other:
        provider.answer = lambda r: r.reply(307, location=f"http://127.0.0.1:{other.port}/")
        reply = gateway.call()
    assert (reply.status, reply.headers["location"], other.seen) == (307, None, [])


def test_the_query_and_every_beta_pass(gateway, provider):
    betas = ("anthropic-beta: one,two", "Anthropic-Beta: three")
    gateway.call(QUESTION, *betas, "anthropic-version: 2023-06-01", path="/v1/messages?beta=true")

    [seen] = provider.seen
    assert seen.line == "POST /v1/messages?beta=true"
    assert seen.headers["anthropic-beta"] == "one,two,three"
    assert seen.headers["anthropic-version"] == "2023-06-01"


def test_a_token_wins_over_a_key_and_neither_is_printed():
    upstream = ModelUpstream.find(
        ANTHROPIC, {"ANTHROPIC_API_KEY": "k", "ANTHROPIC_AUTH_TOKEN": SECRET}
    )
    assert upstream.build_headers({}) == {"authorization": f"Bearer {SECRET}"}
    assert SECRET not in repr(upstream)
    assert ModelUpstream.find(ANTHROPIC, {"ANTHROPIC_API_KEY": " \n"}) is None


@pytest.mark.parametrize(
    "wrong",
    [
        {"ANTHROPIC_API_KEY": "two\nlines"},
        *(
            {"ANTHROPIC_BASE_URL": url}
            for url in ("llm.test", "ftp://llm.test", "http://llm.test:x", "http://llm.test/?a=b")
        ),
    ],
    ids=str,
)
def test_a_setting_that_cannot_work_is_bad_input(wrong):
    with pytest.raises(InputError):
        ModelUpstream.find(ANTHROPIC, {"ANTHROPIC_API_KEY": SECRET} | wrong)


@pytest.mark.parametrize(
    "path",
    ["/v1/files", "/v1/messages/batches", "/v1/messages/../files", "http://a.test/v1/messages"],
)
def test_other_paths_are_refused(gateway, provider, path):
    assert (gateway.call(path=path).status, provider.seen) == (404, [])


@pytest.mark.parametrize(
    "extra",
    [
        {"tools": [{"name": "own"}, {"type": "web_fetch_20250910", "name": "web_fetch"}]},
        {"tools": {"type": "web_search_20250305"}},
        {"mcp_servers": [{"type": "url", "url": "http://elsewhere.test"}]},
        {"model": None},
        saying(URL_IMAGE),
        saying({"type": "tool_result", "content": [URL_IMAGE]}),
        saying({"type": "tool_result", "content": URL_IMAGE}),
        saying({"type": "document", "source": {"type": "content", "content": [URL_IMAGE]}}),
        saying({"type": "document", "source": {"type": "file", "file_id": "the-operators"}}),
    ],
)
def test_the_provider_is_not_asked_to_fetch_anything(gateway, provider, extra):
    assert (gateway.call(QUESTION | extra).status, provider.seen) == (403, [])
    assert gateway.last_error is None


def test_own_tools_inline_images_and_talk_of_urls_pass(gateway, provider):
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    tools = {"tools": [{"name": "Bash"}, {"type": "custom", "name": "Read"}]}
    request = QUESTION | tools | saying(image, {"type": "tool_use", "input": URL_IMAGE})

    assert gateway.call(request).status == 200
    assert json.loads(provider.seen[0].body) == request


def test_a_repeated_key_reaches_the_provider_as_it_was_judged(gateway, provider):
    gateway.call(b'{"model": "m", "tools": [{"type": "web_search_20250305"}], "tools": []}')
    assert provider.seen[0].body == b'{"model":"m","tools":[]}'


@pytest.mark.parametrize("length", [MAX_REQUEST_BYTES + 1, "9" * 5000, -1, ""], ids=range(4))
def test_an_oversized_or_unsized_body_is_refused_unread(gateway, provider, length):
    with dial(gateway.path) as peer:
        send(peer, "POST /v1/messages", f"Content-Length: {length}")
        assert (receive(peer).status, provider.seen) == (413, [])


@pytest.mark.parametrize(
    ("body", "header", "query"),
    [
        (b"{", "accept: */*", ""),
        (b"[" * 100_000, "accept: */*", ""),
        (QUESTION, "user-agent: café", ""),
        (QUESTION, "user-agent: folded\r\n x-api-key: mine", ""),
        (QUESTION, "anthropic-a(b: c", ""),
        (QUESTION, "accept: */*", "?\x01"),
    ],
    ids=["not JSON", "deep", "accent", "folded", "name", "query"],
)
def test_a_malformed_request_is_the_agents_own_fault(gateway, provider, body, header, query):
    reply = gateway.call(body, header, path=f"/v1/messages{query}")
    assert (reply.status, provider.seen, gateway.last_error) == (400, [], None)


def test_a_reply_streams_as_it_comes_and_is_charged_once(gateway, provider):
    heard = threading.Event()

    def answer(request):
        request.reply(200, START, STREAM)
        if heard.wait(PATIENCE):
            request.wfile.write(TEXT + END)

    provider.answer = answer
    with dial(gateway.path) as peer:
        gateway.ask(peer)
        read_until(peer, START)
        heard.set()
        assert read_until(peer, END) == TEXT + END
        assert peer.recv(1) == b""

    assert list(gateway.meter.costs.queue) == [dollars(1000 * 3 + 5000 * 0.3 + 200 * 15)]
    assert gateway.last_error is None


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_stream_costs_the_same_however_it_is_divided(newline):
    usage = TokenUsage(ANTHROPIC, MODEL, streamed=True)
    for byte in (START + b"data: [1]\n\ndata: {\n\n" + TEXT + END).replace(b"\n", newline):
        usage.feed(bytes([byte]))
    assert usage.cost(REGISTRY.price) == dollars(7500)


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        (MODEL, {"input_tokens": 100, "output_tokens": 10}, 450),
        (MODEL, {"cache_read_input_tokens": 100, "cache_creation_input_tokens": 1000}, 30 + 3750),
        ("own-cache", {"cache_read_input_tokens": 100, "cache_creation_input_tokens": 10}, 170),
        (
            MODEL,
            {
                "cache_creation_input_tokens": 140,
                "cache_creation": {"ephemeral_1h_input_tokens": 40},
            },
            100 * 3.75 + 40 * 6,
        ),
        (MODEL, {"input_tokens": -100, "output_tokens": 10}, 150),
        ("never-heard-of", {"input_tokens": 100, "output_tokens": 10}, 100 * 15 + 10 * 75),
    ],
)
def test_a_plain_reply_is_priced_by_the_model_that_gave_it(gateway, provider, model, usage, cost):
    provider.answer = lambda r: r.reply(200, json.dumps({"model": model, "usage": usage}).encode())
    gateway.call()
    assert gateway.meter.next_cost() == dollars(cost)


def test_a_reply_without_counts_is_estimated(gateway, provider):
    provider.answer = lambda r: r.reply(200, b"x" * 300)
    gateway.call()
    assert gateway.meter.next_cost() == dollars(len(provider.seen[0].body) // 3 * 3 + 100 * 15)


@pytest.mark.parametrize(
    ("ending", "headers", "error_type"),
    [
        (b"", {"content_length": 9999}, PlatformError),
        (
            event(type="error", error={"type": "overloaded_error", "message": "Overloaded"}),
            {},
            UnavailableError,
        ),
        (event(type="error", error={"code": "insufficient_quota"}), {}, NeedsOperatorError),
        (
            event(type="error", error={"code": "project_spend_limit_exceeded"}),
            {},
            NeedsOperatorError,
        ),
        (
            event(type="error", error={"message": "x" * 300, "code": "cyber_policy"}),
            {},
            NeedsOperatorError,
        ),
        (event(type="error", error={"code": "context_length_exceeded"}), {}, type(None)),
    ],
    ids=["cut", "error event", "no money", "spend limit", "policy", "too long"],
)
def test_a_stream_that_breaks_off_is_paid_for_and_is_a_fault(
    gateway, provider, ending, headers, error_type
):
    provider.answer = lambda r: r.reply(200, START + TEXT + ending, STREAM, **headers)

    assert gateway.call().body == START + TEXT + ending
    assert gateway.meter.next_cost() == dollars(4500 + (1 + 100) * 15)
    assert type(gateway.last_error) is error_type


@pytest.mark.parametrize(
    ("kind", "body", "cost"),
    [
        (STREAM, START, 4515),
        ("application/json", b'{"a": "%s", "usage": {"output_tokens": 9}}' % (b"x" * 10**6), 135),
    ],
    ids=["streamed", "plain"],
)
def test_hanging_up_does_not_make_a_call_free(gateway, provider, kind, body, cost):
    gone = threading.Event()
    provider.answer = lambda r: gone.wait(PATIENCE) and r.reply(200, body, kind)
    with dial(gateway.path) as peer:
        gateway.ask(peer)
    gone.set()

    assert (gateway.meter.next_cost(), gateway.last_error) == (dollars(cost), None)


def test_a_meters_refusal_is_402_and_reaches_no_provider(gateway, provider):
    gateway.meter.refusal = NeedsOperatorError("The budget is spent.")

    reply = gateway.call()

    assert (reply.status, reply.headers["x-should-retry"], provider.seen) == (402, "false", [])
    assert json.loads(reply.body)["error"]["message"] == "The budget is spent."
    assert gateway.last_error is gateway.meter.refusal


@pytest.mark.parametrize(
    ("status", "said", "kind", "advice"),
    [
        (401, b"no", NeedsOperatorError, "Check the credential"),
        (403, b"no", NeedsOperatorError, "Check the credential"),
        (400, b"Your credit balance is too low", NeedsOperatorError, "its account"),
        (404, b"no", NeedsOperatorError, "`model`"),
        (429, b"slow down", UnavailableError, "429: slow down"),
        (500, b"oops", UnavailableError, "500: oops"),
        (529, b"overloaded", UnavailableError, "529: overloaded"),
        (400, b"prompt is too long", type(None), ""),
    ],
)
def test_a_providers_error_is_passed_on_and_classified(
    gateway, provider, status, said, kind, advice
):
    provider.answer = lambda r: r.reply(status, said, retry_after=7)

    reply = gateway.call()

    assert (reply.status, reply.body, reply.headers["retry-after"]) == (status, said, "7")
    assert type(gateway.last_error) is kind
    assert advice in str(gateway.last_error)
    assert kind is not UnavailableError or gateway.last_error.seconds == 7
    assert (reply.headers["x-should-retry"] == "false") == (kind is NeedsOperatorError)
    assert gateway.meter.costs.empty()


def test_an_unreachable_provider_is_a_fault(make_gateway):
    with closed_port() as port:
        gateway = make_gateway(port=port)
        assert gateway.call().status == 502
    assert type(gateway.last_error) is PlatformError
    assert "cannot be reached" in str(gateway.last_error)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HTTPS_PROXY", "ftp://me:hunter2@127.0.0.2"),
        ("HTTPS_PROXY", "http://me:hunter2/x@127.0.0.2"),
        ("HTTPS_PROXY", "http://[::1"),
        ("ALL_PROXY", "socks5://me:hunter2@127.0.0.2"),
        ("NO_PROXY", "[::1"),
        ("SSL_CERT_FILE", "/nowhere/ca.pem"),
    ],
)
def test_an_unusable_network_setting_is_named_and_not_quoted(
    make_gateway, monkeypatch, variable, value
):
    monkeypatch.delenv(variable.lower(), raising=False)
    monkeypatch.setenv(variable, value)
    gateway = make_gateway(host="127.0.0.2")  # the settings do not apply to 127.0.0.1

    reply = gateway.call()

    assert type(gateway.last_error) is NeedsOperatorError
    assert variable in str(gateway.last_error)
    assert json.loads(reply.body)["error"]["message"] == str(gateway.last_error)
    assert b"hunter2" not in reply.body


def test_only_a_good_answer_clears_the_error_and_counting_tokens_is_free(gateway, provider):
    def call(status, path):
        provider.answer = lambda r: r.reply(status, b'{"input_tokens": 5}')
        assert gateway.call(path=f"/v1/messages{path}").status == status
        return type(gateway.last_error)

    assert call(404, "/count_tokens") is type(None)
    assert call(500, "?count_tokens") is UnavailableError
    assert call(200, "/count_tokens?beta=true") is UnavailableError
    assert gateway.meter.costs.empty()
    assert call(200, "") is type(None)


@pytest.mark.parametrize(
    ("status", "kind"), [(401, "text/plain"), (200, "text/plain"), (200, STREAM)]
)
def test_an_echoed_credential_is_scrubbed(gateway, provider, status, kind):
    provider.answer = lambda r: r.reply(status, f"Is {SECRET}?".encode(), kind, request_id=SECRET)

    reply = gateway.call()

    assert (reply.body, reply.headers["request-id"]) == (b"Is [credential]?", "[credential]")
    assert SECRET not in str(gateway.last_error)


def test_a_credential_is_scrubbed_across_two_chunks(gateway, provider):
    heard = threading.Event()

    def answer(request):
        request.reply(200, START + b"data: " + SECRET[:9].encode(), STREAM)
        if heard.wait(PATIENCE):
            request.wfile.write(SECRET[9:].encode() + b"\n\n")

    provider.answer = answer
    with dial(gateway.path) as peer:
        gateway.ask(peer)
        read_until(peer, START)
        heard.set()
        assert read_until(peer, b"\n\n") == b"data: [credential]\n\n"


def test_a_placeholder_credential_does_not_garble_the_models_words(make_gateway, provider):
    provider.answer = lambda r: r.reply(200, b"import ollama")
    assert make_gateway(secret="ollama").call().body == b"import ollama"


def test_once_the_step_is_over_the_gateway_ends_the_turn_without_the_provider(gateway, provider):
    gateway.is_over = lambda: True
    gateway.meter.refusal = NeedsOperatorError("The budget is spent.")

    reply = gateway.call(QUESTION | {"stream": False})

    assert (reply.status, json.loads(reply.body)["stop_reason"]) == (200, "end_turn")
    assert (provider.seen, gateway.last_error, gateway.meter.costs.empty()) == ([], None, True)
