"""What waits for a person, and what their word does."""

from tests.repository import QUICK_CONFIG
from tests.world import Feature, contract, propose, put


def test_an_approved_change_waits_on_its_branch_until_a_person_lands_it(world):
    world.play("weeks")

    result = world.run("weeks", merge=False)

    assert (result.status, result.ticket["state"]) == (3, "approved")
    assert world.repo.subjects() == ["Start"]
    assert world.repo.subjects(result.ticket["branch"]) == ["Answer", "Add the test", "Start"]
    assert world.repo.git("log", "-1", "--format=%an", result.ticket["branch"]) == "OpenFlows FORGE"
    assert "Next: openflows approve T-1" in world.openflows("inbox").out
    assert "no model looked" in world.openflows("show", "T-1").out
    assert world.openflows("retry", "T-1").complains(2, "waits for a decision")

    world.configure(forge={"runtime": "claude-code"})  # and there is no key: a merge needs none
    approved = world.openflows("approve", "T-1", "--json")

    assert (approved.status, approved.states) == (0, ["merged"])
    assert world.repo.subjects() == ["weeks", "Start"]
    assert world.openflows("inbox").out == "Nothing waits for you.\n"
    assert world.openflows("approve", "T-1").complains(2, "T-1 is merged")


def test_merge_on_a_later_run_approves_what_already_waits(world):
    world.play("weeks")
    world.run("weeks", merge=False)

    assert world.run().states == ["merged"]
    assert world.run().json == {"tickets": []}


def test_a_persons_notes_become_the_next_round_and_use_none(world):
    world.configure(limits={"review_rounds": 1})
    world.play("weeks", revise="echo '# Why.' >> weeks.py; save Explain; h handoff write")
    world.run("weeks", merge=False)

    rejected = world.openflows("reject", "T-1", "--notes", "Explain it.")

    assert "No worker is running. Next: openflows run --repo" in rejected.out
    assert world.show()["feedback"] == ["Explain it."]
    assert world.run(merge=False).states == ["approved"]


def test_a_question_reaches_the_inbox_and_its_answer_reaches_every_later_step(world):
    ask = "grep -q 'ISO weeks' || { h status set blocked --reason 'Which weeks?'; exit; }\n"
    world.play("weeks", plan=ask + Feature("weeks").play["plan"])

    assert world.run("weeks").status == 1
    assert world.openflows("inbox", "--json").ticket["reason"] == "Which weeks?"
    assert world.openflows("approve", "T-1").complains(2, "nothing to approve", "openflows answer")
    assert world.openflows("answer", "T-1", " ").complains(2, "empty")
    assert world.openflows("answer", "T-1", "ISO weeks").status == 0

    assert world.run().states == ["merged"]
    assert "ISO weeks" in world.show()["prompts"][-1]["text"]


def test_a_protected_path_needs_a_person_even_under_merge(world):
    world.repo.commit({"openflows.toml": f"protected = ['weeks.py']\n{QUICK_CONFIG}"})
    world.play("weeks")

    result = world.run("weeks")

    assert (result.status, result.ticket["state"]) == (3, "blocked")
    assert "weeks.py is protected" in result.ticket["reason"]
    assert world.openflows("answer", "T-1", "fine").complains(2, "waits for a decision")
    assert world.openflows("approve", "T-1", "--json").states == ["merged"]


def test_a_changed_expectation_needs_a_person_unless_the_contract_declared_it(world):
    files = ["rates.py", "tests/test_rates.py"]
    build = (
        "sed -i s/20/21/ tests/test_rates.py; save Test; h tests red\n"
        + put({"rates.py": "VAT = 21\n"})
        + "save Raise; h pr opened; h handoff write"
    )
    declared = "- `tests/test_rates.py::test_vat`: the rate goes up."
    world.play("quiet", plan=propose(contract(files, "test_vat")), build=build)
    world.play(
        "open", plan=propose(contract(files, "test_vat", test_changes=declared)), build=build
    )

    assert world.run("quiet", "open", merge=False).states == ["blocked", "approved"]


def test_a_person_can_decide_the_plan_gate_in_sentinels_place(world):
    world.configure(sentinel=world.actor)
    world.hold("reading")
    world.play("weeks", review_plan="hold reading")
    gate = ["--tenant", "repo", "--ticket", "T-1", "--phase"]
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("reading")

    assert world.openflows("gate", "status", *gate, "planning").out.endswith("is pending.\n")
    assert world.openflows("approve", "T-1").complains(2, "nothing to approve")
    assert world.openflows("gate", "status", *gate, "plannning").complains(2, "It has: planning")
    assert world.openflows("gate", "approve", *gate, "merge").complains(2, "gate is not open")
    assert world.openflows("gate", "approve", *gate, "planning", "--notes", "Go.").status == 0

    assert world.finish(running).states == ["merged"]
    status = world.openflows("gate", "status", *gate, "planning", "--json").json
    assert (status["status"], status["notes"]) == ("approved", "Go.")


def test_a_fresh_retry_runs_the_checks_again_with_no_revision(world):
    broken = world.hold("broken")
    check = f"[[checks]]\nname = 'moody'\nrun = '[ ! -e weeks.py -o ! -e {broken} ]'\n"
    world.repo.commit({"openflows.toml": QUICK_CONFIG + check})
    world.configure(limits={"review_rounds": 1})
    world.play("weeks")
    assert "`moody` fails" in world.run("weeks").ticket["reason"]
    broken.unlink()

    world.openflows("retry", "T-1", "--fresh")

    assert world.run().states == ["merged"]
    assert (world.steps().count("verify"), "revise" in world.steps()) == (2, False)
