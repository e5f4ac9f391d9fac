"""A stored sample of each format, which every later release must open whole.

Usage, as root and only for a new format: python -m tests.formats.samples
A sample is never made again or edited. It has the Redis keys that do not expire, an export, the
repository, and what the commands said about them then. One step was running when its host died.
"""

import base64
import ctypes
import json
import socket
import subprocess
from contextlib import closing
from pathlib import Path

from harness.lifecycle.admission import Crew
from harness.records.events import Claimed
from harness.records.registry import load_registry
from harness.settings import Settings
from harness.steps.catalog import Platform
from harness.store import keys
from harness.store.connection import open_store
from nexus.flows.catalog import CATALOG
from tests.repository import QUICK
from tests.world import Feature, World

FOLDER = Path(__file__).parent
_CLONE_NEWUTS = 0x04000000
TICKETS = ["T-1", "T-2", "T-3", "T-4", "T-5"]


def cast(world):
    """With the system's Python alone, so that the sample names no path of its maker's."""
    world.configure(forge={"command": ["python3", str(world.plays / "actor.py")]})
    world.configure(workspace={"mounts": [str(world.plays)]}, retention={"days": 36_500})
    for title in "merged", "approved", "blocked", "cancelled", "queued":
        world.play(title)


def what_commands_say(world):
    return {
        name: {"show": world.show(name), "journal": world.journal(name), "logs": world.log(name)}
        for name in TICKETS
    }


def _text(value):
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(value).decode()}


def _commands(client, key):
    """Those that would make the key again, on any version of Redis."""
    match client.type(key):
        case b"string":
            yield "SET", client.get(key)
        case b"hash":
            yield from (("HSET", *pair) for pair in sorted(client.hgetall(key).items()))
        case b"list":
            yield "RPUSH", *client.lrange(key, 0, -1)
        case b"set":
            yield "SADD", *sorted(client.smembers(key))
        case b"zset":
            for member, score in client.zrange(key, 0, -1, withscores=True):
                yield "ZADD", repr(score).encode(), member
        case b"stream":
            for at, fields in client.xrange(key):
                yield "XADD", at, *(word for pair in fields.items() for word in pair)


def load(client, path):
    for words in map(json.loads, path.read_text().splitlines()):
        raw = (base64.b64decode(w["base64"]) if isinstance(w, dict) else w for w in words)
        client.execute_command(*raw)


def make(world, folder):
    cast(world)
    world.repo.git("rm", "-q", "openflows.toml")
    world.repo.write(QUICK)
    world.repo.git("add", "--all")
    world.repo.git("commit", "--amend", "--no-edit")
    blocked = Feature("blocked")
    world.play("blocked", build=blocked.red + "h status set blocked --reason 'Which one?'")
    world.openflows("tenant", "add", "repo", "--name=acme")
    world.run("merged")
    world.run("approved", "blocked", merge=False)
    world.openflows("submit", "--tenant=acme", "--task=cancelled", "--task=queued")
    world.openflows("cancel", "T-4")
    settings = Settings(world.env)
    with open_store(settings) as store:
        ticket, client, talks = store.tickets.get("T-3"), store.link.client, store.talks("acme")
        store.ledger.charge(ticket, ticket.suspended.work, 0.25, {"output": 100})
        store.tokens.add("alice", days=36_500)
        store.trunks.put("acme", {"lint": "0" * 40})
        talks.put("T-1", talks.get("T-1").but(version=21, comment=7, reviews={"subject": 8}))
        store.origins("acme").settle("label:1:1", "T-1")
        store.schedule.announce(Crew(name="dead", host="", workers=1, limits={"forge": 1}), 1)
        store.schedule.admit()
        claim = Claimed(fence=1, step="plan", worker="sample:1")
        Platform(settings, load_registry(settings), CATALOG, store).apply(
            store.tickets.get("T-5"), claim, "forge"
        )
        rows = [
            json.dumps([name, key.decode(), *map(_text, words)])
            for key in sorted(client.keys("openflows:*"))
            if client.ttl(key) == -1
            for name, *words in _commands(client, key)
        ]
    folder.mkdir()
    (folder / "redis.jsonl").write_text("".join(f"{row}\n" for row in rows))
    (folder / "said.json").write_text(json.dumps(what_commands_say(world), indent=1))
    world.openflows("export", "acme", folder / "acme.zip")
    world.repo.git("bundle", "create", folder / "repository.bundle", "--branches")


if __name__ == "__main__":
    if ctypes.CDLL(None).unshare(_CLONE_NEWUTS):  # the journal names each worker's host
        raise SystemExit(__doc__)
    socket.sethostname("sample")
    with closing(World(Path("/tmp/sample"))) as made:
        make(made, FOLDER.absolute() / str(keys.FORMAT_VERSION))
    subprocess.run(["rm", "-r", made.root], check=True)
