"""What the supervisor, the critic and a person can and cannot settle."""

from harness.base.settings import Settings
from harness.store import keys
from harness.store.shared import open_store
from tests.product import graph, node, opinion, outcomes, refused, skip_building, skip_the_pr

REFUTES = "h product observe AC1 --run 'test -f gamma.py'\n"
SNIFFS = "h product observe AC1 --tool nose --file alpha.py --run sniff\n"
UNSEEN = opinion(6, cannot_observe={"AC1": "Nothing here can smell."})


def test_the_supervisor_cannot_erase_a_refutation(world, worker, product):
    skip_building(worker, "alpha")
    world.configure(limits={"stage_rounds": 2})
    product.critic("skeleton", 1, REFUTES + opinion(8))
    product.critic("skeleton", 2, refused(opinion(8)) + REFUTES + opinion(8))
    product.play(supervise="h product observe AC1 --run true\n" + opinion(6))

    result = product.build()

    assert result.json["state"] == "incomplete", result
    assert "Seen to fail: AC1." in result.json["goal"]["reason"]
    assert "test -f gamma.py" in world.show("T-5")["prompts"][0]["text"]


def with_a_nose_that_cannot_be_installed(world):
    world.registry["tools"] = {"nose": {"description": "It smells.", "pypi": ["nose"]}}
    world.configure()


def test_a_person_is_asked_about_a_criterion_only_after_a_tool_was_tried(world, worker, product):
    skip_building(worker, "alpha", "beta", "gamma")
    skip_the_pr(worker)
    with_a_nose_that_cannot_be_installed(world)
    product.play(
        supervise_routine_1=refused(UNSEEN) + SNIFFS + UNSEEN,
        plan_tickets_2=graph(node("gamma")),
        supervise_routine_2=UNSEEN,
    )

    result = product.build()

    assert (result.status, result.json["state"]) == (3, "judged"), result
    assert "AC1: alpha answers 1. (Nothing here can smell.)" in result.json["goal"]["reason"]
    assert "only after `product observe --tool` has failed" in world.log()
    assert "is not pinned" in world.log()
    for decision in ("reject", "--notes=It has no smell."), ("approve",):
        assert world.show()["state"] == "judged"
        assert world.openflows(*decision, "T-1").status == 0
        world.openflows("run", "--repo=repo")
    report = product.report()
    assert outcomes(report) == ["corrected", "accepted", "accepted"]
    vouched = report["criteria"][0]
    assert (vouched["result"], vouched["command"]) == ("met", "")
    assert vouched["by"] == world.show()["decisions"][-1]["actor"]


def test_an_approval_that_comes_after_the_deadline_moves_nothing_on(world, worker, product):
    skip_building(worker, "alpha")
    with_a_nose_that_cannot_be_installed(world)
    product.play(supervise_routine=SNIFFS + UNSEEN)
    assert product.build().json["state"] == "judged"
    with open_store(Settings(world.env)) as store:
        late = store.tickets.get("T-1").replace(deadline=store.now())
        store.connection.client.set(keys.TenantKeys("repo").ticket("T-1"), late.model_dump_json())

    assert world.openflows("approve", "T-1").status != 0

    world.openflows("run", "--repo=repo")
    assert world.show()["state"] == "incomplete"
    assert outcomes(product.report()) == ["stopped"]
