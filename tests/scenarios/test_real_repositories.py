"""What a real project needs from its workspace."""

import pytest

from tests.pointers import TRACKED, pointer_to
from tests.repository import QUICK_CONFIG
from tests.world import Feature

REDIS = "services = [{ name = 'cache', run = 'cd /tmp; redis-server', ready = 'redis-cli ping' }]\n"
USES_IT = """
import subprocess

def test_it_is_there_and_fresh():
    assert subprocess.check_output(["redis-cli", "incr", "runs"]).strip() == b"1"
"""


def test_the_agent_and_each_check_get_a_service_of_their_own(world):
    world.repo.commit({"openflows.toml": REDIS + QUICK_CONFIG, "tests/test_cache.py": USES_IT})
    world.play("weeks", plan="redis-cli incr runs\n" + Feature("weeks").play["plan"])

    assert world.run("weeks").states == ["merged"]
    assert [check["passed"] for check in world.show()["review"]["checks"]] == [3]


def test_a_service_that_does_not_start_stops_the_ticket_and_says_why(world):
    broken = "services = [{ name = 'db', run = 'echo no data folder; false', ready = 'false' }]\n"
    world.repo.commit({"openflows.toml": broken + QUICK_CONFIG})

    assert "db did not get ready: no data folder" in world.run("weeks").ticket["reason"]


@pytest.mark.parametrize("missing", ["the submodule", "Git LFS"])
def test_a_checkout_with_holes_stops_the_ticket_before_any_spend(world, missing):
    if missing == "the submodule":
        world.repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib")
        world.repo.git("commit", "--message", "Add a submodule")
    else:
        world.repo.commit({"assets/.gitattributes": TRACKED, "assets/a.bin": pointer_to(b"a")})

    assert f"cannot check out {missing}" in world.run("weeks").ticket["reason"]
    assert world.show()["prompts"] == []
