"""What a token with a narrow scope, or for one tenant, can neither do nor learn."""

import pytest

from harness.base.settings import Settings
from harness.tickets.admission import AccountHold
from harness.tickets.ticket import PendingStep
from nexus.daemon.startup import open_engine
from tests.learning.cast import stored
from tests.operations.board import API
from tests.unit.nexus.web.board import board_of

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def board(world):
    for name in "acme", "other":
        world.repo.git("clone", "-q", ".", f"../{name}")
        assert world.openflows("tenant", "add", name).status == 0
    with board_of(world) as made:
        yield made


@pytest.fixture
def engine(world, board):
    with open_engine(Settings(world.env)) as opened:
        yield opened


def test_whoever_may_only_submit_cannot_restart_a_blocked_ticket_with_say(board, engine):
    filer, blocked = engine.store.tokens.add("ada", 1, "submit"), stored(engine, "blocked").id

    refused = board.decide(blocked, "say", filer, notes="Go on.")

    assert refused.status_code == 403
    assert refused.json()["detail"].startswith("`say` to a blocked ticket needs")
    assert board.get(f"/tickets/{blocked}")["state"] == "blocked"
    assert board.decide(blocked, "say", notes="Go on.").json()["state"] == "revising"
    own = stored(engine, "blocked").id
    assert board.decide(own, "cancel", filer).json()["state"] == "cancelled"


def test_whoever_may_only_submit_cannot_have_somebodys_pull_request_mended(board, engine):
    filer = engine.store.tokens.add("ada", 1, "submit")

    refused = board.ask("POST", f"{API}/tickets", filer, json={"tenant": "acme", "pr": 7})

    assert (refused.status_code, "--pr" in refused.json()["detail"]) == (403, True)
