"""A goal's time runs out while its steps work, with no reconciler to notice."""

import pytest

from harness.runner.attempt import Attempt
from harness.store import keys
from harness.tickets.events import Submitted
from harness.tickets.ticket import Ticket
from nexus.features.goals.state import GoalState
from tests.unit.harness.store.helpers import claim, everything, submit
from tests.world import wait_until


def goal_with(engine, seconds):
    store = engine.store
    ticket = Ticket(
        id=store.tickets.next_id(), tenant="acme", flow="goal", title="t", base="trunk", branch="b"
    )
    goal = engine.apply(ticket.with_flow_data(GoalState(asker="me")), Submitted(), "me")
    return stored(engine, goal.replace(goal_usd=1, deadline=store.now() + seconds))


def stored(engine, ticket):
    key = keys.TenantKeys("acme").ticket(ticket.id)
    engine.store.connection.client.set(key, ticket.model_dump_json())
    return ticket


@pytest.mark.parametrize("seconds", [-1, 1])
def test_a_childs_running_step_ends_its_goal(engine, seconds):
    child = submit(engine)
    claim(engine, child)
    goal = goal_with(engine, seconds)
    child = stored(engine, engine.store.tickets.get(child.id).replace(lineage=(goal.id,)))

    with Attempt(engine, child).keep_lease():
        wait_until(lambda: engine.store.tickets.get(goal.id).finished, "the goal's end")

    assert "Its time ran out" in engine.store.tickets.get(goal.id).reason


def test_a_goals_own_step_ends_it_only_once_it_is_late(engine, redis):
    late, early = goal_with(engine, -1), goal_with(engine, 600)
    before = everything(redis)

    engine.dependencies.make_deadline_check(early)()
    assert everything(redis) == before

    engine.dependencies.make_deadline_check(late)()
    assert engine.store.tickets.get(late.id).state == "incomplete"
