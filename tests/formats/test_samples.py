"""What an earlier release stored opens whole, and its tickets can be finished."""

import json

import pytest

from harness.records.archive import VERSION
from harness.settings import Settings
from harness.store import keys
from harness.store.connection import open_store
from tests.formats.samples import FOLDER, cast, load, what_commands_say
from tests.repository import Repository
from tests.world import Feature

SAMPLES = sorted(FOLDER.glob("[0-9]*"))


def holds_all_of(now, then):
    """A later release may say more, and nothing else."""
    if isinstance(then, dict):
        return all(key in now and holds_all_of(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds_all_of, now, then))
    return now == then


def test_the_present_formats_have_a_sample():
    assert {str(keys.FORMAT_VERSION), str(VERSION)} <= {sample.name for sample in SAMPLES}


@pytest.mark.parametrize("way", ["redis", "export"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_stored_sample_opens_whole_and_its_work_goes_on(world, sample, way):
    cast(world)
    world.repo = Repository(world.root / "moved", branch="none")
    world.repo.git("fetch", sample / "repository.bundle", "refs/heads/*:refs/heads/*")
    world.repo.git("checkout", "trunk")
    if way == "export":
        assert (
            "tenant add NEW_PATH --name acme" in world.openflows("import", sample / "acme.zip").err
        )
    else:
        with open_store(Settings(world.env)) as store:
            load(store.link.client, sample / "redis.jsonl")

    said, then = what_commands_say(world), json.loads((sample / "said.json").read_text())
    if way == "export":
        last, running = said["T-5"]["journal"].pop(), then["T-5"]["show"]
        assert last["text"] == "interrupted: it was imported"
        running.update(version=running["version"] + 1, updated=last["at"])
    assert holds_all_of(said, then)
    with open_store(Settings(world.env)) as store:
        assert store.talks("acme").get("T-1").reviews == {"subject": 8}
        assert store.origins("acme").outcome_of("label:1:1") == "T-1"
        assert store.tickets.count_ended("acme", "merged", [0]) == [1]
        if way == "redis":  # these are the store's own, and no export has them
            assert [grant.name for grant in store.tokens.all()] == ["alice"]
            assert store.tallies.all()["tokens", "forge", "output"] == 100
            assert list(store.trunks.failing("acme")) == ["lint"]

    assert world.openflows("tenant", "add", "moved", "--name=acme").status == 0
    blocked = Feature("blocked")
    world.play("blocked", build=blocked.code() + blocked.hand_over)
    world.openflows("answer", "T-3", "That one.")
    assert world.run().states == ["merged"] * 3
    assert sorted(world.repo.subjects()) == ["Start", "approved", "blocked", "merged", "queued"]
