"""Code approves a small contract, and FORGE builds on in the same run."""

import pytest

from tests.repository import QUICK_CONFIG
from tests.world import Feature, contract, propose, put, wait_until

WEEKS = Feature("weeks")
TEST = f"{WEEKS.test_file}::test_it"
HAND_OVER = "h handoff write --title 'Add weeks'\n"
IN_ONE_RUN = propose(WEEKS.contract) + WEEKS.red + WEEKS.code()


@pytest.fixture(autouse=True)
def approval_by_code(world):
    world.configure(plan={"approval": "auto"}, sentinel=world.actor)


def test_a_small_change_takes_one_run_of_each_agent_and_one_command_to_hand_over(world):
    both = put({WEEKS.test_file: WEEKS.test}) + WEEKS.code()
    world.play("weeks", plan=f"{propose(WEEKS.contract)}h gate status\n{both}{HAND_OVER}")

    assert world.run("weeks").states == ["merged"]

    assert world.steps() == ["plan", "verify", "review", "merge"]
    shown = world.show()
    assert [prompt["step"] for prompt in shown["prompts"]] == ["plan", "review"]
    assert [(usage["step"], usage["seconds"] > 0) for usage in shown["steps"][:2]] == [
        ("plan", True),
        ("build", True),
    ]
    assert '"status": "approved"' in world.log()
    assert "red_proved" in [entry["kind"] for entry in world.journal("T-1")]
    assert "Add weeks" in world.repo.git("log", "-1", "--format=%s")


def test_what_setup_generates_is_not_committed_and_alike_failures_are_told_once(world):
    world.repo.commit({"openflows.toml": f"setup = 'touch _version.py'\n{QUICK_CONFIG}"})
    twice = put({WEEKS.test_file: WEEKS.test + WEEKS.test.replace("test_it", "test_too")})
    red = f"{twice}save Test\nh tests red\n"
    world.play("weeks", plan=propose(WEEKS.contract) + red + WEEKS.code() + HAND_OVER)

    assert world.run("weeks").states == ["merged"], world.log()

    assert "_version.py" not in world.repo.git("ls-files")
    [told] = [line for line in world.log().splitlines() if "::test_it" in line and line[0] == "-"]
    assert "::test_too" in told


def test_an_agent_that_exits_after_its_contract_builds_in_a_new_workspace_at_no_cost(world):
    world.configure(limits={"attempts": 1})
    world.play("weeks", plan=put({"scratch.txt": ""}) + propose(WEEKS.contract))

    assert world.run("weeks").states == ["merged"]
    steps = [usage["step"] for usage in world.show()["steps"]]
    assert steps == world.steps() == ["plan", "build", "verify", "review", "merge"]


def test_an_added_document_is_approved_in_the_run_and_keeps_the_red_proof(world):
    amended = contract(["weeks.py", WEEKS.test_file, "NOTES.md"], TEST)
    notes = put({"NOTES.md": "Weeks.\n"}) + "save Note\n"
    world.play("weeks", plan=IN_ONE_RUN + notes + propose(amended) + HAND_OVER)

    assert world.run("weeks").states == ["merged"]

    assert world.steps() == ["plan", "verify", "review", "merge"]
    assert [entry["kind"] for entry in world.journal("T-1")].count("red_proved") == 1


def test_any_other_amendment_reaches_sentinel_as_a_diff_with_its_reason(world):
    amended = contract(["weeks.py", WEEKS.test_file, "AGENTS.md"], TEST)
    amend = propose(amended).replace("write", "write --notes 'Agents must know.'")
    world.play("weeks", plan=IN_ONE_RUN + amend, build=HAND_OVER)

    assert world.run("weeks").states == ["merged"]

    prompt = next(p["text"] for p in world.show()["prompts"] if p["step"] == "review_plan")
    assert "+- `AGENTS.md`" in prompt
    assert "Agents must know." in prompt


def test_a_criterion_that_is_reworded_after_a_rejection_reaches_sentinel(world):
    weaker = propose(WEEKS.contract.replace("it is 1.", "it is 2."))
    amend_once = f"grep -q 'it is 2' \"$CONTRACT\" || {{ {weaker} exit; }}\n"
    world.play(
        "weeks",
        plan=propose(WEEKS.contract) + WEEKS.red + WEEKS.code(2) + HAND_OVER,
        revise=amend_once + WEEKS.code() + HAND_OVER,
        build=WEEKS.code() + HAND_OVER,
    )

    assert world.run("weeks").states == ["merged"]
    assert world.steps()[:4] == ["plan", "verify", "revise", "review_plan"]


def test_the_contract_of_a_change_that_grew_large_is_read_after_all(world):
    large = "def answer():\n    return 1\n" + "".join(f"A{n} = {n}\n" for n in range(160))
    world.play("weeks", plan=f"{IN_ONE_RUN}{put({'weeks.py': large})}save Grow\n{HAND_OVER}")

    assert world.run("weeks").states == ["merged"]
    assert world.steps() == ["plan", "verify", "review_plan", "review", "merge"]


def test_a_ticket_whose_files_another_holds_waits_its_turn(world):
    days = Feature("days")
    first, second = (
        contract([f"{each.name}.py", each.test_file, "NOTES.md"], f"{each.test_file}::test_it")
        for each in (WEEKS, days)
    )
    build = WEEKS.red + WEEKS.code() + HAND_OVER
    world.play("weeks", plan=f"{propose(first)}hold weeks\n{build}")
    world.play("days", plan=f"hold days\n{propose(second)}")
    holds = [world.hold("weeks"), world.hold("days")]
    running = world.start(*world.run_words("weeks", "days"))
    world.wait_for_hold("weeks")

    holds[1].unlink()
    wait_until(lambda: world.show("T-2")["state"] == "building", "the second contract")
    assert "built in a new workspace" in world.log("T-2")
    assert world.steps("T-2") == ["plan"]
    holds[0].unlink()

    assert world.finish(running).states == ["merged", "merged"]


@pytest.mark.parametrize(
    ("gained", "state"),
    [
        ("    assert weeks.answer() > 0\n", "merged"),
        ("    weeks.answer = lambda: 1\n", "blocked"),
    ],
)
def test_a_frozen_test_may_gain_lines_if_it_passes_without_them(world, gained, state):
    world.configure(limits={"review_rounds": 1})
    extended = put({WEEKS.test_file: WEEKS.test.replace("    assert", f"{gained}    assert")})
    code = WEEKS.code(1 if state == "merged" else 2)
    world.play("weeks", plan=propose(WEEKS.contract) + WEEKS.red + extended + code + HAND_OVER)

    ticket = world.run("weeks").ticket

    assert ticket["state"] == state
    assert state == "merged" or "does not pass without them" in ticket["reason"]
