"""Decisions through the API: who may make one, and about what."""

import pytest

from harness.base.settings import Settings
from harness.store.shared import open_store
from tests.operations.board import API
from tests.unit.nexus.web.board import board_of
from tests.world import Feature, put

pytestmark = pytest.mark.usefixtures("worker")
WEEKS = Feature("weeks")


@pytest.fixture
def board(world):
    with board_of(world) as made:
        yield made


def new_token(world, name):
    return world.openflows("token", "add", name, "--json").json["token"]


def test_another_sites_page_cannot_decide(world, board):
    board.submit("a")
    board.stranger.get(board.link)
    path = f"{API}/tickets/T-1/cancel"

    for origin in None, "null", "http://127.0.0.1:1", "http://example.invalid", f"{board.url}.x":
        headers = {"Origin": origin} if origin else {}
        assert board.stranger.post(path, json={}, headers=headers).status_code == 403, origin
    assert board.stranger.get(path).status_code == 405
    assert world.states() != ["cancelled"]
    assert board.stranger.post(path, json={}, headers={"Origin": board.url}).status_code == 200


def test_a_decision_bears_its_tokens_name_until_that_is_taken_back(world, board):
    world.play("weeks")
    board.submit("weeks")
    token = new_token(world, "Zoë Ng")
    board.reaches("approved")

    assert board.decide("T-1", "approve", token, notes="Fine").status_code == 200

    decision = world.show()["decisions"][-1]
    assert (decision["actor"], decision["person"], decision["notes"]) == ("Zoë Ng", True, "Fine")
    assert "Zoë Ng" in world.openflows("token", "list").out
    with open_store(Settings(world.env)) as store:
        assert token not in str(store.connection.client.hgetall("openflows:tokens"))
    assert world.openflows("token", "remove", "Zoë Ng").status == 0
    assert (board.ask("GET", "/", token).status_code, board.ask("GET", "/").status_code) == (
        401,
        200,
    )


def test_an_approval_is_of_what_was_seen(world, board):
    world.play(
        "weeks",
        revise=put({"weeks.py": "answer = lambda: 1\n"}) + "save Shorter\n" + WEEKS.hand_over,
    )
    board.submit("weeks")
    board.reaches("approved")
    seen = board.get("/tickets/T-1")["version"]
    assert board.decide("T-1", "reject", notes="Shorter").json()["state"] == "revising"
    board.reaches("approved")

    late = board.decide("T-1", "approve", version=seen)

    assert (late.status_code, "has changed" in late.json()["detail"]) == (409, True)
    assert board.decide("T-1", "approve", version=None).status_code == 422
    assert world.states() == ["approved"]
