"""A person talks to a ticket, approves its plan, pauses it, and takes it over."""

import json

import pytest

from tests.world import Feature, put

WEEKS = Feature("weeks")
ANSWER = "def answer():\n    return 1\n"
DOCUMENT = put({"weeks.py": 'def answer():\n    """One."""\n    return 1\n'}) + "save Explain\n"
GIVE_UP = "h status set blocked --reason 'I cannot.'"


def in_repo(world, *words):
    return world.openflows(*words, "--json", cwd=world.repo.path)


def prompts(world, ticket="T-1"):
    return {prompt["step"]: prompt["text"] for prompt in world.show(ticket)["prompts"]}


# say


def test_guidance_reaches_a_running_agent_once_and_leaves_its_json_valid(world):
    hold = world.hold("build.hold")
    twice = "for n in 1 2; do echo out$n $(h status get 2> ~/err) err$n $(< ~/err); done"
    world.play("weeks", build=f"hold build.hold\n{twice}\n{WEEKS.play['build']}")
    run = world.start(*world.run_words("weeks"))
    world.wait_for_hold("build.hold")

    assert world.openflows("say", "T-1", "Use ISO weeks.", "--json").states == ["building"]
    hold.unlink()

    assert world.finish(run).ticket["round"] == 1
    first, second = (line for line in world.log().splitlines() if " err" in line)
    out, _, err = first.partition("out1 ")[2].partition(" err1 ")
    assert json.loads(out) == {"ticket_id": "T-1", "phase": "building"}
    assert err.endswith("says: Use ISO weeks.")
    assert second.endswith("err2")


def test_guidance_that_forge_finished_without_is_its_next_round(world):
    hold = world.hold("build.hold")
    build = WEEKS.play["build"] + "hold build.hold"
    world.play("weeks", build=build, revise=DOCUMENT + WEEKS.hand_over)
    run = world.start(*world.run_words("weeks"))
    world.wait_for_hold("build.hold")

    world.openflows("say", "T-1", "Add a docstring.")
    hold.unlink()

    ticket = world.finish(run).ticket
    assert (ticket["state"], ticket["round"]) == ("merged", 2)
    assert "says: Add a docstring." in prompts(world)["revise"].partition("## The ticket")[0]


def test_guidance_is_taken_before_the_work_and_after_it_but_not_at_the_end(world, worker):
    world.play("weeks", revise=DOCUMENT + WEEKS.hand_over)
    world.openflows("submit", f"--repo={world.repo.path}", "--task=weeks")
    assert world.openflows("say", "T-1", "Keep it small.", "--json").states == ["queued"]
    assert world.run(merge=False).states == ["approved"]
    assert "says: Keep it small." in prompts(world)["plan"]

    assert world.openflows("say", "T-1", "Add a docstring.", "--json").states == ["revising"]
    assert world.run().states == ["merged"]

    assert world.openflows("say", "T-1", "More.").complains(2, "already merged")
    assert world.openflows("say", "T-1", " ").complains(2, "is empty")


# ask


def test_a_question_is_answered_from_the_change_and_alters_nothing(world, worker):
    world.play("weeks")
    world.run("weeks", merge=False)
    before, branches = world.show(), world.repo.git("for-each-ref")
    meddle = 'echo x > weeks.py; save Meddle; h handoff write || echo "refused $?"'
    answer = f'said=$(tail -n 1 weeks.py); {meddle}; h conclude --notes "It does: $said"'
    world.play("About T-1: What does it return?", answer_question=answer)

    asked = world.openflows("ask", "T-1", "What does it return?", "--json")

    assert (asked.status, asked.states) == (0, ["answered"])
    assert asked.ticket["reason"].endswith("It does:     return 1")
    assert "refused 1" in world.log("T-2")
    assert (world.show(), world.repo.git("for-each-ref")) == (before, branches)
    assert world.openflows("approve", "T-1", "--json").states == ["merged"]
    again = world.openflows("ask", "T-1", "What does it return?")
    assert "It does:     return 1" in again.out
    assert "If you disagree" not in again.out


# plan.approval


def test_with_human_approval_nothing_is_built_before_a_person_agrees(world, worker):
    world.configure(plan={"approval": "human"})
    world.play("weeks")
    first = world.run("weeks")
    assert (first.status, first.ticket["next"][0]) == (3, "openflows approve T-1")
    assert world.openflows("retry", "T-1").complains(2, "waits for a decision")

    world.openflows("reject", "T-1", "--notes=Name it better.")
    assert world.run().status == 3
    assert world.steps() == ["plan", "review_plan"] * 2
    assert "Name it better." in prompts(world)["plan"]

    world.openflows("approve", "T-1")
    assert world.run().states == ["merged"]


# pause and resume


def test_a_pause_saves_a_running_step_and_holds_only_that_ticket(world):
    hold = world.hold("build.hold")
    first = "[ -e draft ] || { echo mine > draft; hold build.hold; }"
    world.play("weeks", build=f"{first}\necho found $(< draft); rm draft\n{WEEKS.play['build']}")
    world.play("years")
    run = world.start(*world.run_words("weeks", "years"))
    world.wait_for_hold("build.hold")

    paused = world.openflows("pause", "T-1")

    assert "Next: openflows resume T-1" in paused.out
    ended = world.finish(run)
    assert (ended.status, ended.states) == (3, ["blocked", "merged"])
    assert world.openflows("retry", "T-1").complains(2, "openflows resume T-1")
    assert world.openflows("resume", "T-1").status == 0
    assert world.run().states == ["merged"]
    assert hold.exists()
    assert "found mine" in world.log()
    assert "attempt_failed" not in [entry["kind"] for entry in world.journal("T-1")]


def test_a_paused_ticket_keeps_an_approval_and_merges_only_once_resumed(world, worker):
    world.play("weeks")
    world.run("weeks", merge=False)
    assert world.openflows("resume", "T-1").complains(2, "is not paused")
    world.openflows("pause", "T-1")

    assert world.openflows("approve", "T-1", "--json").states == ["blocked"]
    assert world.run().status == 3
    assert world.repo.subjects() == ["Start"]

    assert world.openflows("resume", "T-1").status == 0
    assert world.states() == ["merged"]


# checkout and handback


@pytest.fixture
def half_done(world, worker):
    """FORGE has committed its test, written half of the code, and given up."""

    def leave(files, **plays):
        world.play("weeks", build=WEEKS.red + put(files) + GIVE_UP, **plays)
        assert world.run("weeks").states == ["blocked"]
        return in_repo(world, "checkout", "T-1")

    return leave


def test_half_done_work_is_checked_out_whole_finished_and_merged(world, half_done):
    taken = half_done({"weeks.py": "def answer():\n"})

    repo = world.repo
    assert taken.ticket["next"][0] == "openflows handback T-1"
    assert repo.git("branch", "--show-current") == taken.ticket["branch"]
    assert repo.subjects("HEAD") == ["Unfinished work of T-1", "Add the test", "Start"]
    assert (repo.path / "weeks.py").read_text() == "def answer():\n"

    repo.write({"weeks.py": ANSWER})
    assert in_repo(world, "handback", "T-1").complains(2, "Commit or stash", "weeks.py")
    repo.commit({"notes.md": "Outside the contract, and theirs to add."}, "Finish it")
    assert in_repo(world, "handback", "T-1").states == ["review_ready"]

    assert repo.git("branch", "--show-current") == "trunk"
    assert world.run().states == ["merged"]
    assert (repo.path / "weeks.py").read_text() == ANSWER
    assert world.steps().count("build") == 1


def test_with_notes_forge_goes_on_from_their_commits_and_not_from_its_own_edits(world, half_done):
    revise = "test ! -e wrong.py\n" + WEEKS.code() + WEEKS.hand_over
    half_done({"wrong.py": "x = 1\n"}, revise=revise)
    world.repo.commit({"wrong.py": None}, "Not that way")

    assert in_repo(world, "handback", "T-1", "--notes=Go on.").states == ["revising"]

    assert world.run().states == ["merged"]
    assert "says: Go on." in prompts(world)["revise"]


@pytest.mark.parametrize(
    ("left", "objection"),
    [
        ({"stray.py": "x = 1\n"}, "stray.py is not among the contract's files"),
        ({WEEKS.test_file: "def test_it():\n    pass\n"}, "test_it"),
    ],
    ids=["outside the contract", "a frozen test"],
)
def test_what_forge_slipped_into_its_edits_does_not_become_the_persons(
    world, worker, half_done, left, objection
):
    half_done(left)
    world.repo.commit({"weeks.py": ANSWER}, "Finish it")
    in_repo(world, "handback", "T-1")

    worker.stop_at("revise")
    world.run()

    assert objection in " ".join(world.show()["feedback"])
    assert world.repo.subjects() == ["Start"]


def test_a_second_checkout_keeps_their_commits_and_resume_drops_an_untouched_one(world, half_done):
    first = half_done({"weeks.py": ANSWER}).ticket["branch"]
    mine = world.repo.commit({"notes.md": "Mine."}, "Mine")
    world.repo.git("switch", "trunk")

    assert in_repo(world, "checkout", "T-1").status == 0
    assert world.repo.git("rev-parse", "HEAD") == mine

    world.repo.git("reset", "--hard", "HEAD~")
    world.repo.git("switch", "trunk")
    world.play("weeks", build="save Answer\n" + WEEKS.hand_over)
    world.openflows("resume", "T-1")
    world.openflows("retry", "T-1")
    assert world.run().states == ["merged"]
    assert first not in world.repo.branches()


def test_a_checkout_is_refused_before_anything_is_held(world, worker, tmp_path):
    world.play("weeks")
    world.run("weeks", merge=False)
    other = type(world.repo)(tmp_path / "other", {"a": "b"})

    assert world.openflows("checkout", "T-1", cwd=other.path).complains(2, "shares no commit")
    world.repo.write({"openflows.toml": "# edited"})
    assert in_repo(world, "checkout", "T-1").complains(2, "Commit or stash")
    assert world.show()["next"][0] == "openflows approve T-1"
