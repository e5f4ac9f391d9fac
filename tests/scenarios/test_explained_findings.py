"""A loosened test in a ticket goes to FORGE, and then with its explanation to a person."""

from tests.world import Feature, contract, propose, put

WEEKS = Feature("weeks")
OLD = "tests/test_old.py"
EXACT = "def test_old():\n    import os\n    assert os.sep == '/'\n"


def test_forge_explains_a_loosened_test_and_a_person_decides(world):
    world.repo.commit({OLD: EXACT})
    world.configure(sentinel=world.actor)
    plan = contract(["weeks.py", WEEKS.test_file, OLD], f"{WEEKS.test_file}::test_it")
    loosen = put({OLD: EXACT.replace(" == '/'", "")}) + "save Loosen\n"
    world.play(
        "weeks",
        plan=propose(plan),
        build=WEEKS.red + WEEKS.code() + loosen + WEEKS.hand_over,
        revise="h handoff write --notes 'Windows has another separator.'",
    )

    ticket = world.run("weeks").ticket

    assert ticket["state"] == "blocked"
    assert "Line 3 was `assert os.sep == '/'`, and now it is `assert os.sep`." in ticket["reason"]
    assert ticket["reason"].endswith("Windows has another separator.")
    prompts = [(p["step"], p["text"]) for p in world.show()["prompts"]]
    assert [step for step, _ in prompts[-3:]] == ["build", "revise", "review"]
    assert "you may hand back the same commit" in prompts[-2][1]
    assert "Windows" not in prompts[-1][1]
