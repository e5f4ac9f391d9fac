"""Goals that cannot be met still end, say why, and keep what was merged."""

import pytest

from nexus.demo.scripted_model import ScriptedModel
from tests.operations.overnight import ASK, CALL_USD, USAGE
from tests.pointers import TRACKED, pointer_to
from tests.product import (
    PLAN,
    correct,
    graph,
    is_incomplete,
    node,
    observe,
    opinion,
    outcomes,
    refused,
    skip_building,
    skip_the_pr,
    states,
    submit,
)
from tests.world import Feature


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["build", " \n"], "The goal is empty"),
        (["build", "x" * 70_000], "larger than the limit of 64 KiB"),
        (["build", "A page", "--budget=0"], "more than 0 dollars"),
        (["build", "A page", "--budget=nan"], "more than 0 dollars"),
        (["build", "A page", "--repo=plays"], "git init"),
        (["tweak", "Make it blue"], "No goal has been delivered"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_begin_is_refused_and_leaves_no_ticket(world, product, words, cause):
    command, text, *options = words

    assert world.openflows(command, text, "--repo=repo", *options).complains(2, cause)
    assert world.states() == []


def test_a_goal_needs_judges(world, worker):
    assert world.openflows("build", "A page", "--repo=repo").complains(2, "needs judges")


def test_a_plan_that_stays_invalid_after_repair_ends_the_goal(world, product):
    world.configure(limits={"attempts": 1})
    invalid = submit(PLAN | {"stages": PLAN["stages"][1:]}).strip()
    product.play(plan_goal=f"for _ in $(seq 20); do {invalid} || :; done")

    assert is_incomplete(product.build(), "two, three or five stages", "Nothing was built")
    assert product.repo.branches() == ["trunk"]


def test_a_product_that_will_not_start_ends_with_its_own_words(world, worker, product):
    skip_building(worker, "alpha")
    world.configure(limits={"stage_rounds": 1})
    product.plan["server"] = {"run": "python3 -c 'import flusk'", "port": 8000}
    cycle = graph(node("alpha", "beta"), node("beta", "alpha", "omega"))
    product.play(
        plan_tickets_1=refused(cycle) + graph(node("alpha")),
        supervise=refused(opinion(9)) + correct(1, node("beta")),
    )

    result = product.build("--merge")

    assert is_incomplete(
        result, "stage_rounds", "does not start", "No module named 'flusk'", "--base"
    )
    assert states(result) == {"alpha": "merged"}
    for complaint in ("wait for each other", "omega", "You cannot accept"):
        assert complaint in world.log()
    assert "**Incomplete.**" in product.delivery()
    assert "The product does not start. " in product.delivery()
    assert "No module named" not in product.delivery()  # which is committed, and is the PR's text
    assert "`openflows show T-1` has the details." in product.delivery()
    assert "alpha.py" in product.repo.git("ls-tree", product.report()["branch"])
    assert "alpha.py" not in product.repo.git("ls-tree", "trunk")


def test_when_scores_stop_rising_the_approach_changes_once(world, worker, product):
    skip_building(worker, "alpha", "beta", "gamma", "delta")
    skip_the_pr(worker)
    world.configure(limits={"stage_rounds": 9})
    stuck = observe("AC1", "alpha") + correct(3, node("gamma"))
    product.play(
        supervise_routine=stuck,
        plan_tickets_3=graph(node("delta")),
        supervise_3=stuck,
        plan_tickets_4=graph(node("beta")),
    )

    result = product.build()

    assert result.json["state"] == "delivered", result
    assert outcomes(product.report()) == ["corrected", "rethought", "left behind", "accepted"]
    planners = [p["text"] for p in world.show()["prompts"] if p["step"] == "plan_tickets"]
    assert ["different approach" in text for text in planners] == [False, True, False]
    assert "Stage 1 stopped improving, and was left behind." in product.delivery()


def test_the_builders_doubt_keeps_the_last_stage_shut(world, worker, product):
    skip_building(worker, "alpha", "beta")
    world.configure(limits={"stage_rounds": 1})
    product.play(
        supervise_1=observe("AC1", "alpha") + opinion(6),
        attest=submit({"is_complete": False, "missing": ["beta is a stub"]}),
        supervise=observe("AC2", "beta") + refused(opinion(9)) + correct(9, node("gamma")),
    )

    assert is_incomplete(product.build(), "Stage 2", "beta is a stub")


def test_a_goal_that_is_blocked_before_its_first_plan_takes_an_answer(world, product):
    product.repo.commit({".gitattributes": TRACKED, "a.bin": pointer_to(b"a")})
    assert world.openflows(*product.words()).json["state"] == "blocked"
    product.repo.commit({".gitattributes": "\n"})

    assert world.openflows("answer", "T-1", "LFS is gone.").status == 0

    assert world.openflows("run", "--repo=repo", "--json").states == ["planned"]
    assert "LFS is gone." in world.show()["prompts"][-1]["text"]


def test_a_childs_spending_counts_against_its_goal_which_ends_at_its_budget(world, worker, product):
    skip_building(worker, "alpha")
    world.play("beta", build=ASK * 9 + Feature("beta").play["build"])
    product.play(plan_tickets_1=ASK + graph(node("alpha"), node("beta", "alpha")))

    with (model := ScriptedModel({}, USAGE)).running():
        world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "scripted"}
        result = product.build("--budget=1", "--merge")

    assert is_incomplete(result, "its budget is $1.00")
    assert states(result) == {"alpha": "merged", "beta": "cancelled"}
    assert result.json["goal"]["cost_usd"] == pytest.approx(3 * CALL_USD)
    assert "beta, was not merged" in product.delivery()
