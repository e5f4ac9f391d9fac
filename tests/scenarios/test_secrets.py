"""In a local repository, a secret reaches the base only once a person has agreed."""

import re

from tests.product import Product
from tests.scanning import token
from tests.world import Feature

WEEKS = Feature("weeks")


def test_with_merge_a_person_is_asked_about_a_secret_in_the_history_or_the_title(world):
    slip = f"echo {token(1)} > weeks.py\nsave Try\n"
    hand_over = f"h pr opened --title 'Use {token(2)}'\nh handoff write\n"
    world.play("weeks", build=WEEKS.red + slip + WEEKS.code() + hand_over)

    assert world.run("weeks").states == ["blocked"]

    findings = [f for f in world.show()["review"]["findings"] if f["code"] == "secret"]
    assert [(f["severity"], f["path"]) for f in findings] == [
        ("needs_human", "weeks.py"),
        ("needs_human", None),
    ]
    assert world.repo.subjects() == ["Start"]
    assert world.openflows("approve", "T-1", "--json").states == ["merged"]


def test_a_goals_own_commit_waits_for_an_answer_that_names_it(world):
    product = Product(world)
    product.from_nothing()
    product.plan["openflows_toml"] += f"\n# {token()}\n"
    product.play()

    product.build()
    goal = world.show()

    assert (goal["state"], product.repo.branches()) == ("blocked", [])
    assert token() not in goal["reason"]
    world.openflows("answer", "T-1", "What is that?")
    world.openflows("run", "--repo=empty")
    assert product.repo.branches() == []

    world.openflows("answer", "T-1", re.search("'(push .*?)'", goal["reason"])[1])
    world.openflows("run", "--repo=empty")
    assert token() in product.repo.git("show", "trunk:openflows.toml")
