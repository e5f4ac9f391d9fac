"""What a release leaves on a user's machine, which every later release must open and finish.

As root, `make sample` renews the sample of this version, and its copy of the reference.
A sample has the whole state folder as a killed `run` left it, an export of each tenant, their
repositories, what the commands said then, and the configuration files that the manual showed.
"""

import gzip
import json
import shutil
import subprocess
import tarfile
import tomllib
from pathlib import Path

from harness.config.registry import Registry
from tests.discovery import WITH_EVIDENCE, shed_in
from tests.faulty_model import FaultyModel, error
from tests.formats.stores import (
    FOLDER,
    SAMPLE_ROOT,
    nameless_world,
    unbundled,
    with_the_systems_programs,
)
from tests.formats.team import RULE
from tests.manual.pages import PAGES, blocks
from tests.manual.reference import ROOT
from tests.operations.overnight import ASK
from tests.product import Product
from tests.repository import Repository
from tests.scanning import share_scanner_cache
from tests.world import Feature, put, wait_until

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
SAMPLES = sorted(FOLDER.glob("releases/*"))
GUIDANCE, DRAFT = "Use ISO weeks.", "an edit that was never committed"
VETO = "printf '## Must fix\\n- Say why.' | h review submit --verdict reject --report -"


def cast(world):
    """Agents that use only what the first release documented. They wait at each file of `hold`."""
    explain = "grep -q Why {0}.py || echo '# Why' >> {0}.py; save Explain; h handoff write"
    for title in "merged", "approved", "blocked", "queued", "guided", "paused", "refused":
        world.play(title)
    building, judging, drafted = map(Feature, ("building", "judging", "drafted"))
    begun = f"{building.red}{building.code()}h pr opened\nhold kill\n"
    world.play("building", build=begun + building.hand_over)
    world.play("revising", review_1=VETO, revise="hold kill\n" + explain.format("revising"))
    world.play("judging", review="hold kill\n" + judging.play["review"])
    world.play("criticised", revise=explain.format("criticised"))
    world.play("drafted", build="cat draft.txt; rm draft.txt\n" + drafted.play["build"])


def what_commands_say(world, tickets):
    return {name: {"show": world.show(name), "journal": world.journal(name)} for name in tickets}


def said_then(sample):
    return json.loads(gzip.decompress((sample / "said.json.gz").read_bytes()))


def restore(world, sample, way, *tenants):
    """Into a world whose folders are elsewhere. Returns these tenants' repositories."""
    with tarfile.open(sample / "state.tar.xz") as archive:
        registry = archive.extractfile("./registry.json").read().decode()
    world.registry = json.loads(registry.replace(str(SAMPLE_ROOT), str(world.root)))
    world.configure()
    if way == "folder":
        share_scanner_cache(world.home)
        # With today's dates, so that whether its caches are pruned does not depend on its age.
        unpack = ["tar", "--extract", "--touch", "--no-same-owner", "--file"]
        subprocess.run([*unpack, sample / "state.tar.xz"], cwd=world.home, check=True)
    else:
        for name in tenants:
            assert world.openflows("import", sample / f"{name}.zip").status == 0
    return {
        name: unbundled(sample / f"{name}.bundle", world.root / f"moved-{name}") for name in tenants
    }


def _list_tickets(world):
    return world.openflows("status", "--json").json["tickets"]


def _submit(world, title, *flags):
    words = ["submit", "--tenant=acme", f"--task={title}", *flags, "--json"]
    return world.openflows(*words).ticket["id"]


def leave_a_library(world):
    library = world.library()
    rules = (library.path / "forge/rules.md").read_text()
    skill = "---\ndescription: How we name things.\n---\nPlainly.\n"
    library.commit({"forge/rules.md": f"{rules}\n{RULE}\n", "skills/names/SKILL.md": skill})


def leave_a_discovery(world):
    """It waits at its first gate."""
    with shed_in(world) as shed:
        with_the_systems_programs(world, "forge", "sentinel", script="agent.py")
        assert shed.discover(*WITH_EVIDENCE).status == 3
    del world.env["ANTHROPIC_API_KEY"], world.env["ANTHROPIC_BASE_URL"]
    with_the_systems_programs(world, "forge", "sentinel")
    return shed.repo


def leave_a_goal(world):
    """It waits for its plan's approval. After that it has a deadline, which a sample would miss."""
    product = Product(world)
    product.repo = Repository(world.root / "product")
    product.repo.git("pull", world.repo.path, "trunk")
    with_the_systems_programs(world, "forge", "sentinel")
    assert world.openflows(*product.words("--merge")).status == 3
    return product.repo


def leave_changes(world):
    cast(world)
    blocked = Feature("blocked")
    world.play("blocked", build=blocked.red + "h status set blocked --reason 'Which one?'")
    world.configure(forge={"skills": ["names"]})
    assert world.openflows("tenant", "add", "repo", "--name=acme").status == 0
    assert world.run("merged").states == ["merged"]
    assert world.run("approved", "blocked", merge=False).states == ["approved", "blocked"]
    assert world.openflows("token", "add", "alice", "--days=3650").status == 0


def leave_steered_changes(world):
    """With a checkpoint, a critic's probe and finding, a conclusion, and a scoped token."""
    asks = "h status set blocked --reason 'Like this?'"
    world.play("drafted", build=put({"draft.txt": DRAFT}) + asks)
    finds = "h review probe --run 'ls' --text Files\n"
    finds += "h review finding --run 'grep Why criticised.py' --text 'It says nothing of why.'\n"
    world.play("criticised", review=finds + VETO, revise=asks)
    world.play("answered", plan="h conclude --notes 'It does so already.'")
    stopped = world.run("drafted", "criticised", "answered")
    assert stopped.states == ["blocked", "blocked", "answered"], stopped
    scoped = ["token", "add", "bob", "--days=3650", "--scope=read", "--tenant=acme"]
    assert world.openflows(*scoped).status == 0


def kill_a_run(world):
    """While FORGE builds one change and revises another, and SENTINEL judges a third."""
    held, titles = world.hold("kill"), ("building", "revising", "judging")
    running = world.start(*world.run_words(*titles))

    def found():
        names = [ticket["id"] for ticket in _list_tickets(world) if ticket["title"] in titles]
        return len(names) == len(titles) and names

    for name in wait_until(found, "the tickets"):
        world.wait_for_hold("kill", name)
    running.kill()
    world.finish(running)
    held.unlink()
    return _submit(world, "queued")


def leave_waiting_changes(world, after):
    """With guidance, a pause, an order, a model and a budget, and a login that was refused."""
    own = ["--priority=high", f"--after={after}", "--model=opus", "--budget=5"]
    assert world.openflows("say", _submit(world, "guided", *own), GUIDANCE).status == 0
    assert world.openflows("pause", _submit(world, "paused")).status == 0
    world.play("refused", plan=ASK)
    with (model := FaultyModel({})).running():
        model.always(error(401, "authentication_error", "invalid x-api-key"))
        world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dead"}
        assert world.run("refused").states == ["blocked"]
    del world.env["ANTHROPIC_API_KEY"], world.env["ANTHROPIC_BASE_URL"]


def pack(world, repositories, examples, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    # A killed step has an activity until its lease ends, which would make the sample change.
    wait_until(lambda: not any(t["activity"] for t in _list_tickets(world)), "dead leases")
    said = json.dumps(what_commands_say(world, [t["id"] for t in _list_tickets(world)]), indent=1)
    (folder / "said.json.gz").write_bytes(gzip.compress(said.encode()))
    (folder / "examples.json").write_text(json.dumps(examples, indent=1) + "\n")
    for name, repository in repositories.items():
        assert world.openflows("export", name, folder / f"{name}.zip").status == 0
        repository.git("bundle", "create", folder / f"{name}.bundle", "--branches")
    shutil.copy(world.root / "registry.json", world.home)
    (world.home / "scanner").unlink()  # a link to the cache that all tests share
    shutil.rmtree(world.home / "workspaces")  # those of the killed run name its installation
    for path in filter(Path.is_file, world.home.rglob("*")):
        assert str(ROOT.resolve()).encode() not in path.read_bytes(), f"{path} names this checkout"
    with tarfile.open(folder / "state.tar.xz", "w:xz") as archive:
        archive.add(world.home, ".")


def configuration_examples():
    """The shipped registry, and each file that the manual shows."""
    shown = {kind: [t for page in PAGES for t in blocks(page, kind)] for kind in ("json", "toml")}
    registries = map(json.loads, [(ROOT / "registry.json").read_text(), *shown["json"]])
    return {
        "registry.json": [own for own in registries if own.keys() <= Registry.model_fields.keys()],
        "openflows.toml": [text for text in shown["toml"] if not text.startswith("# suite.toml")],
    }


def make(world, folder):
    del world.registry["plan"]  # so that the release's own default holds
    world.configure()
    leave_a_library(world)
    repositories = {"shed": leave_a_discovery(world), "product": leave_a_goal(world)}
    leave_changes(world)
    leave_steered_changes(world)
    leave_waiting_changes(world, after=kill_a_run(world))
    pack(world, repositories | {"acme": world.repo}, configuration_examples(), folder)


if __name__ == "__main__":
    with nameless_world() as made:
        make(made, FOLDER.absolute() / "releases" / VERSION)
    shutil.copy(ROOT / "docs/reference.md", ROOT / f"tests/manual/released/{VERSION}.md")
