import os

import pytest
from hypothesis import HealthCheck, settings

from harness.settings import Settings
from harness.store.connection import open_store
from tests.programs import program
from tests.world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# No test may find, let alone spend, the credentials of whoever runs it.
for name in [n for n in os.environ if n.startswith(("ANTHROPIC_", "CLAUDE_", "OPENFLOWS_"))]:
    del os.environ[name]


@pytest.fixture
def home(tmp_path):
    """Settings with a state folder of the test's own."""
    return Settings({"OPENFLOWS_HOME": str(tmp_path / "state")})


@pytest.fixture
def store(home):
    program("redis-server")
    with open_store(home) as opened:
        yield opened


@pytest.fixture
def make_world(tmp_path):
    for name in ("git", "redis-server", "bwrap"):
        program(name)
    made = []

    def make(**names):
        made.append(World(tmp_path / f"world{len(made)}", **names))
        return made[-1]

    yield make
    for world in made:
        world.close()


@pytest.fixture
def world(make_world):
    return make_world()
