"""Goals that end well."""

import shutil
import signal

from tests.faults.fleet import family, signal_each
from tests.product import (
    PLAN,
    TITLE,
    correct,
    graph,
    node,
    observe,
    opinion,
    outcomes,
    refused,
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
    account, delivery = product.account(), (product.repo.path / "DELIVERY.md").read_text()
    assert [each["scores"]["function"] for each in account["rounds"]] == [6, 8]
    assert [each["carried"] for each in account["criteria"]] == [True, False]
    assert all(account["seconds"][part] > 0 for part in ("building", "checks", "judging"))
    for words in ("**Delivered.**", "import alpha", "Not verified: A Python that is not CPython"):
        assert words in delivery
    assert [step for step in world.steps() if "supervise" in step] == [
        "supervise_routine",
        "supervise",
    ]
    for command in ("status",), ("show", "T-1"):
        shown = " ".join(world.openflows(*command).out.split())
        assert "Round 2, stage 2: the plan ●─ T-4 merged beta" in shown
        assert "2 2 7 8 8 1 accepted" in shown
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
    tweak = world.openflows("tweak", "Take payments", "--merge", "--json", cwd=product.repo.path)

    assert tweak.json["state"] == "delivered", tweak
    assert states(tweak) == {"gamma": "merged", "Take payments": "merged"}
    account = product.account(tweak.json["goal"]["id"])
    # Most files are newer than AC1's evidence, so its command was run again.
    assert [each["carried"] for each in account["criteria"]] == [False, True, False]
    assert {each["result"] for each in account["criteria"]} == {"met"}
    assert account["dropped"] == []
    assert "Never tried with the real Stripe" in product.delivery("trunk")
    assert "These criteria hold already" in world.log(tweak.json["goal"]["id"])


def test_with_history_a_person_confirms_the_plan_and_gets_one_pr(world, product):
    before = product.repo.git("rev-parse", "trunk")

    asked = world.openflows(*product.words("--budget=7")[:-1])

    assert asked.status == 3
    for words in ("for at most $7.00", "AC2: beta answers 1.", "import alpha", "approve T-1"):
        assert words in asked.out
    assert product.repo.branches() == ["trunk"]
    assert world.openflows("reject", "T-1", "--notes=Mention gamma.").status == 0
    assert world.openflows("run", "--repo=repo").status == 3
    assert "Mention gamma." in world.show()["prompts"][-1]["text"]
    assert world.openflows("approve", "T-1").status == 0

    result = world.openflows("run", "--repo=repo", "--json")

    assert (result.status, world.show()["state"]) == (3, "delivered"), result
    branch = product.account()["branch"]
    assert product.repo.git("rev-parse", "trunk") == before
    assert product.repo.branches() == [branch, "trunk"]
    [pr] = world.openflows("inbox", "--json").json["tickets"]
    assert (pr["state"], pr["branch"], pr["goal"]) == ("approved", branch, "T-1")
    assert world.openflows("tweak", "More", "--repo=repo").complains(2, pr["id"], "has not merged")
    assert world.openflows("approve", pr["id"]).status == 0
    assert product.repo.git("rev-parse", "trunk~") == before
    assert "**Delivered.**" in product.delivery("trunk")


def test_when_a_child_fails_those_that_wait_for_it_are_settled_and_the_supervisor_wakes(
    world, product
):
    world.configure(limits={"attempts": 1})
    world.play("gamma", plan="exit 1")
    product.play(
        plan_tickets_1=graph(
            node("gamma"), node("delta", "gamma"), node("beta", "delta"), node("alpha")
        ),
        supervise_routine_1=correct(3, node("delta")),
    )

    result = product.build("--merge")

    assert (result.status, result.json["state"]) == (0, "delivered"), result
    first = {t["title"]: t for t in result.json["tickets"][:4]}
    assert [first[name]["state"] for name in ("gamma", "delta", "beta")] == ["failed"] * 3
    assert f"waited for {first['delta']['id']}" in first["beta"]["reason"]
    assert world.steps(first["beta"]["id"]) == []
    assert first["alpha"]["state"] == "merged"
    told = next(p["text"] for p in world.show()["prompts"] if "supervise" in p["step"])
    assert f"{first['gamma']['id']} (failed, $0.00): gamma" in told
    assert outcomes(product.account()) == ["corrected", "accepted", "accepted"]
    assert "gamma, was not merged" in product.delivery("trunk")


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
    graph_drawn = product.account()["graph"]
    assert [(each["title"], each["state"]) for each in graph_drawn] == [
        (name, "merged") for name in ("alpha", "beta", "gamma", "delta", TITLE)
    ]
    assert world.steps("T-3").count("build") == 2
    assert world.steps("T-2").count("build") == 1


def test_a_goal_moves_in_mid_stage_to_a_store_where_its_numbers_are_taken(world, product):
    world.play("alpha", plan="h status set blocked --reason 'Which alpha?'")
    product.play(plan_tickets_1=graph(node("alpha"), node("gamma", "alpha")))
    assert product.build("--merge").states == ["blocked", "queued"]
    assert world.openflows("export", "repo", "saved.zip").status == 0
    world.env["OPENFLOWS_HOME"] += "2"
    shutil.copytree(world.repo.path, world.root / "other")
    world.openflows("submit", "--repo=other", "--task=one", "--task=two")

    assert world.openflows("import", "saved.zip").status == 0

    [asker] = world.openflows("inbox", "--json").json["tickets"]
    world.play("alpha")
    assert world.openflows("answer", asker["id"], "The first.").status == 0
    assert world.openflows("run", "--repo=repo").status == 0
    assert world.show(asker["goal"])["state"] == "delivered"
    assert [each["state"] for each in product.account(asker["goal"])["graph"]] == ["merged"] * 4


def test_independent_tickets_run_together_and_a_plan_is_split_when_its_turn_comes(world, product):
    held = world.hold("here")
    for name in "alpha", "gamma":
        world.play(name, plan="hold here\n" + Feature(name).play["plan"])
    world.play("part", plan_tickets="test -f alpha.py\n" + graph(node("delta")))
    product.play(
        plan_tickets_1=graph(node("alpha"), node("gamma"), node("part", "alpha", is_a_plan=True))
    )
    process = world.start(*product.words("--auto"))

    world.wait_for_hold("here", "T-2")
    world.wait_for_hold("here", "T-3")
    assert world.show("T-4")["state"] == "queued"
    held.unlink()
    result = world.finish(process)

    assert result.json["state"] == "delivered", result
    tickets = {ticket["title"]: ticket for ticket in result.json["tickets"]}
    assert tickets["part"]["state"] == "completed"
    assert [tickets["delta"][key] for key in ("state", "parent", "goal")] == [
        "merged",
        "T-4",
        "T-1",
    ]
