"""However a step ends, the next attempt goes on from its work."""

import shutil
import signal

import pytest

from harness.base.settings import Settings
from harness.runner import checkpointer
from harness.store import keys
from harness.store.shared import open_store
from harness.workspaces.snapshot import client
from tests.sandboxes import only
from tests.world import Feature, contract, propose, wait_until

WEEKS = Feature("weeks")
# A commit, an edit and an untracked file, none of which the harness has been told of.
WORK = "put weeks.py 'x = 1'; save Begun; echo '# edited' >> weeks.py; echo draft > notes.txt\n"
LOOK = "echo found: $(git log -1 --format=%s) $(cat weeks.py notes.txt)\n"
FOUND = "found: Begun x = 1# edited draft"
FINISH = "git reset -q --hard trunk; git clean -qf\n" + WEEKS.play["build"]
ASK = "h status set blocked --reason 'Which week?'\n"


def build(world, first, then=LOOK + FINISH):
    """The agent does `first` unless it finds its notes."""
    world.play("weeks", build=f"if [ -e notes.txt ]; then\n{then}\nelse\n{WORK}{first}\nfi")


def stored(world):
    with open_store(Settings(world.env)) as store:
        return store.checkpoints.list_for(store.tickets.get("T-1"))


def last_prompt(world, step="build"):
    return [prompt["text"] for prompt in world.show()["prompts"] if prompt["step"] == step][-1]


def on_another_host(world):
    shutil.rmtree(world.home / "mirrors")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_run_that_is_stopped_saves_its_agents_work_first(world, number):
    world.configure(limits={"lease_seconds": 600})
    world.hold("here")
    build(world, "hold here")
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")

    running.send_signal(number)

    assert world.finish(running).status == 130
    assert [checkpoint.cause for checkpoint in stored(world)] == ["stop"]
    assert world.run().states == ["merged"]
    assert FOUND in world.log()
    assert "stopped from outside" in last_prompt(world)
    assert not {"faulted", "attempt_failed"} & {entry["kind"] for entry in world.journal()}
    assert stored(world) == []


def test_a_killed_run_loses_only_what_was_done_since_the_last_periodic_save(world):
    world.configure(limits={"lease_seconds": 3})
    world.hold("here")
    build(world, "head -c 9000 /dev/urandom > last; hold here")
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")
    wait_until(lambda: any(sum(c.pack_sizes) > 9000 for c in stored(world)), "a checkpoint")

    running.kill()
    world.finish(running)
    on_another_host(world)

    assert world.run().states == ["merged"]
    assert FOUND in world.log()
    assert "without warning" in last_prompt(world)


def test_a_cancelled_tickets_work_is_kept_and_not_pushed(world):
    world.configure(limits={"lease_seconds": 600})
    world.hold("here")
    build(world, "hold here")
    running = world.start(*world.run_words("weeks"))
    world.wait_for_hold("here")

    world.openflows("cancel", "T-1")

    assert world.finish(running).states == ["cancelled"]
    assert [(c.cause, c.has_commits) for c in stored(world)] == [("stop", True)]
    assert world.repo.branches() == ["trunk"]


@pytest.mark.parametrize(
    ("ending", "told"),
    [("exit 1", "without finishing the step"), ("sleep 600", "ran out of time")],
)
def test_the_attempt_after_a_failed_one_goes_on_from_it(world, worker, ending, told):
    world.configure(limits={"attempts": 1})
    worker.stop_at("build")
    build(world, ending)
    world.run("weeks")
    worker.stop_at(None)
    world.configure(limits={"step_minutes": 0.1})
    assert world.run().states == ["blocked"]

    world.configure(limits={"step_minutes": 5})
    world.openflows("retry", "T-1")

    assert world.run().states == ["merged"]
    assert FOUND in world.log()
    assert told in last_prompt(world)


@only("bubblewrap", "docker", "coder")
def test_work_outlasts_a_question_under_any_provider_and_goes_on_under_another(
    world, worker, sandbox
):
    worker.stop_at("build")
    build(world, ASK, then=LOOK + ASK)
    world.run("weeks")
    worker.stop_at(None)

    sandbox.house(world)
    for provider in sandbox.name, sandbox.name, "bubblewrap":
        world.configure(workspace={"provider": provider})
        assert world.run().states == ["blocked"]
        on_another_host(world)
        world.openflows("answer", "T-1", "This one.")

    assert world.log().count(FOUND) == 2


def test_work_outlasts_an_amendment_in_a_revision(world, worker):
    amended = contract(["weeks.py", WEEKS.test_file, "notes.txt"], f"{WEEKS.test_file}::test_it")
    world.play(
        "weeks",
        revise="echo draft > notes.txt; h handoff write --contract - <<'END'\n" + amended + "END\n",
        build_2='cat notes.txt; grep -q notes.txt "$CONTRACT"; save Notes; h tests red\n'
        + WEEKS.hand_over,
    )
    world.run("weeks", merge=False)
    world.openflows("reject", "T-1", "--notes", "Add notes.")

    assert world.run().states == ["merged"]
    assert (world.repo.path / "notes.txt").read_text() == "draft\n"


def test_a_half_written_contract_outlasts_its_attempt_but_not_its_step(world, worker):
    world.play(
        "weeks",
        plan='grep -q Half "$CONTRACT" || { echo Half > "$CONTRACT"; touch scratch; exit 1; }\n'
        + propose(WEEKS.contract),
        build="[ ! -e scratch ]\n" + WEEKS.play["build"],
    )

    assert world.run("weeks").states == ["merged"]
    assert world.steps().count("plan") == 2
    assert "going on from" not in last_prompt(world)


def test_edits_with_no_commit_move_to_a_base_that_was_mended_meanwhile(world, worker):
    script = f"[ -e notes.txt ] || {{ echo draft > notes.txt; {ASK} exit; }}\n"
    world.play("weeks", build=f"{script}echo found: $(cat notes.txt mended); {ASK}")
    world.run("weeks")
    world.repo.commit({"mended": "yes\n"})
    on_another_host(world)

    world.openflows("answer", "T-1", "I mended the base.")
    world.run()

    assert "found: draft yes" in world.log()


def test_edits_outlast_a_base_that_was_reworded_meanwhile(world, worker):
    script = f"[ -e notes.txt ] || {{ echo draft > notes.txt; {ASK} exit; }}\n"
    world.play("weeks", build=f"{script}echo found: $(cat notes.txt; git log --all --format=%s)")
    world.run("weeks")
    world.repo.git("commit", "--quiet", "--amend", "--message=Reworded")

    world.openflows("answer", "T-1", "I reworded the base.")
    world.run()

    assert "found: draft Reworded\n" in world.log()


def test_edits_are_carried_over_to_what_a_person_pushed(world, worker):
    first = f"{WEEKS.red}{WEEKS.code()}h pr opened; echo draft > notes.txt; {ASK}"
    then = f"echo found: $(cat notes.txt theirs); {ASK}"
    script = f"if [ -e theirs ]; then {then} else {first} fi"
    world.play("weeks", build=script, revise=script)
    branch = world.run("weeks").ticket["branch"]
    world.repo.git("switch", "--quiet", branch)
    world.repo.commit({"theirs": "pushed\n"})
    world.repo.git("switch", "--quiet", "trunk")
    on_another_host(world)

    world.openflows("answer", "T-1", "See my commit.")
    world.run(merge=False)

    assert "found: draft pushed" in world.log()


def test_what_is_too_large_is_named_to_the_person_and_the_agent(world, worker, monkeypatch):
    monkeypatch.setattr(checkpointer, "MAX_PART_BYTES", 2 << 20)
    build(world, f"head -c 3000000 /dev/urandom > model.bin; {ASK}")
    world.run("weeks")

    assert "but for model.bin" in " ".join(world.openflows("show", "T-1").out.split())
    assert "leaves out model.bin" in world.log()
    world.openflows("answer", "T-1", "This one.")
    assert world.run().states == ["merged"]
    assert FOUND in world.log()
    assert "model.bin" in last_prompt(world)


def test_a_damaged_checkpoint_strands_no_ticket(world, worker):
    world.play("weeks", build=f"{WORK}{ASK}")
    world.run("weeks")
    with open_store(Settings(world.env)) as store:
        store.connection.client.hset(keys.TenantKeys("repo").checkpoints("T-1"), "build:0", b"PACK")
    world.play("weeks", build=FINISH)

    world.openflows("answer", "T-1", "This one.")

    assert world.run().states == ["merged"]
    assert "could not be restored" in last_prompt(world)


def test_a_checkpoint_moves_with_its_tenant(world):
    build(world, ASK)
    world.run("weeks")
    world.openflows("export", "repo", "saved.zip")
    world.env["OPENFLOWS_HOME"] += "2"
    world.openflows("import", "saved.zip")

    world.openflows("answer", "T-1", "This one.")

    assert world.run().states == ["merged"]
    assert FOUND in world.log()


def test_a_checkpoint_that_the_sandbox_cannot_restore_waits_for_retry_fresh(
    world, worker, monkeypatch
):
    world.configure(limits={"faults": 1})
    world.play("weeks", build=f"{WORK}{ASK}")
    world.run("weeks")
    world.play("weeks", build=FINISH)
    world.openflows("answer", "T-1", "This one.")
    monkeypatch.setitem(client._TIMEOUT_SECONDS, "restore", 0)

    assert "`retry --fresh`" in world.run().ticket["reason"]
    assert stored(world)
    world.openflows("retry", "T-1", "--fresh")
    assert world.run().states == ["merged"]


def test_a_reviewer_goes_on_with_its_own_work_only_while_it_reviews_the_same(world, worker):
    look = "echo saw: $(ls *.txt); touch mine.txt; exit 1"
    world.configure(sentinel=world.actor | {"plan_mode": False}, limits={"attempts": 2})
    world.play(
        "weeks",
        plan="touch forges.txt\n" + WEEKS.play["plan"],
        review_plan=look,
    )
    world.run("weeks")

    world.openflows("reject", "T-1", "--notes", "Plan it again.")
    world.run()

    seen = [
        line.partition("saw:")[2].strip() for line in world.log().splitlines() if "saw:" in line
    ]
    assert seen[:3] == ["", "mine.txt", ""]
