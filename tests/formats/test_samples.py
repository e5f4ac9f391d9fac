"""What an earlier release stored opens whole, and its tickets can be finished."""

import json
import re

import pytest

from harness.base.settings import Settings
from harness.store import keys
from harness.store.archive import ARCHIVE_VERSION
from harness.store.shared import open_store
from tests.discovery import shed_in, stages
from tests.formats import team
from tests.formats.changes import cast, what_commands_say
from tests.formats.stores import FOLDER, differences, load, unbundled, with_the_systems_programs
from tests.world import Feature

SAMPLES = sorted(FOLDER.glob("[0-9]*"))


def test_the_present_formats_have_a_sample():
    for folders in SAMPLES, [sample.parent for sample in team.SAMPLES]:
        assert {str(keys.FORMAT_VERSION), str(ARCHIVE_VERSION)} <= {
            folder.name for folder in folders
        }


@pytest.mark.parametrize("way", ["redis", "export"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_stored_sample_opens_whole_and_its_work_goes_on(world, sample, way):
    cast(world)
    world.repo = unbundled(sample / "repository.bundle", world.root / "moved")
    if way == "export":
        assert (
            "tenant add NEW_PATH --name acme" in world.openflows("import", sample / "acme.zip").err
        )
    else:
        with open_store(Settings(world.env)) as store:
            load(store.connection.client, (sample / "redis.jsonl").read_text())

    said, then = what_commands_say(world), json.loads((sample / "said.json").read_text())
    if way == "export":
        last, running = said["T-5"]["journal"].pop(), then["T-5"]["show"]
        assert last["text"] == "interrupted: it was imported"
        running.update(version=running["version"] + 1, updated=last["at"])
    for ticket in then.values():  # each was a first attempt, which that release did not say
        ticket["logs"] = re.sub(r"\(attempt \d+\)", "(attempt 1)", ticket["logs"])
    assert differences(said, then) == []
    with open_store(Settings(world.env)) as store:
        assert store.host_sync("acme").get("T-1").reviews == {"subject": 8}
        assert store.idempotency_keys("acme").get("label:1:1") == "T-1"
        assert store.tickets.count_ended("acme", "merged", [0]) == [1]
        if way == "redis":  # these are the store's own, and no export has them
            assert [grant.name for grant in store.tokens.all()] == ["alice"]
            assert store.counters.all()["tokens", "forge", "output"] == 100
            assert list(store.base_status.failing("acme")) == ["lint"]

    assert world.openflows("tenant", "add", "moved", "--name=acme").status == 0
    blocked = Feature("blocked")
    world.play("blocked", build=blocked.code() + blocked.hand_over)
    world.openflows("answer", "T-3", "That one.")
    assert world.run().states == ["merged"] * 3
    assert sorted(world.repo.subjects()) == ["Start", "approved", "blocked", "merged", "queued"]


@pytest.mark.parametrize("way", ["redis", "export"])
@pytest.mark.parametrize("sample", team.SAMPLES, ids=lambda sample: sample.parent.name)
def test_goals_discoveries_and_what_was_learnt_open_whole_and_go_on(world, sample, way):
    moved = team.restore(world, sample, way)

    def listed(*words):
        [items] = world.openflows(*words, "--json").json.values()
        return items

    said, then = team.what_commands_say(world), team.said_then(sample)
    assert differences(said, then) == []
    assert [script["name"] for script in listed("library", "shelf", "--tenant=repo")] == ["day"]
    assert [each["zone"] for each in listed("schedule", "list")] == ["Europe/Berlin"]
    assert [run["score"] for run in listed("bench", "history")] == [1, 1, 1, 0, 0, 0]

    # Its templates are those of its own release, and must still render.
    world.repo = moved["repo"]
    world.configure(forge={"skills": ["names"]})
    world.play("years")
    built = world.run("years").ticket
    prompt = world.show(built["id"])["prompts"][-1]["text"]
    assert built["state"] == "merged"
    assert all(words in prompt for words in (team.RULE, team.LESSON, "How we name things."))
    assert world.openflows("library", "update").status == 0

    with shed_in(world) as shed:
        with_the_systems_programs(world, "forge", "sentinel", script="agent.py")
        shed.place = moved["shed"].path
        waiting = shed.discover()
        assert stages(waiting) == {"S0": "released", "S1": "merged"}
        shed.decide("reject", ticket=waiting.json["iterations"][1]["stories"][0]["release"])
        assert shed.decide("approve").json["state"] == "launched"
