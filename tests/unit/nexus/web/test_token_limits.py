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


def test_a_held_account_does_not_name_another_tenants_ticket(board, engine):
    stored(engine, "blocked")
    theirs = stored(engine, "blocked", tenant="other")
    hold = AccountHold(
        account="a", role="forge", tenant="other", ticket=theirs.id, fence=0, reason="No credit."
    )
    engine.store.account_holds.put(hold.account, hold)
    own = engine.store.tokens.add("ada", 1, "read", ["acme"])

    for token, is_named in (own, False), (board.token, True):
        page = board.ask("GET", "/fleet", token).text
        status = board.ask("POST", f"{API}/text", token, json={"view": "status"}).text
        for shown in page, status:
            assert ("is held. No credit." in shown, theirs.id in shown) == (True, is_named)


def test_a_tenants_token_is_not_told_that_money_is_left_which_others_have_spent(
    world, board, engine
):
    world.configure(limits={"day_usd": 10})
    theirs = stored(engine, "blocked", tenant="other")
    engine.store.ledger.charge(theirs, PendingStep(step="build", role="forge"), 9)
    own = engine.store.tokens.add("ada", 1, "read", ["acme"])

    assert "$1.00 of today's $10.00 is left" in board.ask("GET", "/spend").text
    for path in "/", "/spend", "/spend?tenant=acme":
        page = board.ask("GET", path, own)
        assert (page.status_code, " is left</span>" in page.text) == (200, False)
