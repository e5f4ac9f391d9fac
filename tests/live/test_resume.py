"""The real agent CLIs, killed in mid-build, go on at another host. Only the model is scripted."""

import importlib.util
import io
import json
from contextlib import closing

import pytest

from harness.base.settings import Settings
from harness.store.shared import open_store
from nexus.demo.scripted_model import ScriptedModel
from tests.faults.fleet import Fleet
from tests.live.plays import SCRIPT, WEEKS, ResponsesModel, write
from tests.programs import require

CLIS = {
    "claude-code": ("claude_agent_sdk", ScriptedModel, "ANTHROPIC", "", {}),
    "codex": ("codex_cli_bin", ResponsesModel, "OPENAI", "/v1", {"model": "gpt-5.5"}),
}
TEST, RED, _, HAND_OVER = SCRIPT["FORGE: build"]
DRAFT = write("weeks.py", "def answer():\n    return 1\n") + "; echo remember-$((6 * 7))"
BALLAST = 1_000_000  # by its size, a checkpoint is known to be from after the draft
COMMIT = "git status --porcelain; git add -A; git commit -qm Code"
FINISH = f"[ ! -e ballast ] || unlink ballast; {COMMIT}; {HAND_OVER}"
ASK = "openflows-harness status set blocked --reason 'Which week?'"


@pytest.fixture(params=CLIS)
def model(request, world):
    package, kind, api, path, choices = CLIS[request.param]
    require(importlib.util.find_spec(package), f"the extra for {request.param}")
    server = kind(dict(SCRIPT))
    world.configure(forge={"runtime": request.param, **choices}, limits={"attempts": 1})
    world.env |= {f"{api}_BASE_URL": server.url + path, f"{api}_API_KEY": "dummy"}
    with server.running():
        yield server


def last_request(model):
    return json.dumps(model.requests[-1][1])


def test_it_resumes_on_another_host_with_its_edits_and_its_conversation(world, model):
    held = world.hold("here")
    wait = f"head -c {BALLAST} /dev/urandom > ballast; while [ -e {held} ]; do sleep 0.2; done"
    model.script["FORGE: build"] = [TEST, RED, DRAFT, wait, "true", FINISH]
    with closing(Fleet(world)) as fleet:
        world.configure(limits={"lease_seconds": 10})
        fleet.start("nexus0", "serve", "--workers=0")
        fleet.start("near", "worker", "--workers=1")
        world.openflows("submit", "--repo=repo", "--task=weeks")

        def ticket():
            return fleet.store.tickets.get("T-1")

        def is_saved():
            return any(
                sum(c.pack_sizes) > BALLAST for c in fleet.store.checkpoints.list_for(ticket())
            )

        fleet.until(is_saved, "a checkpoint")
        fleet.kill("near")
        del fleet.processes["near"]
        before = len(model.requests)
        held.unlink()
        fleet.start("far", "worker", "--workers=1")
        fleet.until(lambda: not ticket().work, "the end")

        assert ticket().state == "merged", fleet.story()
        assert "?? weeks.py" in world.log()
        fleet.stop()
    resumed = json.dumps(model.requests[before][1])
    assert resumed.index("remember-42") < resumed.index("stopped without warning")
    assert (world.repo.path / WEEKS.test_file).exists()
    assert "return 1" in (world.repo.path / "weeks.py").read_text()


def test_it_hears_each_answer_in_the_same_conversation(world, model):
    steps = [TEST, RED, DRAFT, ASK]
    model.script["FORGE: build"] = steps
    world.run("weeks")

    for answer, then in ("The first week.", ASK), ("The last week.", FINISH):
        steps.append(then)
        world.openflows("answer", "T-1", answer)
        result = world.run()

    assert result.states == ["merged"], world.log()
    heard = last_request(model)
    assert heard.index("remember-42") < heard.index("The first week") < heard.index("The last week")
    assert heard.count("stopped to ask something") == 2


def test_a_conversation_that_the_provider_refuses_costs_no_attempt(world, model):
    model.script["FORGE: build"] = [TEST, RED, DRAFT, ASK]
    world.run("weeks")
    model.script["FORGE: build"] = [FINISH]
    model.RequestHandlerClass = refusing("remember-42", model.RequestHandlerClass)

    world.openflows("answer", "T-1", "This one.")

    assert world.run().states == ["merged"], world.log()
    assert "a new one begins" in world.log()
    assert "?? weeks.py" in world.log()


def refusing(word, handler):
    class Refusing(handler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if word.encode() not in body:
                self.rfile = io.BytesIO(body)
                return super().do_POST()
            self.send_response(400)
            self.end_headers()
            error = {"type": "invalid_request_error", "message": "Invalid signature in a block."}
            return self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    return Refusing


def requests_of(model, heading):
    return [text for _, body in model.requests if heading in (text := json.dumps(body))]


def test_forge_keeps_its_conversation_from_step_to_step_and_sentinel_never_sees_it(world, model):
    world.configure(sentinel=world.registry["agents"]["forge"])
    submit = "openflows-harness review submit --report - --verdict"
    model.script["FORGE: plan"] = ["echo planned-$((6 * 7)) | tee stray", *SCRIPT["FORGE: plan"]]
    model.script["FORGE: build"] = ["echo found:$(ls stray)-$((6 * 7))", TEST, RED, DRAFT, FINISH]
    model.script["FORGE: revise"] = [f"echo '# Mended.' >> weeks.py; {FINISH}"]
    model.script["SENTINEL: review the change"] = [
        f"echo Explain it. | {submit} $(grep -q Mended weeks.py && echo approve || echo reject)"
    ]

    assert world.run("weeks").states == ["merged"], world.log()

    [heard] = requests_of(model, "# FORGE: revise")  # and no turn that only says "Done"
    assert heard.index("planned-42") < heard.index("found:-42") < heard.index("Explain it.")
    assert heard.count("Its text says what is wanted") == 1
    assert "A red proof stands. The PR is open" in heard
    assert not [text for text in requests_of(model, "# SENTINEL: ") if "planned-42" in text]
    with open_store(Settings(world.env)) as store:
        assert store.checkpoints.list_for(store.tickets.get("T-1")) == []


def test_a_step_with_another_model_begins_a_new_conversation(world, model):
    other = "gpt-6.1-sol" if isinstance(model, ResponsesModel) else "haiku"
    world.configure(forge={"steps": {"plan": {"model": other}}})

    assert world.run("weeks").states == ["merged"], world.log()

    assert "this step has another model" in world.log()
    assert "# FORGE: plan" not in requests_of(model, "# FORGE: build")[0]
