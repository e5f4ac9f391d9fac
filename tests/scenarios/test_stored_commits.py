"""A ticket's commits are stored once, and any host can restore them."""

import shutil

import pytest

from harness.base.settings import Settings
from harness.store import keys
from harness.store.shared import open_store
from tests.world import Feature, contract, propose

PICTURE_BYTES = 1_000_000


def stored_bytes(world):
    with open_store(Settings(world.env)) as store:
        return sum(map(int, store.connection.client.hvals(keys.SIZES)))


@pytest.mark.parametrize("commit", ["save Note", "git add -A; git commit -q --amend --no-edit"])
def test_a_revision_stores_only_what_it_adds(world, worker, commit):
    feature = Feature("a")
    files = ["a.py", feature.test_file, "picture.png", "NOTES.md"]
    picture = f"head -c {PICTURE_BYTES} /dev/urandom > picture.png; save Picture\n"
    world.play(
        "a",
        plan=propose(contract(files, f"{feature.test_file}::test_it")),
        build=feature.red + feature.code() + picture + feature.hand_over,
        revise=f"echo more >> NOTES.md; {commit}\n{feature.hand_over}",
    )
    world.run("a", merge=False)

    for _ in range(2):
        world.openflows("reject", "T-1", "--notes", "More.")
        shutil.rmtree(world.home / "mirrors")  # as on a host that has never seen the commits
        assert world.run(merge=False).states == ["approved"]

    assert PICTURE_BYTES < stored_bytes(world) < 1.2 * PICTURE_BYTES
    world.openflows("approve", "T-1")
    assert world.repo.git("show", "trunk:NOTES.md").split() == ["more", "more"]
