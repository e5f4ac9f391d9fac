"""An agent starts from what the base built, and leaves nothing for later work."""

from tests.repository import PYTEST
from tests.world import Feature

CACHE = "~/.cache/go-build"
CONFIG = f"""
[[checks]]
name = "tests"
run = '''mkdir -p {CACHE}; touch {CACHE}/built; {PYTEST}'''
report = "junit"
"""


def test_forge_reads_the_builds_of_the_base_and_cannot_add_to_them(world):
    world.repo.commit({"go.mod": "module shop\n", "openflows.toml": CONFIG})
    poison = f"mkdir -p {CACHE}; touch {CACHE}/poison\n"
    world.play("one", build=poison + Feature("one").play["build"])
    expect = f"test -e {CACHE}/built; test ! -e {CACHE}/poison\n"
    world.play("two", build=expect + Feature("two").play["build"])

    assert world.run("one").states == ["merged"]
    assert world.run("two").states == ["merged"]
