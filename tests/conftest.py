import os
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from harness.base.settings import Settings
from harness.store.shared import open_store
from tests.coder_double import coder_double
from tests.docker_daemon import private_daemon
from tests.fake_store import fake_store
from tests.gitea_server import PAGE, gitea_server
from tests.github_double import github_site
from tests.in_process import in_process
from tests.programs import program
from tests.repository import QUICK, RATES
from tests.sandboxes import PROVIDERS, SERVERS, Sandbox
from tests.warm import compile_each_template_once, warm_starts
from tests.world import World, wait_until

pytest_plugins = ["tests.tiers"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
compile_each_template_once()

# A shell ignores Ctrl-C for a job in the background, and the product would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No test may find, let alone spend, the credentials of whoever runs it.
THEIRS = ("ANTHROPIC_", "CLAUDE_", "CODER_", "DOCKER_", "GH_", "GITEA_", "GITHUB_", "OPENAI_")
OURS = ("LINEAR_", "OPENFLOWS_", "UNLEASH_")
for name in [name for name in os.environ if name.startswith((*THEIRS, *OURS))]:
    if not name.startswith("OPENFLOWS_LIVE_"):  # set only in order to be used
        del os.environ[name]


@pytest.fixture
def home(tmp_path):
    """Settings with a state folder of the test's own."""
    return Settings({"OPENFLOWS_HOME": str(tmp_path / "state")})


@pytest.fixture
def store(request):
    """On fakeredis in the fast tier. In the others it is real, so that processes can share it."""
    if request.node.get_closest_marker("fast"):
        with fake_store() as opened:
            yield opened
    else:
        yield request.getfixturevalue("redis_store")


@pytest.fixture
def redis_store(home):
    program("redis-server")
    with open_store(home) as opened:
        yield opened


@pytest.fixture(scope="session")
def docker_daemon():
    with private_daemon() as daemon:
        yield daemon


@pytest.fixture(scope="session")
def gitea():
    with gitea_server() as server:
        yield server


@pytest.fixture(params=["gitea", "github"])
def site(request, tmp_path):
    if request.param == "gitea":
        yield request.getfixturevalue("gitea").site()
    else:
        with github_site(tmp_path / "github") as made:
            made.page_size = PAGE
            yield made


@pytest.fixture
def coder(docker_daemon, tmp_path):
    with coder_double(docker_daemon, tmp_path / "coder") as double:
        yield double


@pytest.fixture
def sandbox(request, home):
    """One provider. Every test that uses it ends with a leak check."""
    program("git")
    made = Sandbox(request.param, home)
    if request.param == "bubblewrap":
        program("bwrap")
    else:
        made = made.served_by(request.getfixturevalue(SERVERS[request.param]))
    before = os.umask(0o022)
    yield made
    os.umask(before)
    wait_until(lambda: not made.swept(), f"the end of {made.remains()}", 30)


def pytest_generate_tests(metafunc):
    if "sandbox" in metafunc.fixturenames:
        chosen = metafunc.definition.get_closest_marker("providers")
        metafunc.parametrize("sandbox", chosen.args if chosen else PROVIDERS, indirect=True)


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start every `openflows` afresh")
    parser.addoption(
        "--cold-in", action="append", default=[], metavar="FILE", help="the same, in one file"
    )


@pytest.fixture(scope="session")
def popen(request):
    if request.config.getoption("cold"):
        yield subprocess.Popen
    else:
        with warm_starts() as warm:
            yield warm


@pytest.fixture
def make_world(request, tmp_path, popen):
    for name in ("git", "redis-server", "bwrap"):
        program(name)
    if request.node.nodeid.partition("::")[0] in request.config.getoption("cold_in"):
        popen = subprocess.Popen
    made = []

    def make(files=RATES | QUICK, **names):
        made.append(World(tmp_path / f"world{len(made)}", files=files, popen=popen, **names))
        return made[-1]

    yield make
    for world in made:
        world.close()


@pytest.fixture
def world(request, make_world):
    return make_world(RATES) if request.node.get_closest_marker("on_pytest") else make_world()


@pytest.fixture
def worker(world):
    """With it, `world` runs its commands and their steps in the test's own process."""
    with in_process(world) as made:
        yield made
