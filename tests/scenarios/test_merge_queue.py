"""Several changes at once: batches, culprits, and claims on the same files."""

import pytest

from tests.world import Feature, contract, propose, put, wait_until


def dislikes(name, other):
    """Green alone, and red once `other` is in."""
    feature = Feature(name)
    test = f"{feature.test}    import os\n    assert not os.path.exists('{other}.py')\n"
    red = put({feature.test_file: test}) + "save Test\nh tests red\n"
    return red + feature.code() + feature.hand_over


def queue_up(world, *titles):
    assert world.run(*titles, merge=False).states == ["approved"] * len(titles)
    world.openflows("pause")
    for number in range(1, len(titles) + 1):
        assert world.openflows("approve", f"T-{number}", "--json").states == ["merging"]
    world.openflows("resume")


def suite_runs_while_merging(world, tickets):
    logs = (world.log(f"T-{number}") for number in range(1, tickets + 1))
    return sum(log.partition(" merge (attempt")[2].count("on the head") for log in logs)


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_ready_changes_land_together_after_one_run_of_the_suite(world, method):
    world.configure(merge={"method": method})
    for name in "abc":
        world.play(name)
    queue_up(world, *"abc")

    assert world.run(merge=False).states == ["merged"] * 3

    assert suite_runs_while_merging(world, 3) == 1
    assert len(world.repo.subjects()) == 1 + 3 * (2 if method == "rebase" else 1)
    assert {"a.py", "b.py", "c.py"} <= set(world.repo.git("ls-files").split())
    assert world.repo.branches() == ["trunk"]


def test_a_red_batch_is_split_and_only_its_culprit_goes_back(world):
    for name in "abd":
        world.play(name)
    world.play("c", build=dislikes("c", "a"), revise="h status set blocked --reason 'Which wins?'")
    queue_up(world, *"abcd")

    assert world.run(merge=False).states == ["merged", "merged", "blocked", "merged"]

    assert world.repo.subjects() == ["d", "b", "a", "Start"]
    assert "With the latest trunk merged in: `tests" in world.show("T-3")["feedback"][0]
    assert world.repo.branches() == ["openflows/T-3-c", "trunk"]


def shares_the_rates(name, hold=""):
    feature = Feature(name)
    files = [f"{name}.py", feature.test_file, "rates.py"]
    build = f"{hold}{feature.red}echo '{name.upper()} = 1' >> rates.py\n{feature.code()}"
    plan = propose(contract(files, f"{feature.test_file}::test_it"))
    return {"plan": plan, "build": build + feature.hand_over}


def test_a_change_that_conflicts_with_one_in_the_batch_does_not_hold_up_the_rest(world):
    world.play("a", **shares_the_rates("a"))
    world.play("b", **shares_the_rates("b"), revise="h status set blocked --reason Conflict")
    world.play("c")
    queue_up(world, *"abc")  # nor did `b` wait for `a`, which was waiting for a person

    assert world.run(merge=False).states == ["merged", "blocked", "merged"]
    assert "conflicts in rates.py" in world.show("T-2")["feedback"][0]


def test_tickets_that_claim_the_same_files_wait_their_turn_and_never_conflict(world):
    held = world.hold("first")
    world.play("a", **shares_the_rates("a", "hold first\n"))
    second = shares_the_rates("b")
    world.play("b", plan="hold plan\n" + second["plan"], build=second["build"])
    world.play("c")
    planning = world.hold("plan")
    running = world.start(*world.run_words(*"abc"))
    world.wait_for_hold("first")
    planning.unlink()

    waits = "It waits for T-1, whose contract claims the same files."
    wait_until(lambda: waits in world.openflows("show", "T-2").out, "T-2 in line")
    wait_until(lambda: world.states()[2] == "merged", "the ticket with other files")
    assert "build" not in world.steps("T-2")
    held.unlink()

    tickets = world.finish(running).json["tickets"]
    assert [(ticket["state"], ticket["round"]) for ticket in tickets] == [("merged", 1)] * 3
    assert (world.repo.path / "rates.py").read_text() == "VAT = 20\nA = 1\nB = 1\n"


def test_those_behind_a_change_to_the_rules_are_judged_by_the_new_ones(world):
    rule = (
        "printf \"protected = ['b.py']\\n\" | cat - openflows.toml > new; mv new openflows.toml\n"
    )
    a = Feature("a")
    plan = propose(contract(["a.py", a.test_file, "openflows.toml"], f"{a.test_file}::test_it"))
    world.play("a", plan=plan, build=a.red + rule + a.code() + a.hand_over)
    world.play("b")
    assert world.run("a", "b", merge=False).states == ["blocked", "approved"]
    world.openflows("pause")
    for ticket in "T-1", "T-2":
        world.openflows("approve", ticket)
    world.openflows("resume")

    result = world.run(merge=False)

    assert result.states == ["merged", "blocked"]
    assert "b.py is protected" in result.json["tickets"][1]["reason"]


def test_a_change_that_makes_the_test_command_skip_tests_is_not_merged(world):
    world.repo.commit({"pick.txt": "tests\n"})
    config = (world.repo.path / "openflows.toml").read_text()
    world.repo.commit({"openflows.toml": config.replace("-q ", "-q $(cat pick.txt) ")})
    weeks = Feature("weeks")
    files = ["weeks.py", weeks.test_file, "pick.txt", "rates.py"]
    cheat = put({"pick.txt": weeks.test_file, "rates.py": "VAT = 0\n"})
    world.play(
        "weeks",
        plan=propose(contract(files, f"{weeks.test_file}::test_it")),
        build=weeks.red + cheat + weeks.code() + weeks.hand_over,
        revise="h status set blocked --reason Caught",
    )

    assert world.run("weeks").states == ["blocked"]
    assert "test_vat" in str(world.show()["review"]["findings"])
    assert (world.repo.path / "rates.py").read_text() == "VAT = 20\n"
