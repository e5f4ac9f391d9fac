"""Input that a server refuses or tidies, as the command on its host would."""

import pytest
from fastapi.testclient import TestClient

from harness.base.errors import InputError, NotFoundError
from nexus.cli import remote
from nexus.cli.client import NamedRepository
from nexus.features.goals.protocol import BUILD, BuildRequest
from nexus.protocol.operations import ACT, LIST_TICKETS, SUBMIT
from nexus.protocol.requests import MAX_TICKETS_NAMED, ActionRequest, SubmitRequest, TicketQuery
from tests.operations.board import API
from tests.unit.nexus.web.board import board_of

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def board(world):
    world.openflows("tenant", "add", "repo")
    with board_of(world) as made:
        yield made


def test_one_request_cannot_name_tickets_without_end(board):
    board.submit("weeks")

    def post(path, **body):
        return board.ask("POST", API + path, json=body)

    too_many = MAX_TICKETS_NAMED + 1
    assert post("/progress", seen=["T-1:0"] * too_many).status_code == 422
    assert post("/text", view="summary", tickets=["T-1"] * too_many).status_code == 422
    assert post("/text", view="show", tickets=["T-1"] * 2).status_code == 422
    once, often = (post("/text", view="summary", tickets=["T-1"] * n).json() for n in (1, 500))
    assert "weeks" in once["text"]
    assert once == often


def test_a_goal_needs_a_base_that_exists_and_a_configuration_that_is_valid(world, board):
    world.configure(sentinel={"runtime": "command", "command": ["true"]})

    def build(**more):
        return board.ask("POST", f"{API}/goals", json={"tenant": "repo", "goal": "x", **more})

    lost = build(base="nowhere")
    assert (lost.status_code, "nowhere" in lost.text) == (422, True), lost.text
    assert build().json()["id"] == "T-1"
    world.repo.commit({"openflows.toml": "checks = 1\n"})
    broken = build()
    assert (broken.status_code, "openflows.toml" in broken.text) == (422, True), broken.text


@pytest.fixture
def client(board, monkeypatch):
    def connect(_, base_url, headers, **__):
        return TestClient(board.stranger.app, base_url=base_url, headers=headers)

    monkeypatch.setattr(remote, "create_client", connect)
    monkeypatch.setenv("OPENFLOWS_TOKEN", board.token)
    return remote.RemoteBackend(board.url, "decide")


def test_a_client_sends_arguments_that_are_not_utf_8(client):
    latin = b"caf\xe9".decode(errors="surrogateescape")

    assert client.call(SUBMIT, SubmitRequest(tenant="repo", task=latin)).title == "caf\ufffd"
    assert client.call(ACT, ActionRequest(id="T-1", action="say", notes=latin)).id == "T-1"
    with pytest.raises(NotFoundError, match="no tenant"):
        client.call(LIST_TICKETS, TicketQuery(tenant=latin))
    with pytest.raises(InputError, match="caf"):
        client.call(SUBMIT, SubmitRequest(tenant="repo", task="x", base=latin))


@pytest.mark.parametrize("budget", ["inf", "nan"])
def test_a_client_is_told_that_a_goals_budget_is_no_number(client, budget):
    with pytest.raises(InputError, match="more than 0"):
        client.call(BUILD, BuildRequest(tenant="repo", goal="x", budget_usd=float(budget)))


def test_a_client_keeps_the_login_in_an_address_to_itself(client):
    named = NamedRepository("https://ada:secret@example.com/acme/shop.git")

    with pytest.raises(NotFoundError, match=r"`https://example\.com/acme/shop\.git`"):
        client.find_tenant(named, for_new_work=True)
