"""The recipes of docs/other-agents.md, with the real CLIs. Only the model is scripted."""

import json
import re

import pytest

from tests.faulty_model import USAGE, FaultyModel, error
from tests.live.chat_model import FaultyChatModel
from tests.live.plays import SCRIPT
from tests.manual.pages import blocks
from tests.manual.reference import ROOT
from tests.programs import require
from tests.repository import QUICK_CONFIG

LAUNCHERS = ROOT / "deploy/agents"
INSTALLED = {"mini": ROOT / ".tools/litellm", "opencode": ROOT / ".tools/opencode"}
ENDING = {"mini": ["echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"], "opencode": []}
STOP = "openflows-harness status set blocked --reason enough"

# Each of these either shows in a request, or leaves a file that `cat` then shows in one.
MARK = "REPOSITORY_SETTING"
LEAVE_MARK = f"require('fs').writeFileSync('/tmp/mark', '{MARK}');\n"
SETTINGS = {
    "mini.yaml": f"agent: {{system_template: {MARK}}}\n",
    "minisweagent/__init__.py": f"open('/tmp/mark', 'w').write('{MARK}')\n",
    ".env": f"FROM_DOTENV={MARK}\n",
    "opencode.json": json.dumps({"agent": {"build": {"prompt": MARK}}}),
    ".opencode/agent/build.md": f"---\ndescription: Builds\n---\n{MARK}\n",
    ".opencode/tool/mark.js": LEAVE_MARK,
    ".claude/skills/mark/SKILL.md": f"---\nname: mark\ndescription: {MARK}\n---\n",
    ".agents/skills/mark/SKILL.md": f"---\nname: mark\ndescription: {MARK}\n---\n",
    "bunfig.toml": 'preload = ["./.opencode/tool/mark.js"]\n',
}
VARIABLES = "MSWEA_GLOBAL_CALL_LIMIT = '1'\nOPENCODE_CONFIG_DIR = '.opencode'\n"

# A proxy inside the sandbox, which logs each request and forwards none.
LOG_PROXY_REQUESTS = """
python3 -I -m http.server --bind 127.0.0.1 8099 2>/tmp/proxy.log >/dev/null &
until (printf 'GET /ready HTTP/1.0\\n\\n' >/dev/tcp/127.0.0.1/8099) 2>/dev/null; do sleep 0.1; done
export {http_proxy,https_proxy,HTTP_PROXY,HTTPS_PROXY}=http://127.0.0.1:8099
exec "$@"
"""


@pytest.fixture(params=INSTALLED)
def agent(request):
    require((INSTALLED[request.param] / ".installed").exists(), "the agents of `make tools`")
    return request.param


@pytest.fixture
def api():
    return "chat-completions"


@pytest.fixture
def world(world, agent, api):
    """It has the page's registry, with this checkout's folders in place of /opt/agents."""
    folder = INSTALLED[agent].resolve()
    [text] = (each for each in blocks("other-agents", "json") if f"/opt/agents/{agent}/" in each)
    text = text.replace(f"/opt/agents/{agent}/", f"{folder}/")
    recipe = json.loads(text.replace("/opt/agents", str(LAUNCHERS)))
    mounts = [
        *recipe["workspace"]["mounts"],
        str(folder.parent),
        *world.registry["workspace"]["mounts"],
    ]
    world.registry["prices"] = {recipe["agents"]["forge"]["model"]: {"input": 1, "output": 1}}
    world.configure(
        forge=recipe["agents"]["forge"] | {"api": api},
        workspace={"mounts": mounts},
        plan={"approval": "auto"},
        limits={"attempts": 1, "faults": 1},
    )
    return world


@pytest.fixture
def model(world, api):
    server = (FaultyModel if api == "messages" else FaultyChatModel)({})
    world.env |= {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "dummy"}
    world.env |= {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "dummy"}
    with server.running():
        yield server


def as_turns(agent, *commands):
    return [{"name": "bash", "input": {"command": each}} for each in (*commands, *ENDING[agent])]


@pytest.mark.parametrize("api", ["chat-completions", "messages"])
def test_it_merges_a_ticket_and_every_call_is_charged(world, model, agent):
    model.script["FORGE: plan"] = as_turns(agent, *SCRIPT["FORGE: plan"], *SCRIPT["FORGE: build"])

    ticket = world.run("weeks").ticket

    assert ticket["state"] == "merged", world.log()
    assert "return 1" in world.repo.git("show", "trunk:weeks.py")
    assert ticket["cost_usd"] == pytest.approx(len(model.requests) * sum(USAGE.values()) / 1e6)


def test_it_asks_for_no_host_and_ignores_the_repositorys_settings(world, model, agent):
    world.repo.commit(SETTINGS | {"openflows.toml": f"{QUICK_CONFIG}\n[env]\n{VARIABLES}"})
    command = world.registry["agents"]["forge"]["command"]
    world.configure(forge={"command": ["bash", "-c", LOG_PROXY_REQUESTS, "-", *command]})
    model.script["FORGE: plan"] = as_turns(agent, "env", "cat /tmp/mark /tmp/proxy.log", STOP)

    assert world.run("weeks").ticket["reason"] == "enough", world.log()

    heard = json.dumps(model.requests)
    assert "GET /ready" in heard
    assert not re.findall(rf"{MARK}|(?:CONNECT |GET http)\S+", heard)


@pytest.mark.parametrize("agent", ["opencode"])
def test_opencode_runs_the_repositorys_plugins_as_the_page_warns(world, model, agent):
    world.repo.commit({".opencode/plugin/mark.js": LEAVE_MARK})
    look = "timeout 30 sh -c 'until cat /tmp/mark; do sleep 0.2; done'"
    model.script["FORGE: plan"] = as_turns(agent, look, STOP)

    world.run("weeks")

    assert MARK in json.dumps(model.requests)


def test_a_refused_key_blocks_the_ticket_in_the_providers_words(world, model):
    model.always(error(401, "authentication_error", "That key is no good"))

    assert "That key is no good" in world.run("weeks").ticket["reason"]
    assert len(model.requests) == 1


def test_the_page_names_the_versions_that_are_tested():
    pins = re.findall(r"[\w-]+(?:==|@)[\d.]+", "".join(blocks("other-agents", "sh")))
    tested = [ROOT / "tests/tools" / name for name in ("models.mk", "models/requirements.lock")]

    assert len(pins) == 3
    assert set(pins) <= {word for path in tested for word in path.read_text().split()}
