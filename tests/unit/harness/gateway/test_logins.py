"""Extra headers, short-lived tokens, and trying a login for free."""

from dataclasses import replace

import pytest

from harness.config.registry import CustomModelEndpoint
from harness.gateway import upstream
from harness.gateway.anthropic import ANTHROPIC
from harness.gateway.failures import AccountError
from harness.gateway.login_check import try_login
from harness.gateway.openai import OPENAI
from harness.gateway.upstream import ModelUpstream
from tests.unit.harness.gateway.rig import QUESTION, SECRET, WHOLE
from tests.unit.harness.gateway.servers import closed_port

ENVIRON = {
    "ANTHROPIC_API_KEY": SECRET,
    "ANTHROPIC_WORKSPACE_ID": "wrkspc_1",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Team: blue\r\n\nX-Route: a:b",
}


def headers_for(**custom):
    found = ModelUpstream.find(ANTHROPIC, ENVIRON, CustomModelEndpoint(**custom))
    return found.build_login_headers(found.get_key())


def at(port, api=ANTHROPIC):
    environ = {api.url_variable: f"http://127.0.0.1:{port}{api.root}", [*api.logins][-1]: SECRET}
    return ModelUpstream.find(api, environ)


def test_the_workers_headers_and_key_go_only_to_its_default_server():
    assert headers_for(headers={"X-Team": "red"}) == {
        "x-api-key": SECRET,
        "anthropic-workspace-id": "wrkspc_1",
        "x-team": "red",
        "x-route": "a:b",
    }
    assert headers_for(url="http://127.0.0.1:1", headers={"X-Own": "1"}) == {"x-own": "1"}


def test_the_agent_cannot_choose_the_workspace(make_gateway, provider):
    custom = CustomModelEndpoint(headers={"Anthropic-Workspace-Id": "the operator's"})
    make_gateway(custom=custom).call(QUESTION, "anthropic-workspace-id: the agent's")
    assert provider.seen[0].headers.get_all("anthropic-workspace-id") == ["the operator's"]


def test_mending_any_part_of_a_login_gives_it_another_name():
    mends = {}, {"ANTHROPIC_API_KEY": "new"}, {"ANTHROPIC_WORKSPACE_ID": "wrkspc_2"}, {"OTHER": "x"}
    first, *others = (ModelUpstream.find(ANTHROPIC, ENVIRON | mend).account for mend in mends)
    assert [other == first for other in others] == [False, False, True]


def test_a_commands_token_is_kept_until_the_provider_refuses_it(make_gateway, provider, tmp_path):
    (token := tmp_path / "token").write_text("first\n")
    gateway = make_gateway(custom=CustomModelEndpoint(key_command=["/bin/cat", str(token)]))
    valid = ["Bearer first"]
    provider.answer = lambda r: r.reply(200 if r.headers["authorization"] in valid else 401, WHOLE)

    statuses = [gateway.call().status]
    token.write_text("second")
    statuses.append(gateway.call().status)
    valid[:] = ["Bearer second"]
    statuses.append(gateway.call().status)

    assert statuses == [200] * 3
    sent = [seen.headers["authorization"].split()[1] for seen in provider.seen]
    assert sent == ["first", "first", "first", "second"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo private >&2; exit 3", "status was 3. private"),
        ("printf 'private\\nlines'", "status was 0."),
        ("true", "status was 0."),
        (["/private"], "cannot start"),
    ],
)
def test_a_command_that_gives_no_token_stops_the_work_and_the_agent_learns_nothing(
    make_gateway, provider, command, said
):
    gateway = make_gateway(custom=CustomModelEndpoint(key_command=command))

    assert b"private" not in gateway.call().body
    assert (type(gateway.last_error), provider.seen) == (AccountError, [])
    assert said in str(gateway.last_error)


@pytest.mark.parametrize(
    ("api", "statuses", "works", "said"),
    [
        (ANTHROPIC, [200], True, "POST /v1/messages/count_tokens answered 200."),
        (ANTHROPIC, [404, 200], True, "answered 404 ({}), and GET /v1/models answered 200."),
        (ANTHROPIC, [404, 501], False, "GET /v1/models answered 501"),
        (OPENAI, [200], True, "GET /v1/models answered 200."),
        (OPENAI, [403], False, "answered 403"),
    ],
)
def test_a_login_is_tried_with_requests_that_cost_nothing(provider, api, statuses, works, said):
    left = list(statuses)
    provider.answer = lambda r: r.reply(left.pop(0) if SECRET in str(r.headers) else 401, b"{}")

    result, answer = try_login(at(provider.port, api), "model")

    assert (result, left) == (works, [])
    assert said in answer


def test_a_list_of_models_that_anyone_may_read_shows_nothing_about_a_key(provider):
    provider.answer = lambda r: r.reply(200, b"{}")
    upstream = at(provider.port, OPENAI)

    works, answer = try_login(upstream, "model")

    assert (works, answer) == (False, "GET /v1/models answered 200, but needs no credential.")
    assert [SECRET in str(seen.headers) for seen in provider.seen] == [True, False]
    assert try_login(replace(upstream, key=""), "model")[0]


def test_a_refused_login_is_an_error_and_a_provider_that_is_away_is_not(provider):
    provider.answer = lambda r: r.reply(400, f"{SECRET} needs anthropic-workspace-id".encode())
    with pytest.raises(AccountError, match=r"\[credential\] needs .* Set ANTHROPIC_WORKSPACE_ID"):
        try_login(at(provider.port), "model")
    with closed_port() as port:
        assert try_login(at(port), "model")[0] is False


def test_the_last_token_serves_while_the_command_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(upstream, "_KEY_KEPT_SECONDS", -1)
    (token := tmp_path / "token").write_text("first")
    command = upstream.KeyCommand(["/bin/cat", str(token)], {})
    assert command.get_key() == "first"

    token.unlink()

    assert command.get_key() == "first"
    with pytest.raises(AccountError):
        command.get_key(renew=True)
