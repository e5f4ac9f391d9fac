"""Budgets on a real Redis, and waiting out a provider."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.base.errors import LeaseLost, NeedsOperatorError
from harness.config.registry import build_registry
from harness.gateway.forwarding import ModelCall
from harness.gateway.metering import CallUsage, TokenCounts
from harness.gateway.prices import PriceList
from harness.runner.attempt import Attempt
from harness.runner.budget import BudgetMeter
from harness.runner.engine import Engine
from harness.tickets.events import Cancelled, Claimed, Postponed, Submitted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from harness.tickets.transition import apply_event
from tests.catalog import CATALOG, CHANGE

CALL = ModelCall("/", {}, b"", "model", max_tokens=1_000_000)
DOLLAR = CallUsage("model", "model", TokenCounts(output=1_000_000))
PRICES = {"model": {"input": 0, "output": 1}}  # so that a million tokens cost a dollar


def new_ticket(name, tenant):
    return Ticket(id=name, tenant=tenant, flow="change", title="t", base="trunk", branch="b")


@pytest.fixture
def attempt(home, store):
    def start(tenant, **limits):
        registry = build_registry({"limits": limits | {"lease_seconds": 600}, "prices": PRICES})
        engine = Engine(home, registry, CATALOG, store)
        store.tenants.add(Tenant(name=tenant, path="/nowhere", base="trunk"))
        ticket = engine.apply(new_ticket(store.tickets.next_id(), tenant), Submitted(), "me")
        claim = Claimed(fence=1, step="plan", worker="w")
        return Attempt(engine, engine.apply(ticket, claim, "forge"))

    return start


def meter_for(attempt):
    return BudgetMeter(attempt, PriceList(attempt.registry.prices))


def call(attempt):
    """A call that may cost a dollar, and does. False if it is refused."""
    budget = meter_for(attempt)
    try:
        with budget.reserve(CALL):
            budget.charge(DOLLAR)
    except NeedsOperatorError:
        return False
    return True


@pytest.mark.parametrize(
    ("limit", "made"),
    [("ticket_usd", [2, 2, 2]), ("tenant_usd", [2, 0, 2]), ("day_usd", [2, 0, 0])],
)
def test_each_budget_counts_its_own_share(attempt, limit, made):
    attempts = [attempt(tenant, **{limit: 2}) for tenant in ("acme", "acme", "other")]

    assert [sum(call(one) for _ in range(3)) for one in attempts] == made
    with pytest.raises(NeedsOperatorError, match=f"`limits.{limit}` is \\$2.00"):
        meter_for(attempts[0]).require_funds()


def test_calls_at_the_same_time_go_over_a_budget_by_one_at_most(attempt):
    attempts = [attempt(f"tenant{n % 3}", day_usd=2.5) for n in range(12)]

    with ThreadPoolExecutor(12) as pool:
        assert sum(pool.map(call, attempts)) == 3


def test_what_a_dead_attempt_set_aside_is_free_again_and_it_can_call_no_more(attempt):
    dead, live = attempt("acme", day_usd=1), attempt("acme", day_usd=1)

    with meter_for(dead).reserve(CALL):
        dead.engine.apply(dead.ticket, Cancelled(actor="me"), "me")
        assert call(live)
    with pytest.raises(LeaseLost):
        call(dead)


def test_an_outage_is_waited_out_for_a_stated_time_and_uses_no_attempt():
    registry = build_registry({"limits": {"wait_minutes": 20}})
    ticket, delays = apply_event(CHANGE, new_ticket("T-1", "acme"), Submitted(), registry), []
    while ticket.work:
        delays.append(ticket.work.delay)
        for event in Claimed(fence=ticket.fence, step="plan", worker="w"), Postponed(reason="429"):
            ticket = apply_event(CHANGE, ticket, event, registry)

    assert delays == [0, 5, 5, 10, 20, 40, 80, 160, 300, 300]
    assert ticket.reason == "Gave up waiting after 20 minutes. 429"
    assert ticket.strikes.keys() == {"seconds postponed"}
