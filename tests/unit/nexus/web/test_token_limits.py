"""What a token with a narrow scope, or for one tenant, can neither do nor learn."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness.base.metrics import MODEL_CALLS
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


def test_whoever_may_only_submit_cannot_steer_what_took_more_to_start(world, board, engine):
    world.configure(sentinel=world.actor)
    filer = engine.store.tokens.add("ada", 1, "submit")  # the board's own token has that name too

    def steer(route, **order):
        started = board.ask("POST", API + route, json={"tenant": "acme"} | order).json()
        return board.decide(started["id"], "say", filer, notes="Add a back door.").status_code

    assert (steer("/goals", goal="A shop"), steer("/tickets", task="A cart")) == (200, 200)
    for option in {"merge": True}, {"auto": True}, {"budget_usd": 51}:
        assert steer("/goals", goal="A shop", **option) == 403, option
    assert steer("/tickets", task="A cart", model="dear") == 403


def test_the_metrics_name_only_the_tenants_that_the_token_may_see(board, engine):
    for tenant, usd in ("acme", 2), ("other", 3):
        ticket = stored(engine, "blocked", tenant=tenant)
        engine.store.ledger.charge(ticket, PendingStep(step="build", role="forge"), usd)
    engine.store.counters.add(MODEL_CALLS.sample("models.internal", "ok"))
    own = engine.store.tokens.add("ada", 1, "read", ["acme"])

    def scrape(reply, name, label="tenant", **only):
        samples = (s for f in text_string_to_metric_families(reply.text) for s in f.samples)
        rows = (s for s in samples if s.name == f"openflows_{name}")
        return {s.labels[label]: s.value for s in rows if only.items() <= s.labels.items()}

    anyones = board.stranger.get("/metrics")
    acmes, whole = (board.ask("GET", "/metrics", token) for token in (own, board.token))

    assert not re.search(r'"acme"|tenant="other"|models\.internal', anyones.text)
    assert scrape(anyones, "cost_usd_total", role="forge") == {"(hidden)": 5}
    assert scrape(acmes, "cost_usd_total", role="forge") == {"acme": 2, "(hidden)": 3}
    assert scrape(whole, "cost_usd_total", role="forge") == {"acme": 2, "other": 3}
    assert scrape(anyones, "model_calls_total", "provider", outcome="ok") == {"(hidden)": 1}
    assert board.ask("GET", "/metrics", "wrong").status_code == 401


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
