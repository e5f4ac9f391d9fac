"""What the board, the API and the metrics say of a tenant's trunk and its budget."""

import pytest

from harness.base.settings import Settings
from harness.store.shared import open_store
from tests.repository import QUICK, RATES, Repository
from tests.unit.nexus.web.board import board_of
from tests.world import Feature, put

pytestmark = pytest.mark.usefixtures("worker")


@pytest.mark.parametrize("mender", ["a ticket", "a person"])
def test_a_trunk_is_red_from_when_that_is_seen_until_it_is_mended(world, mender):
    world.configure(merge={"approval": "auto"})
    broken = world.repo.commit({"rates.py": "VAT = 21\n"})
    world.play("weeks")
    mends = Feature("mends")
    world.play("mends")
    if mender == "a ticket":
        plan = mends.play["plan"].replace("## Files\n", "## Files\n- `rates.py`\n")
        build = mends.red + put({"rates.py": RATES["rates.py"]}) + mends.code() + mends.hand_over
        world.play("mends", plan=plan, build=build)
    with board_of(world) as board:
        board.submit("weeks")
        board.reaches("merged")
        assert board.metric("trunk_red", tenant="repo") == 1
        assert world.repo.git("rev-parse", "HEAD~") == broken
        tip = world.repo.git("rev-parse", "HEAD")
        assert board.get("/fleet")["tenants"][0]["failing_checks"] == {"tests": tip}
        assert "trunk of repo is red" in board.ask("GET", "/").text

        if mender == "a person":
            world.repo.commit(RATES | QUICK)
        board.submit("mends")
        board.reaches("merged", "T-2")
        assert board.metric("trunk_red") == 0


def test_a_removed_tenants_money_stays_spent_and_the_tighter_budget_is_shown(world):
    world.configure(limits={"day_usd": 10, "tenant_usd": 8})
    with board_of(world) as board, open_store(Settings(world.env)) as store:
        board.submit("a", repo=Repository(world.root / "gone", RATES).path)
        board.submit("b")
        ticket = store.tickets.get("T-1")
        store.ledger.charge(ticket, ticket.work, 7)
        board.decide("T-1", "cancel")
        world.openflows("tenant", "remove", "gone")

        assert sum(day["cost_usd"] for day in board.get("/history")["periods"]) == 7
        assert "$3.00 of today's $10.00 is left" in board.ask("GET", "/spend?tenant=repo").text
