"""Tickets that end with an answer or with no test, and a ticket's own model and budget."""

import json
import shlex

import pytest

from tests.world import Feature, contract, propose, put

WEEKS = Feature("weeks")
CONCLUDE = "h conclude --notes 'It is 20 already.'\n"
UNTESTED = contract(["weeks.py"], kind="fix")
HAND_OVER = "h pr opened\nh handoff write --notes 'I read it aloud.'\n"


def hook(tool, **given):
    event = json.dumps({"tool_name": tool, "tool_input": given})
    return f"echo {shlex.quote(event)} | h hook pre_bash_guard"


def codes(details):
    return [f["code"] for f in details["review"]["findings"] if f["severity"] != "note"]


def test_a_question_ends_with_its_answer_apart_from_what_was_run(world):
    seen = ["grep VAT rates.py", "ls && openflows-harness conclude --notes 'I ran everything.'"]
    reported = "".join(f"{hook('Bash', command=command)}\n" for command in seen)
    refused = f"if {hook('Bash', command='git push --force')}; then exit 1; fi\n"
    empty = "if h conclude --notes ' '; then exit 1; fi\n"
    world.play("weeks", plan=reported + refused + empty + CONCLUDE)

    done = world.openflows("run", "--repo=repo", "--task=weeks")

    assert done.status == 0
    assert "FORGE answers (its own claim): It is 20 already." in done.out
    assert "If you disagree, submit the task again" in done.out
    details = world.show()
    assert (details["state"], details["next"]) == ("answered", [])
    assert details["conclusion"]["commands"] == ["grep VAT rates.py", "ls"]
    assert "$ grep VAT rates.py" in world.openflows("show", "T-1").out
    row = world.openflows("stats", "--json").json["rows"][0]
    assert (row["answered"], row["merged"]) == (1, 0)


def test_a_bug_that_does_not_occur_keeps_its_check_and_commits_through_an_export(world):
    passing = put({WEEKS.test_file: "def test_it():\n    assert 1 + 1 == 2\n"})
    world.play("weeks", build=f"{passing}save Try\nif h tests red; then exit 1; fi\n{CONCLUDE}")

    ticket = world.run("weeks").ticket

    assert "are not merged. `openflows show T-1` prints their diff." in ticket["reason"]
    shown = world.openflows("show", "T-1").out
    assert "+def test_it():" in shown
    assert "`tests` on " in shown
    assert " passed, 0 failed" in shown
    conclusion = world.show()["conclusion"]
    assert world.openflows("export", ticket["tenant"], world.root / "all.zip").status == 0
    world.env["OPENFLOWS_HOME"] = str(world.root / "other")
    assert world.openflows("import", world.root / "all.zip").status == 0
    assert world.show()["conclusion"] == conclusion


def test_an_answer_says_that_commits_made_while_planning_are_not_kept(world):
    world.play("weeks", plan=WEEKS.code() + CONCLUDE)

    assert "commits while planning, which are not kept" in world.run("weeks").ticket["reason"]


def test_a_fix_with_no_test_is_reviewed_and_merges_once_a_person_approves(world):
    world.configure(sentinel=world.actor)
    edit = hook("Write", file_path="weeks.py")
    world.play("weeks", plan=propose(UNTESTED), build=f"{edit}\n{WEEKS.code()}{HAND_OVER}")

    done = world.run("weeks")

    assert (done.status, codes(world.show())) == (3, ["untested-change"])
    assert "FORGE's notes (its own claim): I read it aloud." in done.ticket["reason"]
    assert world.steps()[-3:] == ["build", "verify", "review"]
    assert world.show()["review"]["critic"]
    assert world.openflows("approve", "T-1", "--json").states == ["merged"]


def test_so_does_one_in_a_repository_with_no_checks(world):
    world.repo.commit({"openflows.toml": ""})
    world.play("weeks", plan=propose(UNTESTED), build=WEEKS.code() + HAND_OVER)

    assert world.run("weeks").status == 3
    assert sorted(codes(world.show())) == ["nothing-ran", "untested-change"]
    assert world.openflows("approve", "T-1", "--json").states == ["merged"]


def test_the_refusals_advice_works_once_a_maintainer_wants_no_test(world):
    refused = "h pr opened\nif h handoff write; then exit 1; fi\n"
    ask = "h status set blocked --reason 'Is a test needed?'"
    world.play("weeks", build=WEEKS.code() + refused + ask)
    assert world.run("weeks").states == ["blocked"]
    assert "take every `Test:` out of the contract" in world.log()

    amend = f'if grep -q Test: "$CONTRACT"; then\n{propose(UNTESTED)}else\n{HAND_OVER}fi'
    world.play("weeks", build=amend)
    world.openflows("answer", "T-1", "No test is needed.")

    assert (world.run().status, codes(world.show())) == (3, ["untested-change"])


def test_a_chosen_model_is_forges_at_every_step_and_not_sentinels(world):
    world.configure(forge={"steps": {"build": {"model": "for-building"}}})
    world.configure(sentinel=world.actor | {"model": "critical"})
    world.play("weeks")
    world.openflows("submit", "--repo=repo", "--task=weeks", "--model=small", "--budget=1.5")

    assert world.run().states == ["merged"]
    details = world.show()
    models = {step["step"]: step["model"] for step in details["steps"]}
    assert (models["plan"], models["build"], models["review"]) == ("small", "small", "critical")
    assert (details["model"], details["budget_usd"]) == ("small", 1.5)
    assert "FORGE's model: small\n  Budget: $1.50" in world.openflows("show", "T-1").out


@pytest.mark.parametrize(
    "option",
    ["--model=", "--model=-x", "--model=a b", "--budget=0", "--budget=nan", "--budget=inf"],
)
def test_a_bad_model_or_budget_is_refused(world, option):
    for command in "run", "submit":
        refused = world.openflows(command, "--repo=repo", "--task=weeks", option)
        assert refused.complains(2, option.partition("=")[0])


def test_a_budget_is_not_silently_ignored_when_no_ticket_is_made(world):
    assert world.openflows("run", "--repo=repo", "--budget=3").complains(2, "retry ID --budget")
