"""The gateway in front of llama.cpp's real server, and a real model that is too small to code."""

import re
import signal
from contextlib import ExitStack, closing

import httpx
import pytest

from harness.base.sockets import serve_unix_socket, short_socket_path
from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.chat_completions import CHAT_COMPLETIONS
from harness.gateway.failures import AccountError, ContextOverflowError
from harness.gateway.forwarding import CallForwarder
from harness.gateway.login_check import try_login
from harness.gateway.model import ModelGateway
from harness.gateway.openai import OPENAI
from harness.gateway.provider_client import ProviderClient
from harness.gateway.upstream import ModelUpstream
from tests.manual.reference import ROOT
from tests.programs import require
from tests.server_process import free_port, is_serving, running_server
from tests.unit.harness.gateway.rig import Meter

INSTALLED = ROOT / ".tools/llama"
KEY = "dummy"
APIS = {"messages": ANTHROPIC, "responses": OPENAI, "chat-completions": CHAT_COMPLETIONS}
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
streamed_or_whole = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


class UsageLog(Meter):
    def __init__(self):
        super().__init__()
        self.charged = []

    def charge(self, usage):
        self.charged.append(usage)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    model, port = INSTALLED / "model.gguf", free_port()
    require(model.exists(), "the llama.cpp that `make tools` installs with micromamba")
    url, folder = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("llama")
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --offline --metrics --no-webui"
    size = "--ctx-size 256 --parallel 1 --threads 1"
    argv = [INSTALLED / "bin/llama-server", "--model", model, *options.split(), *size.split()]
    headers = {"authorization": f"Bearer {KEY}"}
    with (
        running_server("llama", argv, folder, is_serving(f"{url}/health"), signal.SIGKILL, {}),
        httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as web,
    ):
        yield web


@pytest.fixture(params=APIS)
def api(request):
    return APIS[request.param]


def locate(server, api, key=KEY):
    return ModelUpstream(api, str(server.base_url).rstrip("/") + api.root, "authorization", key)


@pytest.fixture
def ask(server, api, tmp_path):
    """One call through a new gateway. It gives the reply, the gateway's error and the charges."""

    def ask(messages, stream, key=KEY):
        request = {"messages": messages, "max_tokens": 12}
        if api is OPENAI:
            request = {"input": messages, "max_output_tokens": 12}
        request |= {"model": "local", "temperature": 0, "stream": stream}
        path, meter = tmp_path / "model.sock", UsageLog()
        with ExitStack() as stack:
            client = stack.enter_context(closing(ProviderClient(locate(server, api, key))))
            gateway = ModelGateway(CallForwarder(client, meter))
            stack.enter_context(serve_unix_socket(path, gateway.handle))
            transport = httpx.HTTPTransport(uds=stack.enter_context(short_socket_path(path)))
            agent = stack.enter_context(httpx.Client(transport=transport, timeout=120))
            reply = agent.post(f"http://gateway{api.metered}", json=request)
        return reply, gateway.last_error, meter.charged

    return ask


def count_work(server):
    """The tokens that the server has read and written, by its own metrics."""
    found = dict(re.findall(r"^llamacpp:(\w+) (\S+)", server.get("/metrics").text, re.M))
    return int(found["prompt_tokens_total"]), int(found["tokens_predicted_total"])


def count_prompt(server, messages):
    prompt = server.post("/apply-template", json={"messages": messages}).json()["prompt"]
    return len(server.post("/tokenize", json={"content": prompt}).json()["tokens"])


@streamed_or_whole
def test_a_reply_is_charged_for_the_work_that_the_server_did(server, ask, stream):
    read, written = count_work(server)
    reply, error, [usage] = ask(QUESTION, stream)
    read_now, written_now = count_work(server)

    assert (reply.status_code, error, "Paris" in reply.text) == (200, None, True), reply.text
    assert ("event-stream" in reply.headers["content-type"]) == stream
    assert (usage.tokens.input, usage.tokens.output) == (read_now - read, written_now - written)
    assert usage.tokens.prompt == count_prompt(server, QUESTION)  # the rest was in its cache
    assert not usage.is_estimated


@streamed_or_whole
def test_an_overflow_is_free_and_restated_in_the_apis_own_words(api, ask, stream):
    reply, error, charged = ask([{"role": "user", "content": "word " * 300}], stream)

    assert (type(error), charged) == (ContextOverflowError, [])
    assert ("prompt is too long" if api is ANTHROPIC else "context_length_exceeded") in reply.text


def test_a_wrong_key_is_a_refused_account(ask):
    _, error, charged = ask(QUESTION, True, key="wrong")

    assert (type(error), charged) == (AccountError, [])


def test_a_wrong_key_is_never_said_to_work(server, api):
    if api is ANTHROPIC:
        assert try_login(locate(server, api), "local")[0]
        with pytest.raises(AccountError):
            try_login(locate(server, api, "wrong"), "local")
    else:  # it lists its models to anyone
        assert not try_login(locate(server, api, "wrong"), "local")[0]
