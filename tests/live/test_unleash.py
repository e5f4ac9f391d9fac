"""Flags in a real Unleash, as its own SDK sees them, and the stand-in compared with both."""

import ast
import json
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import httpx
import pytest

from harness.base.errors import NeedsOperatorError, UnavailableError
from nexus.features.discovery.unleash import stub_server as script
from nexus.features.discovery.unleash.client import UnleashClient
from tests.server_process import free_port, is_listening
from tests.unit.harness.gateway.servers import closed_port, web_server
from tests.unleash_server import ADMIN_TOKEN, BACKEND_TOKEN, FRONTEND_TOKEN, sdk, unleash_server
from tests.world import wait_until

FEATURES = "admin/projects/default/features"
ACTS = (lambda flags, flag: flags.turn_on(flag, ""), UnleashClient.turn_off, UnleashClient.is_on)


@pytest.fixture(scope="module")
def server():
    with unleash_server() as running:
        yield running


@pytest.fixture
def flags(server):
    return UnleashClient(server.environ)


@pytest.fixture
def flag():
    return f"story-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def other():
    """A server that says what the test tells it to."""
    with web_server() as running:
        yield running


@pytest.fixture
def stub():
    port = free_port()
    argv = [sys.executable, "-I", "-S", script.__file__, str(port), "weeks", "new.cart"]
    with (
        subprocess.Popen(argv, env={}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False) as web,
    ):
        try:
            wait_until(lambda: is_listening(port), "the stand-in", 30)
            yield web
        finally:
            process.kill()
        assert process.stdout.read() == b""


def at(port):
    return UnleashClient(
        {"UNLEASH_URL": f"http://127.0.0.1:{port}", "UNLEASH_ADMIN_TOKEN": ADMIN_TOKEN}
    )


def production(flag):
    return f"{FEATURES}/{flag}/environments/production"


def rollouts(server, flag):
    strategies = server.call("GET", production(flag))["strategies"]
    return [row["parameters"]["rollout"] for row in strategies]


def gradual(rollout, **more):
    parameters = {"rollout": rollout, "stickiness": "default", "groupId": "people"}
    return {"name": "flexibleRollout", "parameters": parameters, **more}


def relay(server, request, seen):
    """Passes a request on to Unleash, and returns what would pass the reply back."""
    method, path = seen.line.split()
    headers = {name: seen.headers.get(name, "") for name in ("Authorization", "Content-Type")}
    how = {"headers": headers, "content": seen.body, "trust_env": False, "verify": False}
    reply = httpx.request(method, server.url + path, **how)
    return lambda: request.reply(reply.status_code, reply.content)


def test_a_product_sees_a_flag_only_while_it_is_on(server, flags, flag):
    assert (flags.is_on(flag), server.sees(flag)) == (False, False)

    flags.turn_on(flag, "Wochen zählen\0")
    assert (flags.is_on(flag), server.sees(flag)) == (True, True)
    made = server.call("GET", f"{FEATURES}/{flag}")
    assert (made["type"], made["description"]) == ("release", "Wochen zählen\ufffd")

    flags.turn_off(flag)
    assert (flags.is_on(flag), server.sees(flag)) == (False, False)

    flags.turn_on(flag, "")
    flags.turn_on(flag, "")
    assert server.sees(flag)
    assert rollouts(server, flag) == ["100"]


def test_a_flag_is_turned_on_in_one_environment_only(server, flags, flag):
    development = UnleashClient(server.environ | {"UNLEASH_ENVIRONMENT": "development"})

    development.turn_on(flag, "")

    assert (development.is_on(flag), flags.is_on(flag), server.sees(flag)) == (True, False, False)


def test_turning_off_a_flag_that_does_not_exist_makes_none(server, flags, flag):
    flags.turn_off(flag)

    assert flag not in str(server.call("GET", FEATURES))


def test_a_persons_gradual_rollout_stays(server, flags, flag):
    server.call("POST", FEATURES, name=flag, description="Theirs")
    server.call("POST", f"{production(flag)}/strategies", **gradual("10"))

    flags.turn_on(flag, "Ours")

    assert flags.is_on(flag)
    assert rollouts(server, flag) == ["10"]
    assert server.call("GET", f"{FEATURES}/{flag}")["description"] == "Theirs"


def test_a_rollout_that_a_person_disabled_is_not_replaced(server, flags, flag):
    server.call("POST", FEATURES, name=flag)
    server.call("POST", f"{production(flag)}/strategies", **gradual("10", disabled=True))

    with pytest.raises(NeedsOperatorError, match="Enable one in Unleash"):
        flags.turn_on(flag, "")

    assert not server.sees(flag)
    assert rollouts(server, flag) == ["10"]


def test_an_archived_flag_is_off_until_a_person_revives_it(server, flags, flag):
    flags.turn_on(flag, "")
    server.call("DELETE", f"{FEATURES}/{flag}")

    flags.turn_off(flag)
    with pytest.raises(NeedsOperatorError, match=r"archived .* Revive it"):
        flags.turn_on(flag, "")
    assert (flags.is_on(flag), server.sees(flag)) == (False, False)

    server.call("POST", f"admin/archive/revive/{flag}", confirmed=True)
    flags.turn_on(flag, "")
    assert server.sees(flag)


@pytest.mark.parametrize("lost", ["/features", "/strategies", "/on"])
def test_turning_on_is_safe_to_repeat_after_a_lost_reply(server, other, flag, lost):
    def answer(request):
        pass_back = relay(server, request, other.seen[-1])
        if not request.path.endswith(lost):
            pass_back()

    other.answer = answer
    with pytest.raises(UnavailableError, match="No answer"):
        at(other.port).turn_on(flag, "")
    at(other.port).turn_on(flag, "")

    assert server.sees(flag)
    assert rollouts(server, flag) == ["100"]


def test_a_flag_that_appears_meanwhile_is_not_taken_for_archived(server, other, flag):
    def answer(request):
        if request.path.endswith("/features"):
            server.call("POST", FEATURES, name=flag)
        relay(server, request, other.seen[-1])()

    other.answer = answer
    at(other.port).turn_on(flag, "")

    assert server.sees(flag)


def test_a_flag_that_does_not_stay_on_is_reported(server, other, flag):
    def answer(request):
        pass_back = relay(server, request, other.seen[-1])
        if request.path.endswith("/on"):
            server.call("POST", f"{production(flag)}/off", by="a person")
        pass_back()

    other.answer = answer
    with pytest.raises(NeedsOperatorError, match="but it is not on"):
        at(other.port).turn_on(flag, "")


def test_a_flag_in_another_project_is_not_taken_for_off(server, other, flag):
    """Only Unleash Enterprise has a second project. The words are from Unleash's source."""
    message = (
        f'There\'s no feature named "{flag}" in project "default", '
        'but there\'s a feature with that name in project "shop"'
    )

    def answer(request):
        if request.path.endswith(flag):
            request.reply(404, json.dumps({"name": "NotFoundError", "message": message}).encode())
        else:
            relay(server, request, other.seen[-1])()

    other.answer = answer
    with pytest.raises(NeedsOperatorError, match=r'"shop"\. Move the flag'):
        at(other.port).turn_off(flag)


@pytest.mark.parametrize("ending", ["/", "/api", "/api/"])
def test_the_address_may_be_the_one_that_an_sdk_is_given(server, flag, ending):
    assert not UnleashClient(server.environ | {"UNLEASH_URL": server.url + ending}).is_on(flag)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("UNLEASH_ADMIN_TOKEN", "user:revoked"),
        ("UNLEASH_ADMIN_TOKEN", BACKEND_TOKEN),
        ("UNLEASH_PROJECT", "shop"),
        ("UNLEASH_ENVIRONMENT", "staging"),
        ("UNLEASH_URL", "{url}/projects/default"),
        ("UNLEASH_URL", "{url}/api/admin"),
    ],
)
def test_a_wrong_setting_is_named_and_never_reads_as_off(server, flags, flag, variable, value):
    environ = server.environ | {variable: value.format(url=server.url)}
    flags.turn_on(f"{flag}-old", "")

    for name in (flag, f"{flag}-old"):
        for act in ACTS:
            with pytest.raises(NeedsOperatorError, match=variable) as caught:
                act(UnleashClient(environ), name)
            assert environ["UNLEASH_ADMIN_TOKEN"] not in str(caught.value)

    assert flag not in [row["name"] for row in server.call("GET", FEATURES)["features"]]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("UNLEASH_URL", ""),
        ("UNLEASH_URL", "localhost:4242"),
        ("UNLEASH_URL", "http://localhost:port"),
        ("UNLEASH_URL", "http://me:secret@localhost"),
        ("UNLEASH_ADMIN_TOKEN", " "),
        ("UNLEASH_ADMIN_TOKEN", "secret\nmore"),
        ("UNLEASH_PROJECT", "My Shop"),
        ("UNLEASH_ENVIRONMENT", ".."),
    ],
)
def test_an_unusable_setting_is_named_at_once(variable, value):
    environ = {"UNLEASH_URL": "http://localhost", "UNLEASH_ADMIN_TOKEN": "secret"}
    assert UnleashClient(environ).environment == "production"

    with pytest.raises(NeedsOperatorError, match=variable) as caught:
        UnleashClient(environ | {variable: value})

    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("name", ["", "..", "a/b", "two words", "a?b"])
def test_a_name_that_no_flag_can_have_is_never_sent(other, name):
    for act in ACTS:
        with pytest.raises(NeedsOperatorError, match="cannot have a flag named"):
            act(at(other.port), name)

    assert not other.seen


def test_a_host_that_is_called_api_keeps_its_name():
    environ = {"UNLEASH_URL": "http://api", "UNLEASH_ADMIN_TOKEN": "dummy"}

    assert UnleashClient(environ).server == "http://api"


def test_a_server_that_is_away_is_an_outage():
    with closed_port() as port, pytest.raises(UnavailableError, match="No answer from Unleash"):
        at(port).turn_off("weeks")


def test_a_server_that_hangs_is_an_outage(other, monkeypatch):
    monkeypatch.setattr("nexus.features.discovery.unleash.client._TIMEOUT_SECONDS", 0.1)
    given_up = threading.Event()
    other.answer = lambda _: given_up.wait(30)

    with pytest.raises(UnavailableError, match="timed out"):
        at(other.port).is_on("weeks")
    given_up.set()


@pytest.mark.parametrize(
    ("status", "wait", "seconds"), [(429, "7", 7), (503, "soon", 0), (500, "", 0)]
)
def test_a_server_in_trouble_is_an_outage_that_hides_the_token(other, status, wait, seconds):
    said = json.dumps({"message": f"Too much from {ADMIN_TOKEN}"}).encode()
    other.answer = lambda request: request.reply(status, said, retry_after=wait)

    with pytest.raises(UnavailableError, match=r"Too much from \[UNLEASH_ADMIN_TOKEN\]") as caught:
        at(other.port).is_on("weeks")

    assert caught.value.seconds == seconds


@pytest.mark.parametrize(
    ("status", "said", "advice"),
    [
        (302, "", "redirects"),
        (200, "<html>", "does not answer as Unleash does"),
        (200, '{"environments": [1]}', "does not answer as Unleash does"),
        (404, '{"message": "Not Found"}', "does not answer as Unleash does"),
        (403, "<html>", "does not answer as Unleash does"),
        (403, '{"message": "you need the \\"SKIP_CHANGE_REQUEST\\" permission"}', "requires chan"),
        (400, '{"name": "BadDataError", "details": [{"message": "Too long"}]}', "Too long"),
    ],
)
def test_an_answer_that_waiting_will_not_change_is_an_obstacle(other, status, said, advice):
    other.answer = lambda request: request.reply(status, said.encode(), location="/login")

    with pytest.raises(NeedsOperatorError, match=advice):
        at(other.port).turn_off("weeks")

    assert len(other.seen) == 1


def test_an_sdk_sees_only_the_flags_of_the_stub_on(stub):
    with sdk(f"http://localhost:{stub.base_url.port}/api", "any token") as client:
        seen = [client.is_enabled(name) for name in ("weeks", "new.cart", "months")]

    assert seen == [True, True, False]


def test_the_stub_describes_a_flag_as_unleash_does(server, flags, stub):
    flags.turn_on("weeks", "")

    def real(path, token, key):
        return [row for row in server.call("GET", path, token=token)[key] if row["name"] == "weeks"]

    [feature] = real("client/features", BACKEND_TOKEN, "features")
    [toggle] = wait_until(lambda: real("frontend", FRONTEND_TOKEN, "toggles"), "its refresh")

    said = stub.get("client/features").json()
    assert said["version"] == server.call("GET", "client/features", token=BACKEND_TOKEN)["version"]
    assert said["features"][0] == stub.get("client/features/weeks").json() == feature
    assert stub.get("client/features/months").status_code == 404
    assert stub.get("frontend?appName=shop").json()["toggles"][0] == toggle
    assert stub.post("frontend", json={"context": {}}).json()["toggles"][0] == toggle


@pytest.mark.parametrize(("api", "status"), [("client", 202), ("frontend/client", 200)])
def test_the_stub_takes_what_an_sdk_reports(stub, api, status):
    assert stub.post(f"{api}/register", json={"appName": "shop"}).status_code == status
    assert stub.post(f"{api}/metrics", content=iter([b" " * 99999] * 9)).status_code == status


def test_the_stub_lets_a_page_of_another_origin_ask(stub):
    page = {"Origin": "http://localhost:3000"}
    wish = {"Access-Control-Request-Headers": "authorization,unleash-sdk"}

    before = stub.options("frontend", headers=page | wish)

    assert before.is_success
    assert before.headers["Access-Control-Allow-Headers"] == "authorization,unleash-sdk"
    for reply in (before, stub.get("frontend", headers=page)):
        assert reply.headers["Access-Control-Allow-Origin"] == page["Origin"]


def test_the_stub_is_written_for_an_older_python():
    ast.parse(Path(script.__file__).read_text(), feature_version=(3, 9))
