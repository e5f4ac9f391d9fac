"""`openflows review`, and what SENTINEL's depth means for a ticket."""

import shutil

import pytest

from tests.repository import PYTHON_MOUNTS
from tests.world import Feature, contract, propose, put

WEEKS = Feature("weeks")
CHANGE = {WEEKS.test_file: WEEKS.test, "weeks.py": "def answer():\n    return 1\n"}
TWO_CRITERIA = WEEKS.contract.replace(
    "\n\n## Security", "\n- AC2: it is 2 lines long.\n\n## Security"
)
APPROVE = "echo Fine. | h review submit --verdict approve --report -\n"


@pytest.fixture
def review(world):
    world.repo.git("switch", "--create", "feature")
    world.repo.commit(CHANGE)
    return lambda *words: world.openflows("review", "--repo", world.repo.path, *words)


@pytest.mark.on_pytest
def test_with_no_model_it_needs_no_redis_agent_key_or_registry(world, review):
    (world.root / "bin").mkdir()
    for name in ("git", "bwrap"):
        (world.root / "bin" / name).symlink_to(shutil.which(name))
    world.env["PATH"] = str(world.root / "bin")
    del world.env["OPENFLOWS_REGISTRY"]
    words = ["--no-model", *(f"--mount={path}" for path in PYTHON_MOUNTS)]
    world.repo.git("switch", "trunk")
    world.repo.commit({"rates.py": "VAT = 'broken since the branch began'\n"})
    words += ["--base", "trunk", "--head", "feature"]

    approved = review(*words, "--json")
    assert (approved.status, approved.json["verdict"], approved.json["findings"]) == (
        0,
        "approve",
        [],
    )
    assert review(*words).out.startswith("Approved. 1 test went from red to green")
    assert review(*words, "--format", "markdown").out.startswith("**Approved.**")
    assert review(*words, "--format", "sarif").json["version"] == "2.1.0"
    assert review(*words, "--json").json["effort"].items() >= {"runs": 4, "mutants": 1}.items()
    assert (
        review(*words, "--full", "--json").json["effort"].items()
        >= {"runs": 4, "mutants": 2}.items()
    )
    assert review(*words[1:]).complains(4, "ANTHROPIC_API_KEY", "--no-model")


@pytest.mark.on_pytest
def test_each_verdict_has_its_exit_status_and_each_finding_its_place(world, review):
    world.repo.commit({"weeks.py": "def answer():\n    return 2\n"})
    rejected = review("--json")
    assert rejected.status == 1
    place = {"code": "test-fails", "path": WEEKS.test_file, "line": 1}
    assert rejected.json["findings"][0].items() >= place.items()

    world.repo.commit({WEEKS.test_file: None})
    assert review().status == 3
    empty = review("--base", "HEAD")
    assert empty.out.startswith("Rejected.\n\nTo mend\n  The commits change nothing")
    assert "--uncommitted" in empty.err


def test_revisions_that_cannot_be_compared_get_one_message(world, review):
    assert review("--head", "nowhere").complains(2, "no commit `nowhere`")
    assert review("--head=--all").complains(2, "no commit `--all`")
    assert review("--head", "HEAD:rates.py").complains(2, "no commit")
    assert review("--contract", "none.md").complains(2, "Cannot read none.md")
    assert review("--mount", "/opt/nowhere").complains(2, "--mount /opt/nowhere")
    world.repo.git("switch", "--orphan", "island")
    world.repo.commit({"a": "a"})
    assert review().complains(2, "trunk and HEAD have no history in common")


def test_the_critic_observes_a_criterion_vetoes_or_approves_nothing(world, review):
    (world.root / "CONTRACT.md").write_text(TWO_CRITERIA)
    world.configure(sentinel=world.actor, limits={"attempts": 1})

    def with_critic(script, *words):
        world.play("Review this change", review=script)
        result = review("--json", *words).json
        return result["verdict"], [f["code"] for f in result["findings"] if f["severity"] != "note"]

    observe = "h review observe AC2 --run 'test $(wc -l < weeks.py) = {}'\n"
    held = ["--contract", "CONTRACT.md"]
    assert with_critic(APPROVE, *held) == ("needs_human", ["criterion-unobserved"])
    assert with_critic(observe.format(2) + APPROVE, *held) == ("approve", [])
    assert with_critic(observe.format(3) + APPROVE, *held)[1][0] == "no-critic-verdict"
    assert with_critic(APPROVE.replace("approve", "reject")) == ("reject", ["critic-veto"])
    assert world.states() == []

    world.repo.commit({"weeks.py": "def answer():\n    return 2\n"})
    assert with_critic(APPROVE) == ("reject", ["test-fails"])


def observing(command):
    return {
        "plan": propose(TWO_CRITERIA),
        "review_1": f"h review observe AC2 --run '{command}' --file weeks.py\n"
        + APPROVE.replace("approve", "reject"),
        "revise": f"echo '# Why.' >> {WEEKS.test_file}; save Explain; h handoff write",
    }


def test_an_observation_carries_over_while_its_files_do_not_change_and_it_holds(world):
    world.configure(sentinel=world.actor)
    world.play("weeks", **observing("test $(wc -l < weeks.py) = 2"))

    assert world.run("weeks").states == ["merged"]

    shown = world.openflows("show", "T-1").out
    assert "met (carried over)" in shown
    assert "Carried over: 1 of 2 criteria." in shown


def test_an_observation_that_depends_on_more_than_its_files_is_not_taken_on_trust(world):
    world.configure(sentinel=world.actor)
    world.play("weeks", **observing(f"! grep Why {WEEKS.test_file}"))

    assert "Nobody observed AC2" in world.run("weeks").ticket["reason"]


LOOSENED = WEEKS.test.replace("== 1", ">= 1")
LOOSEN = put({"tests/test_moved.py": LOOSENED}) + "save Loosen\n"
PLAN = contract(["weeks.py", WEEKS.test_file, "tests/test_moved.py"], "test_it")


def amending(declared, before="", after=""):
    """FORGE moves its frozen test, and then amends the contract."""
    amended = PLAN.replace("it is 1", "it is at least 1")
    amended = amended.replace("changes\nNone.", f"changes\n{declared}")
    build = f"""
        if [ -e weeks.py ]; then {after} h tests red; {WEEKS.hand_over} exit; fi
        {WEEKS.red}
        {WEEKS.code(2)}
        git mv {WEEKS.test_file} tests/test_moved.py; sed -i 's/==/  ==  /' tests/test_moved.py
        save Move; h pr opened
        {before}
        {propose(amended)}
    """
    return {"plan": propose(PLAN), "build": build}


@pytest.mark.on_pytest
def test_a_frozen_test_changes_through_an_amendment_that_both_reviews_see(world):
    world.configure(sentinel=world.actor)
    before = f"{LOOSEN}h tests red\nh handoff write && exit 9"
    world.play("weeks", **amending("- `test_it`: more is fine too.", before=before))

    assert world.run("weeks").states == ["merged"]

    assert "`tests/test_weeks.py::test_it` was frozen once seen to fail" in world.log()
    prompts = [p for p in world.show()["prompts"] if p["step"] in ("review_plan", "review")]
    lines = ("-    assert weeks.answer() == 1", "+    assert weeks.answer() >= 1")
    assert [all(line in p["text"] for line in lines) for p in prompts] == [False, True, True]
    assert lines[1] in world.openflows("show", "T-1").out


@pytest.mark.parametrize(
    ("play", "why"),
    [
        (amending("None.", before=LOOSEN), "no amendment declares that"),
        (
            amending("- `test_it`", LOOSEN, LOOSEN.replace(">= 1", ">= 0")),
            "the plan gate did not see",
        ),
    ],
    ids=["undeclared", "after the amendment"],
)
def test_any_other_edit_of_a_frozen_test_needs_a_person(world, play, why):
    world.play("weeks", **play)

    ticket = world.run("weeks").ticket

    assert (ticket["state"], why in ticket["reason"]) == ("blocked", True), ticket["reason"]


@pytest.mark.on_pytest
def test_a_checks_time_is_not_the_agents_and_its_red_proof_takes_one_run(world):
    slow = "import time\n\n\ndef test_slow():\n    import rates\n    time.sleep(rates.VAT / 4)\n"
    world.repo.commit({"tests/test_slow.py": slow})
    world.configure(limits={"step_minutes": 0.15, "attempts": 1})
    world.play("weeks")

    assert world.run("weeks").states == ["merged"]
    assert [
        line.partition(" on ")[2] for line in world.log().splitlines() if "Running" in line
    ] == [
        "the new tests and the old code",
        "the base",
        "the head, with a canary",
        "the new tests alone",
        "the new tests and the old code",
        "a mutant of weeks.py",
        "the code with no mutant",
    ]
