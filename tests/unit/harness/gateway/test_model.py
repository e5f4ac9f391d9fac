"""The gateway alone holds the credential, and nothing passes it unpaid."""

import json
import threading

import pytest

from harness.base.errors import InputError, NeedsOperatorError
from harness.config.registry import CustomModelEndpoint
from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.failures import ProviderOutageError
from harness.gateway.metering import ReplyReader
from harness.gateway.model import MAX_REQUEST_BYTES
from harness.gateway.upstream import ModelUpstream
from tests.unit.harness.gateway.rig import (
    END,
    MODEL,
    PRICES,
    QUESTION,
    SECRET,
    START,
    STREAM,
    TEXT,
    WHOLE,
    dollars,
)
from tests.unit.harness.gateway.servers import (
    PATIENCE,
    dial,
    read_until,
    receive,
    send,
    web_server,
)

URL_IMAGE = {"type": "image", "source": {"type": "url", "url": "http://elsewhere.test/a.png"}}


def saying(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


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
    assert (reply.status, reply.body) == (200, WHOLE)
    assert (seen.line, json.loads(seen.body)) == ("POST /team/llm/v1/messages", QUESTION)
    assert [header for header in seen.headers.items() if SECRET in header[1]] == [login]
    assert "agents-own" not in str(seen.headers)


def test_a_redirect_does_not_carry_the_credential_elsewhere(gateway, provider):
    with web_server() as other:
        provider.answer = lambda r: r.reply(307, location=f"http://127.0.0.1:{other.port}/")
        reply = gateway.call()
    assert (reply.status, reply.headers["location"], other.seen) == (402, None, [])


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
    assert upstream.build_login_headers(upstream.get_key()) == {"authorization": f"Bearer {SECRET}"}
    assert SECRET not in repr(upstream)
    assert ModelUpstream.find(ANTHROPIC, {"ANTHROPIC_API_KEY": " \n"}) is None


@pytest.mark.parametrize(
    "wrong",
    [
        {"ANTHROPIC_API_KEY": "two\nlines"},
        *({"ANTHROPIC_CUSTOM_HEADERS": text} for text in ("no colon", "a b: c", "a: é")),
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


def test_a_slow_reply_streams_as_it_comes_and_is_charged_once(gateway, provider):
    heard, gateway.hold_seconds = threading.Event(), 0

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
    reader = ReplyReader(ANTHROPIC, is_streamed=True)
    for byte in (START + b"data: [1]\n\ndata: {\n\n" + TEXT + END).replace(b"\n", newline):
        reader.feed(bytes([byte]))
    assert PRICES.cost(reader.get_usage(MODEL, b"")) == dollars(7500)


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
        (MODEL, {"input_tokens": -100, "cache_read_input_tokens": 10, "output_tokens": 10}, 153),
        ("claude-opus-5-6", {"input_tokens": 100, "output_tokens": 10}, 100 * 4 + 10 * 20),
        (MODEL, {"input_tokens": 100, "output_tokens": 10, "inference_geo": "us"}, 495),
    ],
)
def test_a_plain_reply_is_priced_by_the_model_that_gave_it(gateway, provider, model, usage, cost):
    reply = {"model": model, "usage": usage, "content": [{"type": "tool_use"}]}
    provider.answer = lambda r: r.reply(200, json.dumps(reply).encode())
    gateway.call(QUESTION | {"model": model})
    assert gateway.meter.next_cost() == dollars(cost)


@pytest.mark.parametrize("count", [None, 0, 1, -5, "many", 10**9])
def test_counts_that_are_missing_or_impossible_are_estimated(count):
    reader, picture = ReplyReader(ANTHROPIC, is_streamed=False), b"AAAA" * 10**6
    usage = {"input_tokens": count, "output_tokens": count if count != 1 else 0}
    reader.feed(json.dumps({"content": [{"text": "x" * 300}], "usage": usage}).encode())
    reader.finish()

    billed = reader.get_usage(MODEL, b"a b" * 1000 + b" " + picture)

    assert (billed.tokens.input, billed.tokens.output, billed.is_estimated) == (3000, 100, True)


@pytest.mark.parametrize(
    ("kind", "body", "cost"),
    [
        (STREAM, START + END, 7500),
        (
            "application/json",
            b'{"a": "%s", "usage": {"input_tokens": 9, "output_tokens": 2}}' % (b"x" * 10**7),
            57,
        ),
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


def test_counting_tokens_is_free_and_its_failure_is_nobodys(gateway, provider):
    def call(status, path):
        provider.answer = lambda r: r.reply(status, b'{"input_tokens": 5}')
        return gateway.call(path=f"/v1/messages{path}").status, type(gateway.last_error)

    assert call(404, "/count_tokens") == (404, type(None))
    assert call(200, "/count_tokens?beta=true") == (200, type(None))
    assert call(500, "?count_tokens") == (402, ProviderOutageError)
    assert gateway.meter.costs.empty()


@pytest.mark.parametrize(
    ("status", "kind", "ending"),
    [(400, "text/plain", b""), (200, "application/json", b""), (200, STREAM, b"\n" + END)],
)
def test_an_echoed_credential_or_header_is_scrubbed(make_gateway, provider, status, kind, ending):
    second = "dummy-second-credential"
    gateway = make_gateway(custom=CustomModelEndpoint(headers={"X-Proxy-Token": second}))
    body = json.dumps({"content": [{"text": f"{SECRET} {second}"}]}).encode() + ending
    provider.answer = lambda r: r.reply(status, body, kind, request_id=SECRET)

    reply = gateway.call()

    assert reply.body == b'{"content": [{"text": "[credential] [credential]"}]}' + ending
    assert reply.headers["request-id"] == "[credential]"
    assert "dummy" not in str(gateway.last_error)


def test_a_credential_is_scrubbed_across_two_chunks(gateway, provider):
    heard, gateway.hold_seconds = threading.Event(), 0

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
    provider.answer = lambda r: r.reply(200, b'{"content": [{"text": "import ollama"}]}')
    assert make_gateway(secret="ollama").call().body == b'{"content": [{"text": "import ollama"}]}'


def test_once_the_step_is_over_the_gateway_ends_the_turn_without_the_provider(gateway, provider):
    gateway.is_over = lambda: True
    gateway.meter.refusal = NeedsOperatorError("The budget is spent.")

    reply = gateway.call(QUESTION | {"stream": False})

    assert (reply.status, json.loads(reply.body)["stop_reason"]) == (200, "end_turn")
    assert (provider.seen, gateway.last_error, gateway.meter.costs.empty()) == ([], None, True)


def test_a_count_that_is_true_or_false_is_no_count():
    reader = ReplyReader(ANTHROPIC, is_streamed=False)
    usage = {"input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": True}
    reader.feed(json.dumps({"usage": usage}).encode())
    reader.finish()

    assert PRICES.cost(reader.get_usage("claude-opus-5-6", b"")) == dollars(100 * 4 + 10 * 20)
