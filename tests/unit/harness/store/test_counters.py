"""What an event adds to the metrics, in its own transaction."""

import pytest

from harness.store import tickets
from harness.tickets.change import ChangeState
from harness.tickets.events import Cancelled, GuidanceGiven, Postponed, Submitted
from harness.tickets.flow import finish
from harness.tickets.ticket import BenchmarkCaseRef, PendingStep, TicketPurpose
from tests.learning.cast import stored
from tests.unit.harness.store.helpers import claim, submit

BUILD = PendingStep(step="build", role="forge")
CANCELLED = Cancelled(actor="ada")


def totals(store, name):
    counted = store.counters.all().items()
    return {" ".join(labels): n for (own, *labels), n in counted if own == name and n}


def ended(engine, usd, state, facts=None, **fields):
    ticket = stored(engine, "blocked", facts, **fields)
    engine.store.ledger.charge(ticket, BUILD, usd)
    return engine.store.tickets.commit(
        ticket, Submitted(), lambda old: finish(old, state), actor="ada", lease_seconds=60
    )


def test_each_second_of_a_change_goes_to_one_step_or_one_wait(engine, store, monkeypatch):
    clock = [store.now() // 1]
    monkeypatch.setattr(type(store.connection), "now", lambda _: clock[0])

    def after(seconds):
        clock[0] += seconds
        return store.tickets.get("T-1")

    submit(engine)
    claim(engine, after(7))
    engine.apply(after(100), GuidanceGiven(actor="ada", text="Hurry."), "ada")
    engine.apply(after(20), Postponed(reason="429", seconds=30), "forge")
    claim(engine, after(32))
    engine.apply(after(1), Postponed(reason="429", seconds=10**6), "forge")
    engine.apply(after(3000), CANCELLED, "ada")

    assert totals(store, "change_step_seconds") == {"plan": 121}
    assert totals(store, "change_wait_seconds") == {"worker": 9, "retry": 30, "person": 3000}
    assert totals(store, "change_duration_seconds") == {
        "acme unmerged 3600": 1,
        "acme unmerged sum": 121 + 9 + 30 + 3000,
    }
    assert totals(store, "person_requests") == {"outage": 1}


def test_the_cost_of_a_merge_counts_failures_and_the_fate_of_a_goals_pr(engine, store):
    for state, first in ("cancelled", 1), ("merged", 6):
        children = tuple(f"T-{first + n}" for n in range(1, 5))
        lineage = (ended(engine, 1000, "delivered", flow="goal", children=children).id,)
        for end in "merged", "merged", "failed":
            ended(engine, 1, end, lineage=lineage)
        ended(engine, 1000, state, lineage=lineage, purpose=TicketPurpose(kind="delivery"))
    ended(engine, 10, "merged")
    ended(engine, 20, "answered")
    ended(engine, 1000, "merged", ChangeState(is_paperwork=True))
    ended(engine, 1000, "merged", trial=BenchmarkCaseRef(within=("T-99",), repository="r"))
    store.ledger.charge(stored(engine, "blocked"), BUILD, 1000)

    assert totals(store, "change_cost_usd") == {"acme": 36}
    assert totals(store, "change_duration_seconds")["acme merged 60"] == 5
    assert totals(store, "changes_undelivered") == {"acme": 2}


@pytest.mark.parametrize("moment", ["as it ends", "afterwards"])
def test_a_call_that_a_cancellation_overtakes_is_counted_once(engine, store, monkeypatch, moment):
    ticket, read, due = submit(engine), tickets.watch_own_cost, [2]
    store.ledger.charge(ticket, BUILD, 1)

    def read_and_be_overtaken(pipe, ticket):
        usd = read(pipe, ticket)
        if due and moment == "as it ends":
            store.ledger.charge(ticket, BUILD, due.pop())
        return usd

    monkeypatch.setattr(tickets, "watch_own_cost", read_and_be_overtaken)
    engine.apply(ticket, CANCELLED, "ada")
    if moment == "afterwards":
        store.ledger.charge(ticket, BUILD, due.pop())

    assert totals(store, "change_cost_usd") == {"acme": 3}
