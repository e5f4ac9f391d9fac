"""Goals that end well."""

import shutil

from tests.product import correct, graph, node, outcomes, skip_building, skip_the_pr


def test_with_history_a_person_confirms_the_plan_and_gets_one_pr(world, worker, product):
    skip_building(worker, "beta")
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
    branch = product.report()["branch"]
    assert product.repo.git("rev-parse", "trunk") == before
    assert product.repo.branches() == [branch, "trunk"]
    [pr] = world.openflows("inbox", "--json").json["tickets"]
    assert (pr["state"], pr["branch"], pr["goal"]) == ("approved", branch, "T-1")
    assert world.openflows("tweak", "More", "--repo=repo").complains(2, pr["id"], "has not merged")
    assert world.openflows("approve", pr["id"]).status == 0
    assert product.repo.git("rev-parse", "trunk~") == before
    assert "**Delivered.**" in product.delivery("trunk")


def test_when_a_child_fails_those_that_wait_for_it_are_settled_and_the_supervisor_wakes(
    world, worker, product
):
    skip_building(worker, "alpha", "beta", "delta")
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
    assert outcomes(product.report()) == ["corrected", "accepted", "accepted"]
    assert "gamma, was not merged" in product.delivery("trunk")


def test_a_goal_moves_in_mid_stage_to_a_store_where_its_numbers_are_taken(world, worker, product):
    skip_building(worker, "beta", "gamma")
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
    assert [each["state"] for each in product.report(asker["goal"])["graph"]] == ["merged"] * 4


def test_a_plan_is_split_when_its_turn_comes(world, worker, product):
    skip_building(worker, "alpha", "beta", "gamma", "delta")
    skip_the_pr(worker)
    world.play("part", plan_tickets="test -f alpha.py\n" + graph(node("delta")))
    product.play(
        plan_tickets_1=graph(node("alpha"), node("gamma"), node("part", "alpha", is_a_plan=True))
    )

    result = product.build()

    assert result.json["state"] == "delivered", result
    tickets = {ticket["title"]: ticket for ticket in result.json["tickets"]}
    assert tickets["part"]["state"] == "completed"
    assert [tickets["delta"][key] for key in ("state", "parent", "goal")] == [
        "merged",
        "T-4",
        "T-1",
    ]
