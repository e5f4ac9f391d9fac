"""A stored sample of all that stands on changes, which every later release must open whole.

Usage, as root and only for a new format: python -m tests.formats.team
A sample is never made again or edited. The tenant `shed` has a discovery whose one story waits for
its release. `repo` has a delivered goal, a change, a script, two lessons and a schedule. `library`
has an edit, a skill, a suite and six runs.
"""

import gzip
import json

from harness.base.settings import Settings
from harness.store.shared import open_store
from tests.discovery import ALONE, shed_in
from tests.formats.stores import (
    FOLDER,
    PRESENT,
    dump,
    load,
    nameless_world,
    unbundled,
    with_the_systems_programs,
)
from tests.learning.cast import add_suite
from tests.product import Product, submit
from tests.world import Feature, put

SAMPLES = sorted(FOLDER.glob("[0-9]*/team"))
TENANTS = {"shed": "trunk", "repo": "trunk", "library": "main"}
RULE, LESSON = "Keep each commit small.", "Import modules inside each test."


def what_commands_say(world):
    with open_store(Settings(world.env)) as store:
        kept = store.tickets
        tickets = [t for name in TENANTS for t in kept.open(name) + kept.finished(name, 99)]
    return {t.id: {"show": world.show(t.id), "journal": world.journal(t.id)} for t in tickets}


def said_then(sample):
    return json.loads(gzip.decompress((sample / "said.json.gz").read_bytes()))


def restore(world, sample, way="redis"):
    """Into a world whose folders are elsewhere. Returns each tenant's repository."""
    places = {name: world.root / f"moved-{name}" for name in TENANTS}
    places["library"] = world.home / "library"
    moved = {n: unbundled(sample / f"{n}.bundle", places[n], TENANTS[n]) for n in TENANTS}
    if way == "redis":
        with open_store(Settings(world.env)) as store:
            load(store.connection.client, gzip.decompress((sample / "redis.jsonl.gz").read_bytes()))
    for name in TENANTS:
        if way == "export":
            assert world.openflows("import", sample / f"{name}.zip").status == 0
        words = ["tenant", "add", places[name], f"--name={name}"]
        found = world.openflows(*(["library", "init"] if name == "library" else words))
        assert found.status == 0, found
    with_the_systems_programs(world, "forge")
    return moved


def _a_discovery(world):
    with shed_in(world) as shed:
        with_the_systems_programs(world, "forge", "sentinel", script="agent.py")
        shed.past_iteration_zero("pipeline", **ALONE)
        shed.discover()
        assert shed.decide("approve", "--notes=Keep it to one page.").status == 3
    del world.env["ANTHROPIC_API_KEY"]
    return shed.repo


def _a_goal_and_what_was_learnt(world):
    product = Product(world)
    with_the_systems_programs(world, "forge", "sentinel")
    assert product.build("--merge").status == 0
    saving = put({"/tmp/s": "#!/bin/sh\ndate\n"}) + "h script save day /tmp/s --description Now\n"
    world.play("weeks", plan=saving + Feature("weeks").play["plan"])
    change = world.run("weeks").ticket["id"]
    lessons = [{"text": t, "role": "forge", "evidence": [f"{change}#1"]} for t in (LESSON, "Rest.")]
    world.play(f"Look back at {change}", reflect=submit({"lessons": lessons}))
    proposed = world.openflows("lessons", "propose", change, "--tenant=repo", "--json")
    assert world.openflows("approve", proposed.json["tickets"][1]["id"]).status == 0
    yearly = ["--cron=@yearly", "--zone=Europe/Berlin", "--task=Tidy up", "--tenant=repo"]
    assert world.openflows("schedule", "add", "tidy", *yearly).status == 0


def make(world, folder):
    library = world.library()
    rules = (library.path / "forge/rules.md").read_text()
    skill = "---\ndescription: How we name things.\n---\nPlainly.\n"
    library.commit({"forge/rules.md": f"{rules}\n{RULE}\n", "skills/names/SKILL.md": skill})
    repositories = {"library": library, "repo": world.repo, "shed": _a_discovery(world)}
    _a_goal_and_what_was_learnt(world)
    add_suite(world, "alpha")
    for model in "good", "bad":
        world.configure(forge={"model": model})
        assert world.openflows("bench", "--runs=3").status == 0

    folder.mkdir()
    with open_store(Settings(world.env)) as store:
        texts = {"redis.jsonl": dump(store.connection.client)}
    texts["said.json"] = json.dumps(what_commands_say(world), indent=1)
    for name, text in texts.items():
        (folder / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    for name, repository in repositories.items():
        assert world.openflows("export", name, folder / f"{name}.zip").status == 0
        repository.git("bundle", "create", folder / f"{name}.bundle", "--branches")


if __name__ == "__main__":
    with nameless_world() as made:
        make(made, PRESENT / "team")
