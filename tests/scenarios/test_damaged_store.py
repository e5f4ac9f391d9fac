"""The advice for a damaged private Redis, followed to the letter."""

import os
import re


def advised(world, text):
    """The last command that `text` tells its reader to run."""
    return world.openflows(*re.findall(r"[Rr]un `openflows ([^`]+)`", text)[-1].split())


def test_nothing_merges_on_a_store_that_went_back_in_time_until_a_person_has_looked(world):
    for title in "weeks", "days":
        world.play(title)
    world.run("weeks", "days", merge=False)
    for words in ["pause"], ["approve", "T-1"], ["approve", "T-2"], ["resume"]:
        world.openflows(*words)
    assert world.states() == ["merging"] * 2
    [log] = world.home.glob("redis/*/*.incr.aof")
    size = log.stat().st_size
    assert world.openflows("cancel", "T-1").status == 0
    os.truncate(log, size)

    refusals = [world.openflows("status"), world.run()]
    assert all(each.complains(4, "append-only file", "was cut short") for each in refusals)
    assert "was cut short" in str(world.openflows("doctor", "--json").json)

    repaired = advised(world, refusals[0].err)
    said = " ".join(repaired.out.split())
    assert (repaired.status, "Open tickets: T-1, T-2." in said) == (0, True)
    assert (world.run().status, world.repo.subjects()) == (3, ["Start"])

    world.openflows("cancel", "T-1")
    assert advised(world, said).status == 0
    world.run(merge=False)
    assert world.states() == ["cancelled", "merged"]
    assert "not damaged" in world.openflows("doctor", "--repair").out
