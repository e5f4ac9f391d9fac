"""Goals that are stopped while their agents are at work."""

from tests.product import graph, is_incomplete, node, states
from tests.world import Feature, wait_until


def test_when_time_runs_out_what_is_unverified_is_not_merged(world, product):
    world.configure(limits={"goal_hours": 1 / 3600})
    world.hold("here")
    world.play("alpha", review="hold here")

    result = product.build("--merge")

    assert is_incomplete(result, "time ran out")
    assert "merged" not in states(result).values()


def test_cancelling_a_goal_cancels_all_that_descends_from_it(world, product):
    world.hold("here")
    world.play("delta", build="hold here\n" + Feature("delta").play["build"])
    world.play("part", plan_tickets=graph(node("delta")))
    product.play(plan_tickets_1=graph(node("part", is_a_plan=True), node("alpha", "part")))
    process = world.start(*product.words("--auto"))
    world.wait_for_hold("here", "T-4")

    assert world.openflows("cancel", "T-1").status == 0

    assert world.finish(process).status == 1
    wait_until(lambda: world.states() == ["cancelled"] * 4, "the children's end")
    assert "T-1, which was cancelled" in world.show("T-3")["reason"]


def test_a_child_that_concludes_releases_nothing_and_the_goal_says_why(world, product):
    world.play("alpha", plan="h conclude --notes 'Nobody needs alpha.'")
    world.configure(limits={"stage_rounds": 1})
    product.play(plan_tickets_1=graph(node("alpha"), node("gamma", "alpha")))

    result = product.build("--merge")

    assert is_incomplete(result)
    assert (states(result)["alpha"], states(result)["gamma"]) == ("answered", "failed")
    assert "T-2, which ended with no change" in world.show("T-3")["reason"]
    assert "Nobody needs alpha." in product.delivery()
