"""The manual's examples, typed as they stand. Only keys, servers and the agents are the tests'."""

import json
import shutil
import tempfile
from contextlib import closing

import pytest

from nexus.features.discovery.demo import EVIDENCE, SAMPLE
from tests.discovery import shed_in
from tests.formats import team
from tests.formats.stores import with_the_systems_programs
from tests.github_double import github_site
from tests.hosting.listener import listener
from tests.learning.cast import add_suite
from tests.manual.pages import PAGES, Reader, block, blocks
from tests.operations.board import serving
from tests.packages import Registry
from tests.product import PLAN, Product, node, observe, opinion, submit
from tests.programs import program
from tests.redis_server import RedisServer
from tests.scanning import share_scanner_cache
from tests.tracking.double import linear_double
from tests.world import Feature

NOT_TYPED = {
    ("README", "make demo"): "It installs packages. `live/test_installing.py` runs the demo.",
    ("getting-started", "pipx install"): "The same. That file installs with uv.",
    ("deploying", "systemctl"): "It needs systemd. `integrations.md` says what was tried.",
    ("deploying", "docker compose"): "`operations/test_deploying.py` does the like.",
    ("workspaces", "docker build"): "`make tools` builds that image, on another base.",
    ("workspaces", "coder templates"): "It needs a Coder server, and has never been run.",
    ("tools", "review observe"): "It is an agent's: see `scenarios/test_tools_in_a_review.py`.",
    ("critic", "review probe"): "It is an agent's: see `scenarios/test_critic.py`.",
    ("critic", "review finding"): "The same.",
    ("critic", "openflows answer"): "It needs a blocked ticket, which that file has.",
    ("models", "litellm --config"): "`live/test_litellm.py` starts that proxy.",
    ("other-agents", "cp deploy/agents"): "`live/test_other_agents.py` uses those launchers.",
    ("other-agents", "pip install"): "`make tools` installs that version.",
    ("other-agents", "npm install"): "The same.",
    ("mcp", "claude mcp add"): "`live/test_mcp_clients.py` types Claude Code's line.",
    ("integrations", "OPENFLOWS_LIVE"): "It needs github.com, and has never been run.",
    ("CONTRIBUTING", "make lint"): "`.ci/run` runs these.",
}
TYPED = []


def example(page, words):
    TYPED.append((page, words))
    return pytest.mark.parametrize("reader", [(page, words)], indirect=True, ids=[page])


@pytest.fixture
def reader(request, world):
    return Reader(world, block(*request.param))


@pytest.fixture
def moved(world):
    """The tenants of an installation that has been at work."""
    share_scanner_cache(world.home)
    repositories = team.restore(world, team.SAMPLES[-1])
    world.repo = repositories["repo"]
    return repositories


def test_no_example_is_left_out():
    covered = {block(*example) for example in (*TYPED, *NOT_TYPED)}

    assert [text for page in PAGES for text in blocks(page, "sh") if text not in covered] == []


@example("getting-started", "openflows init")
@pytest.mark.live  # pip builds its environments
def test_a_first_ticket(world, reader):
    world.play("Accept weeks in durations", **Feature("weeks").play)
    with Registry(world.root / "packages").running() as packages:
        packages.add_pytest()
        world.configure(workspace={"egress": [packages.host]})
        index = f"--index-url {packages.url}/simple\n"
        world.repo.commit({"openflows.toml": None, "requirements.txt": index})

        assert reader.types() == [0, 0, 3, 0, 0]

    assert (world.repo.path / "weeks.py").exists()


@example("getting-started", "openflows doctor")
def test_looking_around(reader):
    assert reader.types() == [0, 0, 0]
    assert "merged" in reader.said


@example("getting-started", "openflows inbox")
def test_answering(world, reader):
    asks = "grep -q 'seven days' || { h status set blocked --reason 'How long?'; exit; }\n"
    world.play("weeks", plan=asks + Feature("weeks").play["plan"])
    assert world.run("weeks").states == ["blocked"]

    assert reader.types() == [0, 0, 0, 0]
    assert world.states() == ["merged"]


@pytest.fixture
def my_branch(world):
    weeks = Feature("weeks")
    world.repo.git("branch", "--move", "main")
    world.repo.git("switch", "--create", "my-branch")
    world.repo.commit({weeks.test_file: weeks.test, "weeks.py": "def answer():\n    return 1\n"})


@example("README", "openflows init")
def test_a_first_review(my_branch, reader):
    assert reader.types() == [0, 0]
    assert "1 test went from red to green" in reader.said


@example("review", "--no-model")
def test_a_review(my_branch, reader):
    assert reader.types() == [0]


@example("code-hosts", "tenant add")
def test_binding_a_repository(world, reader):
    with github_site(world.root / "github") as site:
        site.fill(world.repo)
        world.env |= site.environ
        login = {"TOKEN=...": f"TOKEN={world.env.pop('GITHUB_TOKEN')}"}

        assert reader.types(login | {"acme/shop": site.name}) == [0, 0, 0]


@example("goals", "openflows build")
def test_a_goal_waits_for_a_yes(world, reader):
    reader.folder, product = world.root, Product(world)
    product.from_nothing()
    pages = [{"name": "loads", "run": 'browse "$PRODUCT_URL"', "tools": ["browser"]}]
    product.plan |= {
        "kind": "web-page",
        "hard_checks": pages,
        "server": {"run": "serve", "port": 8000},
    }
    product.play("A waitlist page with an admin view")

    assert reader.types() == [0, 3]
    assert "openflows approve T-1" in reader.said


@example("goals", "openflows tweak")
def test_a_tweak(world, moved, reader):
    product = Product(world)
    with_the_systems_programs(world, "sentinel")
    criteria = [*PLAN["criteria"], {"id": "AC3", "text": "gamma answers 1."}]
    product.play(
        "Show the date beside each address",
        plan_tweak=submit({"criteria": criteria, "tickets": [node("gamma")]}),
        supervise=observe("AC3", "gamma") + opinion(8),
    )

    assert reader.types() == [3]
    assert "delivered" in reader.said


@example("discovery", "openflows discover")
def test_a_discovery(world, reader):
    with shed_in(world) as shed:
        reader.folder = shed.repo.path
        for name in EVIDENCE:
            shutil.copy(SAMPLE / name, reader.folder)

        assert reader.types() == [3, 0, 0, 3]
        assert "Which opportunity" in reader.said


@example("linear", "openflows doctor")
def test_linear(world, moved, reader):
    world.registry |= json.loads(blocks("linear", "json")[0])
    world.configure()
    with linear_double() as linear:
        world.env |= linear.environ

        assert reader.types({"KEY=...": f"KEY={world.env.pop('LINEAR_API_KEY')}"}) == [0, 0, 0]


@example("library", "library init")
def test_editing_the_library(world, reader):
    del world.env["OPENFLOWS_HOME"]
    world.env["EDITOR"] = "sed -i $aBriefly."

    assert reader.types() == [0, 0, 0, 0]
    assert world.openflows("library", "status", "--json").json["edited"] == ["forge/rules.md"]


@example("library", "openflows submit")
def test_having_the_library_changed(world, reader):
    world.library()

    assert reader.types() == [0]
    assert world.show()["tenant"] == "library"


@example("learning", "schedule add")
def test_schedules(world, reader):
    world.openflows("tenant", "add", "repo")

    assert reader.types() == [0] * 5
    listed = world.openflows("schedule", "list", "--json").json["schedules"]
    assert sorted(each["name"] for each in listed) == ["review", "weekly"]


@example("learning", "openflows stats")
def test_stats(moved, reader):
    assert reader.types({"--days 30": "--days 36500"}) == [0, 0]
    assert '\n"forge",' in reader.said


@example("benchmark", "bench compare")
def test_the_benchmark(world, moved, reader):
    add_suite(world, "alpha")

    assert reader.types() == [0, 0, 0]


@example("benchmark", "bench derive")
def test_a_suite_of_ones_own(world, reader):
    weeks = Feature("weeks")
    world.play("weeks")
    code = "def answer():\n    return 1\n"
    world.repo.commit({weeks.test_file: weeks.test, "weeks.py": code}, "weeks")
    reader.folder = world.root
    world.repo.path.rename(world.root / "shop")

    assert reader.types() == [0, 0, 0]
    assert world.openflows("bench", "history", "--json").json["runs"][0]["solved"] == 1


@example("board", "token add")
def test_tokens(reader):
    assert reader.types() == [0, 0, 0]
    assert "/?token=" in reader.said


@example("board", "curl")
def test_the_api(world, reader):
    program("curl")
    world.play("weeks")
    version = world.run("weeks", merge=False).ticket["version"]
    with serving(world) as board:
        world.env["TOKEN"] = board.token

        assert reader.types({"localhost:8040": board.url, " 21}": f" {version}}}"}) == [0, 0]
        board.reaches("merged")


@example("monitoring", "OPENFLOWS_NOTIFY")
def test_notifications(world, reader):
    world.play("weeks", plan="h status set blocked --reason 'How long?'")
    world.run("weeks")
    theirs = "ntfys://ntfy.example.com/openflows mailtos://user:password@example.com"
    with listener() as inbox:
        ours = {theirs: inbox.url.replace("http", "json")}

        assert reader.types(ours, until=lambda: inbox.requests) == [0, 0]
        assert "How long?" in json.loads(inbox.requests[0].body)["message"]


@pytest.fixture
def redis_url():
    with tempfile.TemporaryDirectory() as folder, closing(RedisServer(folder)) as server:
        yield server.url


@example("fleet", "openflows worker")
def test_a_fleet(world, reader, redis_url):
    world.env["OPENFLOWS_REDIS_URL"] = redis_url
    world.openflows("tenant", "add", "repo", "--name=shop")
    theirs = "rediss://:PASSWORD@redis.internal:6379?ssl_ca_certs=/etc/ssl/redis-ca.pem"

    assert reader.types({theirs: redis_url}) == [0, 0, 0, 0]


@example("fleet", "openflows export")
def test_moving_a_tenant(world, reader, redis_url):
    world.openflows("tenant", "add", "repo", "--name=shop")
    world.openflows("submit", "--tenant=shop", "--task=weeks")

    assert reader.types({"URL=...": f"URL={redis_url}"}) == [0, 0, 0, 0]
    assert world.states() == []
    world.env["OPENFLOWS_REDIS_URL"] = redis_url
    assert world.states() == ["queued"]


@example("steering", "openflows say")
def test_talking_to_a_ticket(world, reader):
    world.play("weeks")
    world.play("About T-1: Why does it round down?", answer_question="h conclude --notes 'It is.'")
    world.openflows("submit", f"--repo={world.repo.path}", "--task=weeks")

    assert reader.types() == [0, 0, 0, 0]
    assert world.states() == ["queued", "answered"]


@example("steering", "openflows checkout")
def test_taking_a_ticket_over(world, reader):
    world.play("weeks")
    world.run("weeks", merge=False)

    assert reader.types() == [0, 0, 0]
    assert world.run().states == ["merged"]


@example("remote", "export OPENFLOWS_URL")
def test_a_client_of_a_server(world, reader):
    world.play("Accept weeks in durations", **Feature("weeks").play)
    world.openflows("tenant", "add", "repo")
    with serving(world) as board:
        login = {"https://openflows.example.com": board.url, "TOKEN=...": f"TOKEN={board.token}"}
        assert reader.types(login) == [0, 3, 0, 0]
        assert world.states() == ["merged"]


@example("remote", "--scope submit")
def test_a_token_for_one_tenant(world, reader):
    world.openflows("tenant", "add", "repo", "--name=shop")
    assert reader.types() == [0]
