"""The supervisor and the critic, side by side."""

from tests.product import correct, node, observe, opinion, outcomes

REFUTES = "h product observe AC1 --run 'test -f gamma.py'\n"


def test_a_critic_that_runs_beside_a_refusing_supervisor_is_heard_too(world, product):
    held = world.hold("here")
    product.plan["criteria"] = product.plan["criteria"][:1]
    product.critic("finish", 2, "hold here\n" + REFUTES + opinion(1, False, "AC1 is broken."))
    product.play(
        supervise_2="hold here\n" + correct(6, node("gamma")),
        supervise_routine=observe("AC1", "alpha") + opinion(6, notes="The supervisor's own."),
        supervise=opinion(9),
    )
    product.build_until("attest")
    process = world.start("run", "--repo=repo", "--json")

    world.wait_for_hold("here", "T-1")
    world.wait_for_hold("here", "T-5")
    held.unlink()
    result = world.finish(process)

    assert world.show()["state"] == "delivered", result
    report = product.report()
    assert outcomes(report) == ["accepted", "corrected", "accepted"]
    assert report["rounds"][1]["scores"] == {"function": 1, "polish": 1}
    assert "Seen to fail: AC1." in report["rounds"][1]["objections"]
    assert report["criteria"][0]["command"] == "test -f gamma.py"
    assert "The supervisor's own" not in world.show("T-3")["prompts"][0]["text"]
