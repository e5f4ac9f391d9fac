"""A stored sample with a change in each state, which every later release must open whole.

Usage, as root and only for a new format: python -m tests.formats.changes
A sample is never made again or edited. It has the Redis keys that do not expire, an export, the
repository, and what the commands said about them then. One step was running when its host died.
"""

import json

from harness.base.settings import Settings
from harness.config.registry import load_registry
from harness.runner.engine import Engine
from harness.store.ledger import ChargedReply
from harness.store.shared import open_store
from harness.tickets.admission import WorkerPool
from harness.tickets.events import Claimed
from tests.catalog import CATALOG
from tests.formats.stores import PRESENT, dump, nameless_world, with_the_systems_programs
from tests.world import Feature

TICKETS = ["T-1", "T-2", "T-3", "T-4", "T-5"]


def cast(world):
    with_the_systems_programs(world, "forge")
    for title in "merged", "approved", "blocked", "cancelled", "queued":
        world.play(title)


def what_commands_say(world):
    return {
        name: {"show": world.show(name), "journal": world.journal(name), "logs": world.log(name)}
        for name in TICKETS
    }


def make(world, folder):
    cast(world)
    blocked = Feature("blocked")
    world.play("blocked", build=blocked.red + "h status set blocked --reason 'Which one?'")
    world.openflows("tenant", "add", "repo", "--name=acme")
    world.run("merged")
    world.run("approved", "blocked", merge=False)
    world.openflows("submit", "--tenant=acme", "--task=cancelled", "--task=queued")
    world.openflows("cancel", "T-4")
    settings = Settings(world.env)
    with open_store(settings) as store:
        ticket, client, talks = (
            store.tickets.get("T-3"),
            store.connection.client,
            store.host_sync("acme"),
        )
        store.ledger.charge(ticket, ticket.suspended.work, 0.25, ChargedReply("m", {"output": 100}))
        store.tokens.add("alice", days=36_500)
        store.base_status.put("acme", {"lint": "0" * 40})
        talks.put("T-1", talks.get("T-1").replace(version=21, comment=7, reviews={"subject": 8}))
        store.idempotency_keys("acme").set_once("label:1:1", "T-1")
        store.scheduler.register_pool(
            WorkerPool(name="dead", host="", workers=1, limits={"forge": 1}), 1
        )
        store.scheduler.admit()
        claim = Claimed(fence=1, step="plan", worker="sample:1")
        Engine(settings, load_registry(settings), CATALOG, store).apply(
            store.tickets.get("T-5"), claim, "forge"
        )
        stored = dump(client)
    folder.mkdir(exist_ok=True)
    (folder / "redis.jsonl").write_text(stored)
    (folder / "said.json").write_text(json.dumps(what_commands_say(world), indent=1))
    world.openflows("export", "acme", folder / "acme.zip")
    world.repo.git("bundle", "create", folder / "repository.bundle", "--branches")


if __name__ == "__main__":
    with nameless_world() as made:
        make(made, PRESENT)
