"""Goals that end well."""

import signal

from tests.faults.fleet import family, signal_each
from tests.in_process import in_process
from tests.product import (
    PLAN,
    TITLE,
    graph,
    node,
    observe,
    opinion,
    refused,
    skip_building,
    states,
    submit,
)
from tests.world import Feature


def test_a_product_is_built_from_nothing_and_then_tweaked(world, product):
    product.from_nothing()

    result = product.build()

    assert (result.status, result.json["state"]) == (0, "delivered"), result
    assert states(result) == {"alpha": "merged", "beta": "merged"}
    assert [(t["goal"], t["caused_by"]) for t in result.json["tickets"]] == [
        ("T-1", "Round 1, stage 1: the plan"),
        ("T-1", "Round 2, stage 2: the plan"),
    ]
    first, *_, last = reversed(product.repo.subjects())
    assert (first, last) == (f"Set up: {TITLE}", f"Account for: {TITLE}")
    assert product.repo.branches() == ["trunk"]
    assert product.repo.git("status", "--porcelain") == ""
    report, delivery = product.report(), (product.repo.path / "DELIVERY.md").read_text()
    assert [each["scores"]["function"] for each in report["rounds"]] == [6, 8]
    assert [each["carried"] for each in report["criteria"]] == [False, False]
    assert "Observing AC1 again" in world.log()  # though its one file is untouched
    assert all(report["seconds"][part] > 0 for part in ("building", "checks", "judging"))
    for words in ("**Delivered.**", "import alpha", "Not verified: A Python that is not CPython"):
        assert words in delivery
    assert [step for step in world.steps() if "supervise" in step] == [
        "supervise_routine",
        "supervise",
    ]
    for command in ("status",), ("show", "T-1"):
        shown = " ".join(world.openflows(*command).out.split())
        assert "Round 2, stage 2: the plan ●─ T-4 merged beta" in shown
        assert "2 2 7 8 8 0 accepted" in shown
        assert "Time in steps: building" in shown

    criteria = [PLAN["criteria"][0], {"id": "AC3", "text": "gamma answers 1."}]
    change = {"criteria": criteria, "tickets": [node("gamma")]}
    product.play(
        "Take payments",
        plan_tweak=refused(submit({"criteria": PLAN["criteria"], "tickets": [node("gamma")]}))
        + refused(submit(change))
        + submit(change | {"sandboxes": [{"service": "Stripe", "stand_in": "A double."}]}),
        supervise=observe("AC3", "gamma") + opinion(8),
    )
    with in_process(world) as worker:
        skip_building(worker, "gamma")
        tweak = world.openflows(
            "tweak", "Take payments", "--merge", "--json", cwd=product.repo.path
        )

    assert tweak.json["state"] == "delivered", tweak
    assert states(tweak) == {"gamma": "merged", "Take payments": "merged"}
    report = product.report(tweak.json["goal"]["id"])
    assert [each["carried"] for each in report["criteria"]] == [False, False, False]
    assert {each["result"] for each in report["criteria"]} == {"met"}
    assert report["dropped"] == []
    assert "Never tried with the real Stripe" in product.delivery("trunk")
    assert "These criteria hold already" in world.log(tweak.json["goal"]["id"])


def test_a_goal_survives_sigkill_in_mid_stage(world, product):
    world.configure(limits={"lease_seconds": 3})
    held, beta = world.hold("here"), Feature("beta")
    world.play("beta", build=beta.red + "hold here\n" + beta.code() + beta.hand_over)
    product.play(
        plan_tickets_1=graph(node("alpha"), node("beta", "alpha"), node("gamma", "beta")),
        plan_tickets=graph(node("delta")),
    )
    process = world.start(*product.words("--auto", "--merge"))
    world.wait_for_hold("here", "T-3")

    signal_each(list(family(process.pid)), signal.SIGKILL)
    world.finish(process)
    held.unlink()
    result = world.openflows("run", "--repo=repo", "--json")

    assert (result.status, world.show()["state"]) == (0, "delivered"), result
    graph_drawn = product.report()["graph"]
    assert [(each["title"], each["state"]) for each in graph_drawn] == [
        (name, "merged") for name in ("alpha", "beta", "gamma", "delta", TITLE)
    ]
    assert world.steps("T-3").count("build") == 2
    assert world.steps("T-2").count("build") == 1


def test_independent_tickets_run_together_and_a_plan_waits_for_its_turn(world, product):
    held = world.hold("here")
    for name in "alpha", "gamma":
        world.play(name, plan="hold here\nh status set blocked --reason 'Far enough.'")
    product.play(
        plan_tickets_1=graph(node("alpha"), node("gamma"), node("part", "alpha", is_a_plan=True))
    )
    process = world.start(*product.words("--auto"))

    world.wait_for_hold("here", "T-2")
    world.wait_for_hold("here", "T-3")
    assert world.show("T-4")["state"] == "queued"
    held.unlink()
    result = world.finish(process)

    assert states(result) == {"alpha": "blocked", "gamma": "blocked", "part": "queued"}
