"""From a delivered goal to the base branch."""

from tests.product import TITLE, skip_building, states
from tests.world import Feature, put


def test_neither_a_newer_base_nor_a_revision_gets_past_a_hard_check(world, worker, product):
    skip_building(worker, "alpha", "beta")
    product.plan["hard_checks"] = [{"name": "no debug", "run": "! grep -q DEBUG *.py"}]
    still_wrong = put({"alpha.py": "def answer():\n    return 1  # DEBUG\n"}) + "save Try\n"
    product.play(
        revise_2="h tests red\n" + still_wrong + Feature("alpha").hand_over,
        revise_3="h status set blocked --reason 'I give up.'",
    )
    pr = product.build().json["tickets"][-1]["id"]
    moved = product.repo.commit({"other.py": "DEBUG = True\n"})

    world.openflows("approve", pr)
    world.openflows("run", "--repo=repo")

    assert product.repo.git("rev-parse", "trunk") == moved
    assert world.steps(pr)[-4:] == ["merge", "revise", "verify", "revise"]
    prompts = [each["text"] for each in world.show(pr)["prompts"] if each["step"] == "revise"]
    assert ["hard check `no debug` fails" in text for text in prompts] == [True, True]


def test_the_confirmed_checks_judge_it_where_the_base_has_only_a_readme(world, worker, product):
    skip_building(worker, "beta")
    product.from_nothing()
    product.repo.commit({"README.md": "Soon.\n"})

    result = product.build("--merge")

    assert (result.status, states(result)[TITLE]) == (0, "merged"), result
    assert "openflows.toml" in product.repo.git("ls-tree", "trunk")
