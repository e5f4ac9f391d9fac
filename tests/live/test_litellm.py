"""LiteLLM's real proxy, set up as docs/models.md shows, in front of the scripted model."""

import importlib.util
import json
import signal
from contextlib import closing
from types import SimpleNamespace

import pytest
import yaml

from harness.base.errors import NeedsOperatorError, OpenFlowsError
from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.chat_completions import CHAT_COMPLETIONS
from harness.gateway.failures import AccountError, ContextOverflowError
from harness.gateway.provider_client import ProviderClient
from harness.gateway.upstream import ModelUpstream
from tests.faulty_model import USAGE, FaultyModel, error
from tests.live.chat_model import FaultyChatModel
from tests.manual.pages import blocks
from tests.manual.reference import ROOT
from tests.programs import require
from tests.server_process import free_port, is_serving, running_server
from tests.world import wait_until

INSTALLED = ROOT / ".tools/litellm"
KEY = "sk-dummy-only-for-tests-0123456789abcdef"
MODEL = "claude-sonnet-5-5"
STOP = "openflows-harness status set blocked --reason enough"
NEVER_FETCHED = (
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "MODEL_COST_MAP",
    "POLICY_TEMPLATES",
)
each_api = pytest.mark.parametrize("api", [ANTHROPIC, CHAT_COMPLETIONS], ids=["messages", "chat"])


def build_config(messages, chat):
    """The page's, with scripted models in place of Vertex AI."""
    [config] = map(yaml.safe_load, blocks("models", "yaml"))
    [shown] = config["model_list"]
    kept = {k: v for k, v in shown["litellm_params"].items() if not k.startswith("vertex_")}
    own = kept | {"model": f"anthropic/{MODEL}", "api_base": messages.url, "api_key": "dummy"}
    models = {
        shown["model_name"]: own,
        "spent": own | {"max_budget": 0.000001},
        "translated": own | {"model": "hosted_vllm/local", "api_base": f"{chat.url}/v1"},
    }
    listed = [{"model_name": name, "litellm_params": given} for name, given in models.items()]
    return yaml.safe_dump(config | {"model_list": listed})


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    require((INSTALLED / ".installed").exists(), "the LiteLLM that `make tools` installs")
    folder, port = tmp_path_factory.mktemp("litellm"), free_port()
    url, messages, chat = f"http://127.0.0.1:{port}", FaultyModel({}), FaultyChatModel({})
    (folder / "litellm.yaml").write_text(build_config(messages, chat))
    argv = [
        INSTALLED / "bin/litellm",
        "--config=litellm.yaml",
        "--host=127.0.0.1",
        f"--port={port}",
    ]
    settings = {f"LITELLM_LOCAL_{name}": "True" for name in NEVER_FETCHED}
    settings |= {"LITELLM_MASTER_KEY": KEY, "LITELLM_MODE": "PRODUCTION", "DO_NOT_TRACK": "1"}
    is_up = is_serving(f"{url}/health/liveliness")
    with (
        messages.running(),
        chat.running(),
        running_server("LiteLLM", argv, folder, is_up, signal.SIGKILL, settings),
    ):
        yield SimpleNamespace(url=url, messages=messages, chat=chat)


@pytest.fixture(autouse=True)
def honest_models(proxy):
    for model in (proxy.messages, proxy.chat):
        model.always(None)
        model.requests.clear()


@pytest.fixture
def world(world, proxy):
    require(importlib.util.find_spec("claude_agent_sdk"), "claude-code")
    [text] = (each for each in blocks("models", "json") if "LITELLM" in each)
    forge = json.loads(text.replace("http://127.0.0.1:4000", proxy.url))["agents"]["forge"]
    world.configure(forge=forge | {"runtime": "claude-code"}, limits={"attempts": 1, "faults": 1})
    world.env["LITELLM_MASTER_KEY"] = KEY
    return world


def find_failure(proxy, api, model=MODEL, key=KEY) -> OpenFlowsError | None:
    request = {"model": model, "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
    headers, body = {"content-type": "application/json"}, json.dumps(request | {"stream": True})
    upstream = ModelUpstream(api, proxy.url + api.root, "authorization", key)
    with (
        closing(ProviderClient(upstream)) as client,
        client.send("POST", api.metered, headers, body.encode()) as reply,
    ):
        failure = reply.read_error()[1]
        return None if reply.is_success else failure


@pytest.mark.parametrize(("name", "behind"), [(MODEL, "messages"), ("translated", "chat")])
def test_claude_code_does_a_step_through_it(world, proxy, name, behind):
    model = getattr(proxy, behind)
    model.script["FORGE: plan"] = ["echo SEEN$((6 * 7))", STOP]
    world.registry["prices"] = {name: {"input": 1, "output": 1}}
    world.configure(forge={"model": name})

    ticket = world.run("weeks").ticket

    assert ticket["reason"] == "enough", world.log()
    assert len(model.requests) == 2
    assert "SEEN42" in json.dumps(model.requests[-1][1])
    assert ticket["cost_usd"] == pytest.approx(2 * sum(USAGE.values()) / 1e6)


def test_doctor_tells_its_key_from_a_wrong_one(world):
    def check_forge():
        result = world.openflows("doctor", "--json")
        [found] = (check for check in result.json["checks"] if check["name"] == "forge")
        return result.status, found["message"]

    status, message = check_forge()
    assert (status, "The login works" in message) == (0, True), message
    world.env["LITELLM_MASTER_KEY"] = "sk-wrong"
    status, message = check_forge()
    assert (status, "Check the credential" in message) == (4, True), message


@each_api
def test_a_wrong_key_is_a_refused_account(proxy, api):
    assert type(find_failure(proxy, api, key="sk-wrong")) is AccountError


@each_api
def test_a_wrong_key_behind_it_is_a_refused_account(proxy, api):
    proxy.messages.always(error(401, "authentication_error", "invalid x-api-key"))
    assert type(find_failure(proxy, api)) is AccountError


@each_api
def test_an_unknown_model_needs_the_operator(proxy, api):
    assert type(find_failure(proxy, api, "unheard-of")) is NeedsOperatorError


@each_api
def test_an_overflow_stays_one(proxy, api):
    proxy.messages.always(error(400, "invalid_request_error", "prompt is too long: 3 tokens > 2"))
    assert type(find_failure(proxy, api)) is ContextOverflowError


@each_api
def test_a_spent_budget_is_a_refused_account(proxy, api):
    failure = wait_until(lambda: find_failure(proxy, api, "spent"), "the end of the budget", 30)

    assert type(failure) is AccountError
    assert "budget of its account" in str(failure)
