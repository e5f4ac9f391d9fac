"""What stands in a step's way until a person has changed something. Every step is the real one.

A row causes the stop and yields the command's result. It is sent what was printed, and makes the
change that this asks for. Then the printed command is typed, and the ticket must go on.
"""

import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from harness.base import errors
from harness.base.settings import Settings
from harness.config.registry import load_registry
from harness.runner.engine import Engine
from harness.store import blobs, keys
from harness.store.shared import open_store
from harness.tickets.change import ChangeState
from harness.tickets.events import Submitted
from harness.tickets.ticket import Ticket
from nexus.demo.scripted_model import ScriptedModel
from nexus.features.discovery.stories.release import ReleaseState
from tests.advice.reader import commands_in, follow, next_commands, type_in
from tests.advice.sources import PAGE, ROOT, calls_of
from tests.catalog import CATALOG
from tests.discovery import WITH_EVIDENCE, shed_in
from tests.faulty_model import FaultyModel, error
from tests.github_double import github_site
from tests.operations.board import serving
from tests.operations.overnight import ASK, USAGE
from tests.pointers import TRACKED, add_submodule, pointer_to, update_submodules
from tests.product import TITLE, Product, correct, node, skip_building, skip_the_pr
from tests.repository import QUICK_CONFIG, Repository
from tests.scanning import token
from tests.world import Feature, propose

BRANCH = "openflows/T-1-weeks"
WEEKS = Feature("weeks")


class Stop(NamedTuple):
    says: str  # in what is printed, and on the page
    raised_in: str  # the module that raises its error, if it has one
    story: Callable
    then: str  # the start of the printed command that is typed
    ends: str
    ticket: str


STOPS = []


def stop(says, raised_in="", then="openflows retry", ends="building", ticket="T-1"):
    def add(story):
        STOPS.append(Stop(says, raised_in, story, then, ends, ticket))
        return story

    return add


def run(world, *more):
    return world.openflows("run", "--repo=repo", *more)


def build(world):
    return run(world, "--task=weeks", "--merge")


def approved(world):
    assert run(world, "--task=weeks").status == 3
    return world.repo


def approve(world):
    return world.openflows("approve", "T-1")


@contextmanager
def a_model(world, server=None):
    with (model := server or ScriptedModel({}, USAGE)).running():
        world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
        world.play("weeks", plan=ASK * 2 + WEEKS.play["plan"])
        yield model


# Money.

for limit in "ticket_usd", "tenant_usd", "day_usd":

    @stop(f"`limits.{limit}`", "harness/runner/budget.py")
    def a_limit(world, worker, limit=limit):
        world.configure(limits={limit: 0.25})
        with a_model(world):
            said = yield build(world)
            world.configure(limits={re.search(r"`limits\.(\w+)`", said)[1]: 5})
            yield


@stop("retry T-1 --budget USD", "harness/runner/budget.py", "openflows retry T-1 --budget")
def a_tickets_own_budget(world, worker):
    with a_model(world):
        stopped = run(world, "--task=weeks", "--budget=0.25")
        world.configure(limits={"ticket_usd": 0.01})  # which its own budget replaces
        yield stopped
        yield


@stop("discover --budget USD", "harness/runner/budget.py", "openflows discover", "proposed")
def a_discoverys_budget(world, worker):
    with shed_in(world) as shed:
        world.repo, shed.model.usage["output_tokens"] = shed.repo, 4000
        yield world.openflows("discover", *WITH_EVIDENCE, "--budget=1", cwd=shed.place)
        yield


# The model, the agent and the sandbox.


REFUSALS = {
    "Check the credential": error(401, "authentication_error"),
    "Check the credit and the budget": error(400, "budget_exceeded"),
    "Set ANTHROPIC_WORKSPACE_ID": error(400, "x", "anthropic-workspace-id is required"),
    "Check the registry's `model`": error(404, "not_found_error"),
    "Check the firewall or proxy": lambda reply: (403, "<html>Blocked</html>", {}),
    "Its safety filter stopped this work": error(400, "cyber_policy"),
    "Raise its rate limit": error(429, "x", "Request too large for it on tokens per min"),
    "The first prompt alone is too long": error(400, "context_length_exceeded"),
}

for advice, fault in REFUSALS.items():
    is_the_accounts = any(word in advice for word in ("credential", "credit", "WORKSPACE"))
    raised_in = "runner/model_access" if is_the_accounts else "gateway/failures"

    @stop(advice, f"harness/{'runner/conversation' if 'first prompt' in advice else raised_in}.py")
    def the_provider_refuses(world, worker, fault=fault):
        with a_model(world, FaultyModel({}, USAGE)) as model:
            model.always(fault)
            yield build(world)
            model.always(None)
            yield


@stop("`upstream.key_command` must print the credential", "harness/gateway/upstream.py")
def a_key_command_fails(world, worker):
    world.configure(forge={"upstream": {"key_command": f"cat {world.root}/token"}})
    with a_model(world):
        yield build(world)
        (world.root / "token").write_text("dummy")
        yield


@stop("Is it under one of `workspace.mounts`?", "harness/runner/conversation.py")
def an_agent_outside_the_mounts(world, worker):
    (folder := world.root / "bin").mkdir()
    (folder / "agent").write_text(f"#!/bin/sh\nexec {' '.join(world.actor['command'])}\n")
    (folder / "agent").chmod(0o755)
    world.configure(forge={"command": [str(folder / "agent")]})
    yield build(world)
    world.configure(workspace={"mounts": [*world.registry["workspace"]["mounts"], str(folder)]})


@stop("A service did not get ready", "harness/runner/conversation.py")
def a_service(world, worker):
    service = "[[services]]\nname = 'db'\nrun = 'false'\nready = 'false'\n"
    world.repo.commit({"openflows.toml": QUICK_CONFIG + service})
    yield build(world)
    world.repo.commit({"openflows.toml": QUICK_CONFIG})


@stop("which the sandbox lacks", "harness/tools/provisioning.py")
def a_tools_program(world, worker):
    world.registry["tools"] = {"saw": {"description": "Cuts.", "system": {"no-such-saw": "saw"}}}
    world.configure()
    world.repo.commit({"openflows.toml": f"{QUICK_CONFIG}tools = ['saw']\n"})
    yield build(world)
    world.registry["tools"]["saw"]["system"] = {"sh": "dash"}  # in place of installing it
    world.configure()


@stop("`setup` failed")
def setup(world, worker):
    world.configure(limits={"faults": 1})
    world.repo.commit({"openflows.toml": f"setup = 'false'\n{QUICK_CONFIG}"})
    yield build(world)
    world.repo.commit({"openflows.toml": QUICK_CONFIG})


@stop("retry --fresh", "harness/prompts/templates.py")
def a_template(world, worker):
    world.library().commit({"forge/plan.md": "Plan.\n{{ at_hand['saw'].description }}\n"})
    yield build(world)
    world.openflows("library", "revert")


# The repository.


@stop("cannot check out the submodule", "harness/workspaces/tree_contents.py")
def a_submodule(world, worker):
    add_submodule(world.repo, "vendor", Repository(world.root / "library", {"a": "a"}))
    world.repo.git("submodule", "deinit", "vendor")
    shutil.rmtree(world.repo.path / ".git/modules")
    yield build(world)
    update_submodules(world.repo)


@stop("merge the change yourself", "sentinel/static/pointers.py", ends="merged")
def an_approved_submodule_commit(world, worker):
    library = Repository(world.root / "library", {"a": "a"})
    add_submodule(world.repo, "vendor", library)
    move = f"git update-index --cacheinfo 160000,{library.commit({'b': 'b'})},vendor"
    plan = propose(WEEKS.contract.replace("- `weeks.py`", "- `weeks.py`\n- `vendor`"))
    steps = f"{WEEKS.red}{WEEKS.code()}{move}; git commit -qm Move\n{WEEKS.hand_over}"
    world.play("weeks", plan=plan, build=steps)
    build(world)
    yield world.openflows("approve", "T-1")
    Repository.at(world.repo.path / "vendor").git("fetch", "--quiet")


@stop("cannot check out Git LFS files", "harness/workspaces/tree_contents.py")
def git_lfs(world, worker):
    world.repo.commit({".gitattributes": TRACKED, "logo.bin": pointer_to(b"logo")})
    yield build(world)
    world.repo.commit({".lfsconfig": "[lfs]\nfetchexclude = logo.bin\n"})


@stop("Switch to another branch", "harness/hosts/local.py", ends="merged")
def its_branch_is_checked_out(world, worker):
    repo = approved(world)
    repo.git("switch", BRANCH)
    world.play("weeks", revise=f"echo '# ISO' >> weeks.py\nsave ISO\n{WEEKS.hand_over}")
    world.openflows("reject", "T-1", "--notes=Say which weeks.")
    yield run(world, "--merge")
    repo.git("switch", "trunk")


@stop("Commit or stash it", "harness/hosts/user_checkout.py", ends="merged")
def uncommitted_work(world, worker):
    approved(world).write({"weeks.py": "mine"})
    yield approve(world)
    world.repo.git("stash", "--include-untracked")


@stop("has lost its link", "harness/hosts/user_checkout.py", ends="merged")
def a_worktree_of_a_moved_repository(world, worker):
    repo = approved(world)
    repo.git("switch", "--create", "other")
    repo.git("worktree", "add", linked := world.root / "linked", "trunk")
    (linked / ".git").write_text("gitdir: /nowhere\n")
    said = yield approve(world)
    subprocess.run(shlex.split(re.search("Run `(git .*?)`", said)[1]), check=True)


@stop("Mend the base first", "sentinel/recheck.py", ends="merged")
def a_base_whose_tests_do_not_load(world, worker):
    approved(world).commit({"tests/test_broken.py": "import nowhere\n"})
    yield approve(world)
    world.repo.commit({"tests/test_broken.py": ""})


@stop("was rewritten", "harness/runner/ticket_context.py", ends="merged")
def purged_history(world, worker):
    world.repo.commit({"secret.txt": "Oops."})
    repo = approved(world)
    was = repo.git("rev-parse", "HEAD")
    repo.git("reset", "--hard", "HEAD~")
    yield approve(world)
    repo.git("reset", "--hard", was)


# A code host, which is the GitHub double.


@contextmanager
def on_github(world):
    with github_site(world.root / "github") as site:
        site.fill(world.repo)
        world.env |= site.environ
        assert world.openflows("submit", f"--repo={site.name}", "--task=weeks").status == 0
        yield site


@stop("Rename or delete it", "harness/changes/external_pushes.py", ends="merged")
def its_branch_is_taken(world, worker):
    with on_github(world) as site:
        clone = site.clone(world.root / "clone")
        clone.commit({"mine.py": ""})
        clone.git("push", "origin", f"HEAD:refs/heads/{BRANCH}")
        yield world.openflows("run", f"--repo={site.name}", "--merge")
        clone.git("push", "origin", f":{BRANCH}")
        yield


@stop("Change it back", "harness/hosts/remote.py", ends="merged")
def its_pr_goes_elsewhere(world, worker):
    with on_github(world) as site:
        assert world.openflows("run", f"--repo={site.name}").status == 3
        site.clone(world.root / "clone").git("push", "origin", "HEAD:refs/heads/next")
        site.hub.issues[1].base = "next"
        yield approve(world)
        site.hub.issues[1].base = "trunk"
        yield


# The store.


@stop("which is the limit. Cancel it", "harness/store/blobs.py", "openflows cancel", "cancelled")
def too_much_is_stored(world, worker):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blobs, "MAX_TICKET_BYTES", 1)
        yield build(world)


@stop("The store no longer has", "harness/store/connection.py", "openflows cancel", "cancelled")
def a_lost_blob(world, worker):
    approved(world)
    with open_store(Settings(world.env)) as store:
        contract = ChangeState.of(store.tickets.get("T-1")).contract
        store.connection.client.delete(keys.TenantKeys("repo").blob(contract))
    yield approve(world)


# Goals and discoveries.


def a_goal(world, worker):
    skip_building(worker, "alpha", "beta")
    skip_the_pr(worker)
    return Product(world)


@stop("is not this goal's", "nexus/features/goals/commits.py", ends="delivered")
def a_goals_branch_is_taken(world, worker):
    a_goal(world, worker)
    world.openflows("build", TITLE, "--repo=repo")
    world.repo.git("branch", branch := world.show()["branch"])
    world.openflows("approve", "T-1")
    yield run(world)
    world.repo.git("branch", "--move", branch, "mine")


@stop("runtime is `none`", "harness/runner/agent.py", ends="delivered")
def no_judge(world, worker):
    a_goal(world, worker)
    world.openflows("build", TITLE, "--repo=repo")
    world.openflows("approve", "T-1")
    world.registry["agents"]["sentinel"] = {}
    world.configure(sentinel={"runtime": "none"})
    yield run(world)
    world.configure(sentinel=world.actor)


@stop("Nothing was pushed", "harness/changes/leaks.py", "openflows answer T-1 '", "delivered")
def a_secret_in_the_last_commit_of_a_goal(world, worker):
    product = a_goal(world, worker)
    product.plan["how_to_start"] = f"GITHUB_TOKEN={token()} python3 -m alpha"
    product.play()
    yield world.openflows("build", TITLE, "--repo=repo", "--auto")


@stop(
    "Mend the file", "nexus/features/discovery/state/file_sync.py", "openflows discover", "proposed"
)
def an_invalid_edit(world, worker):
    with shed_in(world) as shed:
        world.repo = shed.repo
        shed.skip_to("threats")
        shed.edit("discovery/empathy.yaml", "- E3", "- E33")
        yield world.openflows("discover", cwd=shed.place)
        shed.edit("discovery/empathy.yaml", "- E33", "- E3")
        yield


# A release.


def environment(**changed):
    serve = "python3 -BS -m http.server 8000"
    ways = {"start": serve, "deploy": "true", "smoke": "true", "scan": "true"} | changed
    lines = "".join(f"{name} = '{command}'\n" for name, command in ways.items())
    return {"openflows.toml": f"{QUICK_CONFIG}[environment]\n{lines}"}


def deploy(world, files, test=""):
    """As T-2. T-1 stands in for its discovery."""
    world.repo.commit(files)
    world.openflows("submit", "--repo=repo", "--task=weeks")
    settings = Settings(world.env)
    with open_store(settings) as store:
        ticket = Ticket(
            id=store.tickets.next_id(),
            tenant="repo",
            flow="release",
            title="Deploy",
            base="trunk",
            branch="deploy",
            lineage=("T-1",),
            stands_alone=True,
        )
        engine = Engine(settings, load_registry(settings), CATALOG, store)
        world.play("weeks", plan="h status set blocked --reason Later")
        engine.apply(ticket.with_flow_data(ReleaseState(acceptance_test=test)), Submitted(), "ada")
    return run(world)


def release_stop(says, raised_in="nexus/features/discovery/stories/release.py"):
    return stop(says, raised_in, "openflows retry T-2", "completed", "T-2")


@release_stop("has no `[environment]`", "nexus/features/discovery/stories/environment.py")
def no_environment(world, worker):
    yield deploy(world, {"README": ""})
    world.repo.commit(environment())


@release_stop("`deploy` failed")
def deploying_fails(world, worker):
    yield deploy(world, environment(deploy="false"))
    world.repo.commit(environment())


@release_stop("is deployed, and")
def the_smoke_test_fails(world, worker):
    yield deploy(world, environment(smoke="false"))
    world.repo.commit(environment())


@release_stop("which this worker lacks")
def a_secret_for_deploying(world, worker):
    world.registry["deploy"] = {"repo": {"secrets": ["HOSTING_KEY"]}}
    world.configure()
    yield deploy(world, environment())
    world.env["HOSTING_KEY"] = "dummy"


@release_stop("No story starts until that is mended")
def a_red_base(world, worker):
    yield deploy(world, environment() | {"rates.py": "VAT = 0\n"}, "test_vat")
    world.repo.commit({"rates.py": "VAT = 20\n"})


@release_stop("The acceptance test")
def no_acceptance_test(world, worker):
    yield deploy(world, environment(), "test_walks")
    world.repo.commit({"tests/test_walk.py": "def test_walks():\n    assert True\n"})


# Commands that stop with work left.


@stop("No worker is running", then="openflows run", ends="merged")
def ctrl_c(world, worker):
    worker.stop_at("verify")
    yield build(world)
    worker.stop_at(None)


@stop("OpenFlows is paused", then="openflows resume", ends="queued")
def paused(world, worker):
    world.openflows("pause")
    yield build(world)


@stop("To go on from there", then="openflows build", ends="planned", ticket="T-3")
def an_incomplete_goal(world, worker):
    product = a_goal(world, worker)
    world.configure(limits={"stage_rounds": 1})
    product.plan["hard_checks"] = [{"name": "imports", "run": "false"}]
    product.play(supervise=correct(1, node("beta")))
    yield world.openflows("build", TITLE, "--repo=repo", "--auto")


@pytest.fixture
def raisers(monkeypatch):
    """The modules that have raised a NeedsOperatorError."""
    found, usual = set(), errors.NeedsOperatorError.__init__

    def spy(self, *words, **named):
        found.add(Path(sys._getframe(1).f_code.co_filename))
        usual(self, *words, **named)

    monkeypatch.setattr(errors.NeedsOperatorError, "__init__", spy)
    return found


@pytest.mark.parametrize("stop", STOPS, ids=lambda stop: stop.says)
def test_the_printed_advice_moves_it_on(world, worker, raisers, stop):
    world.play("weeks")
    with closing(stop.story(world, worker)) as story:
        stopped = next(story)
        assert stopped.status != 0
        assert stop.says in stopped.out, stopped
        assert not stop.raised_in or ROOT / stop.raised_in in raisers
        with suppress(StopIteration):
            story.send(stopped.out)

        if stop.ends == "building":
            worker.stop_at("build")  # it is past the step that stopped it
        command = next(each for each in commands_in(stopped.out) if each.startswith(stop.then))
        result = follow(world, command + (" --fresh" if "retry --fresh" in stopped.out else ""))

    assert world.show(stop.ticket)["state"] == stop.ends, result


def test_a_raised_budget_lets_a_running_serve_go_on(world):
    world.configure(limits={"ticket_usd": 0.25})
    with a_model(world), serving(world) as board:
        board.submit("weeks")
        board.reaches("blocked")
        said = world.openflows("inbox").out

        world.configure(limits={re.search(r"`limits\.(\w+)`", said)[1]: 5})
        type_in(world, next_commands(said)[0])

        board.reaches("approved")


# Obstacles that this table does not follow, by the module that makes them. Do not add to it for
# a stop that can be caused here: write a row.
WITHOUT_A_ROW = {
    # The tests of these modules cause them.
    "harness/hosts/user_checkout.py": 4,
    "harness/hosts/local.py": 2,
    "harness/changes/renames.py": 2,
    "harness/sandbox/providers/quota.py": 2,
    "nexus/features/goals/commits.py": 1,
    "nexus/host_sync/poller.py": 1,
    # Other wordings of a stop that has a row.
    "harness/runner/ticket_context.py": 1,
    "harness/tools/provisioning.py": 1,
    "nexus/features/discovery/state/artifact_store.py": 1,
    "nexus/features/discovery/agent_steps.py": 1,
    "sentinel/recheck.py": 1,
    "sentinel/static/pointers.py": 1,
    "harness/workspaces/tree_contents.py": 1,
    "harness/hosts/content_sources.py": 3,
    "harness/hosts/local_lfs.py": 1,
    # A worker's own setup: its credential, proxy, certificates, mounts or release.
    "harness/gateway/provider_client.py": 2,
    "harness/runner/conversation.py": 1,
    "harness/runner/engine.py": 1,
    "harness/sandbox/providers/mounts.py": 2,
    "harness/workspaces/mirrors.py": 1,
    # These end a command or a benchmark's case, and block no ticket.
    "nexus/features/learning/benchmark/commit_cases.py": 1,
    "nexus/features/learning/benchmark/grading.py": 1,
    "nexus/cli/remote.py": 2,
    "nexus/cli/review.py": 1,
    "nexus/demo/runner.py": 1,
    "nexus/intake/tenants.py": 1,
    "nexus/features/learning/library/repository.py": 1,
}
# Their messages name a setting or a credential of an outside service. Their own suites have them.
SERVICES = (
    "harness/base/http.py",
    *(f"harness/hosts/{name}" for name in ("gitea/", "github/", "api.py", "git_transport.py")),
    *(f"harness/hosts/{name}" for name in ("fetch_rules.py", "lfs_client.py", "workflow_files.py")),
    *(f"harness/sandbox/providers/{name}" for name in ("coder", "docker", "ssh")),
    "harness/tools/installers.py",
    *(f"nexus/features/discovery/{name}/" for name in ("linear", "unleash")),
)


def test_no_operator_error_is_added_without_a_row():
    rows = Counter(
        module for module, _ in {(stop.raised_in, stop.story.__name__) for stop in STOPS}
    )
    kinds = errors.NeedsOperatorError, *errors.NeedsOperatorError.__subclasses__()
    calls = (call for kind in kinds for call in calls_of(kind.__name__, kind.__module__))
    made = Counter(str(call.path.relative_to(ROOT)) for call in calls)
    lacking = {name: n for name, n in (made - rows).items() if not name.startswith(SERVICES)}
    assert lacking == WITHOUT_A_ROW, f"A new stop needs a row, and a line in {PAGE.name}."


def test_each_is_on_the_page():
    assert [stop.says for stop in STOPS if stop.says not in PAGE.read_text()] == []
