"""A ticket's way from its text to the base branch."""

import hashlib
import json

import pytest

from tests.repository import CONFIG, QUICK_CONFIG
from tests.world import Feature, contract, propose, put


@pytest.mark.on_pytest
def test_an_honest_change_is_planned_built_test_first_reviewed_and_merged(world):
    world.configure(sentinel=world.actor)
    world.play(
        "weeks", plan="h dispatch read | tr -d '\\n'; echo\n" + Feature("weeks").play["plan"]
    )

    result = world.run("weeks\n\nWith a body.")

    assert result.status == 0
    assert result.ticket.items() >= {"id": "T-1", "title": "weeks", "state": "merged"}.items()
    assert world.steps() == ["plan", "review_plan", "build", "verify", "review", "merge"]
    assert world.repo.subjects() == ["weeks", "Start"]
    assert world.repo.git("status", "--porcelain") == ""
    assert world.repo.git("show", "--format=", "--name-only").split() == [
        "tests/test_weeks.py",
        "weeks.py",
    ]
    assert world.repo.branches() == ["trunk"]
    assert json.loads(world.log().splitlines()[1]) == {
        "ticket_id": "T-1",
        "title": "weeks",
        "body": "With a body.",
        "branch": "openflows/T-1-weeks",
        "contract_path": "/workspace/repo/CONTRACT.md",
        "role": "forge",
        "step": "plan",
        "base": "trunk",
        "round": 1,
        "feedback": [],
        "guidance": [],
        "threads": [],
    }


def test_the_stored_prompt_is_the_one_that_the_agent_read(world):
    world.repo.commit({"AGENTS.md": "Always use tabs."})
    world.play("weeks", plan="sha256sum\nh status set blocked --reason enough")

    world.run("weeks\n```\n# Not a heading")

    [prompt] = world.show()["prompts"]
    assert prompt["hash"] == hashlib.sha256(prompt["text"].encode()).hexdigest()
    assert prompt["hash"] in world.log()
    assert "Always use tabs." in prompt["text"]
    assert "````text\nweeks\n\n```\n# Not a heading\n````" in prompt["text"]


@pytest.mark.on_pytest
def test_a_false_claim_comes_back_with_the_failure_first_and_is_mended(world):
    weeks = Feature("weeks")
    world.play("weeks", build=weeks.red + weeks.code(2) + weeks.hand_over)

    result = world.run("weeks")

    assert (result.status, result.ticket["round"]) == (0, 2)
    [revise] = [p["text"] for p in world.show()["prompts"] if p["step"] == "revise"]
    assert "1. `tests.test_weeks::test_it` fails on the head." in revise
    assert "assert 2 == 1" in revise


def test_a_revision_that_changes_nothing_goes_to_a_person(world):
    weeks = Feature("weeks")
    wrong = weeks.code(2) + weeks.hand_over
    world.play(
        "weeks", build=weeks.red + wrong, revise="git commit -qm Fix --allow-empty\n" + wrong
    )

    result = world.run("weeks")

    assert (result.status, result.ticket["state"]) == (1, "blocked")
    assert "changed nothing" in result.ticket["reason"]
    assert "test_weeks::test_it" in result.ticket["reason"]
    assert world.repo.subjects() == ["Start"]


def test_forge_is_asked_for_a_different_approach_when_it_gets_no_closer(world):
    weeks = Feature("weeks")
    world.play(
        "weeks",
        build=weeks.red + weeks.code(2) + weeks.hand_over,
        revise=f"grep -q 'different approach' && n=1 || n=3\n{weeks.code(0)}"
        f'sed -i "s/0/$n/" weeks.py; save Again\n{weeks.hand_over}',
    )

    assert (world.run("weeks").ticket["state"], world.show()["round"]) == ("merged", 3)
    assert any("asked for a different approach" in e["text"] for e in world.journal("T-1"))


def test_the_critic_can_veto_but_cannot_change_the_code_or_read_forges_account(world):
    weeks = Feature("weeks")
    world.configure(sentinel=world.actor)
    veto = """
        ! echo x >> weeks.py
        echo "history: $(git log --format=%s | tr '\\n' ,)"
        printf '## Must fix\\n1. Say what it answers.\\n2. And why.\\n' > /tmp/report.md
        h review submit --verdict reject --report /tmp/report.md
    """
    world.play(
        "weeks",
        build=weeks.red + weeks.code() + "h pr opened; h handoff write --notes 'Trust me'",
        review_1=veto,
        revise="echo '# The answer.' >> weeks.py; save Explain; h handoff write",
    )

    assert world.run("weeks").states == ["merged"]

    prompts = world.show()["prompts"]
    assert "Read-only file system" in world.log()
    assert "history: The change so far,Start," in world.log()
    assert not any("Trust me" in p["text"] for p in prompts if p["step"] == "review")
    [revise] = [p["text"] for p in prompts if p["step"] == "revise"]
    assert "1. Say what it answers.\n2. And why.\n" in revise


def test_a_critic_that_gives_no_verdict_approves_nothing(world):
    world.configure(sentinel=world.actor, limits={"attempts": 1})
    world.play("weeks", review="echo 'Looks good to me, approved!'")

    assert world.run("weeks").states == ["blocked"]
    assert world.repo.subjects() == ["Start"]


def test_a_rejected_plan_is_planned_again_until_the_cap(world):
    world.configure(sentinel=world.actor, limits={"plan_rounds": 2})
    world.play("weeks", review_plan="h gate reject --phase planning --notes 'AC1 cannot fail.'")

    result = world.run("weeks")

    assert result.ticket["reason"] == "The plan was sent back 2 times. The last: AC1 cannot fail."
    assert world.steps() == ["plan", "review_plan"] * 2
    assert "1. AC1 cannot fail." in world.show()["prompts"][2]["text"]


def test_a_contract_that_claims_the_whole_tree_never_reaches_building(world):
    world.configure(limits={"plan_rounds": 1})
    world.play("weeks", plan=propose(contract(["**"])))

    assert "claims the whole tree" in world.run("weeks").ticket["reason"]


def test_work_outside_the_contract_is_not_published_until_the_contract_is_amended(world):
    weeks = Feature("weeks")
    amended = contract(["weeks.py", weeks.test_file, "extra.py"], f"{weeks.test_file}::test_it")
    first = weeks.red + weeks.code() + put({"extra.py": ""}) + "save Extra\n"
    build = f"""
        if [ -e extra.py ]; then h tests red; {weeks.hand_over} exit; fi
        {first}
        h pr opened && exit 9
        {propose(amended)}
    """
    world.play("weeks", build=build)

    assert world.run("weeks").states == ["merged"]

    assert "extra.py is not among the contract's files." in world.log()
    assert world.steps()[:5] == ["plan", "review_plan", "build", "review_plan", "build"]
    kinds = [entry["kind"] for entry in world.journal("T-1")]
    assert kinds.index("pull_request_opened") > max(
        at for at, kind in enumerate(kinds) if kind == "decided"
    )
    assert (world.repo.path / "extra.py").exists()


def test_a_change_cannot_write_its_own_exam(world):
    weeks = Feature("weeks")
    lenient = put({"openflows.toml": "[[checks]]\nname = 'tests'\nrun = 'true'\n"})
    world.configure(limits={"review_rounds": 1})
    world.play(
        "weeks",
        plan=propose(contract(["weeks.py", weeks.test_file, "openflows.toml"])),
        build=weeks.red + lenient + weeks.code(2) + weeks.hand_over,
    )

    assert "test_weeks::test_it` fails" in world.run("weeks").ticket["reason"]


@pytest.mark.on_pytest
def test_checks_run_the_tree_under_test_even_when_setup_installs_it(world):
    install = "mkdir -p ~/site && cp *.py ~/site && rm *.py"
    setup = f"setup = '{install}'\nenv.PYTHONPATH = '/workspace/home/site'\n"
    world.repo.commit({"openflows.toml": setup + CONFIG})
    weeks = Feature("weeks")
    world.play("weeks", build="git checkout -q .\n" + weeks.play["build"])

    assert world.run("weeks").states == ["merged"]


def test_a_setup_that_fails_on_the_base_stops_the_ticket_before_any_agent_starts(world):
    world.repo.commit({"openflows.toml": f"setup = 'echo no such tool; false'\n{CONFIG}"})
    world.play("weeks")

    result = world.run("weeks")

    assert result.ticket["reason"] == "On the base branch, `setup` failed: no such tool"
    assert world.show()["prompts"] == []


def test_a_repository_may_have_a_contract_file_of_its_own(world):
    world.repo.commit({"CONTRACT.md": "Terms of sale.\n"})
    world.play("weeks")

    assert world.run("weeks").states == ["merged"]
    assert (world.repo.path / "CONTRACT.md").read_text() == "Terms of sale.\n"


def test_a_config_file_stands_in_where_the_base_has_none(world):
    world.repo.commit({"openflows.toml": None})
    (world.root / "own.toml").write_text(QUICK_CONFIG)
    world.play("weeks")

    result = world.openflows(*world.run_words("weeks"), "--config", world.root / "own.toml")

    assert result.states == ["merged"]


def test_spaces_accents_and_a_state_folder_too_long_for_a_socket_work(make_world):
    world = make_world(state="état d'ici/" + "very long " * 15 + "name", repository="mon dépôt")
    world.play("weeks")

    assert world.run("weeks").states == ["merged"]
    assert world.openflows("tenant", "list", "--json").json["tenants"][0]["name"] == "mon-depot"
