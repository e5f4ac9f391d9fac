"""A whole store as text, and what it takes to make a sample of one."""

import base64
import ctypes
import json
import shutil
import socket
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from harness.store import keys
from tests.repository import QUICK, RATES, Repository
from tests.warm import warm_starts
from tests.world import World

FOLDER = Path(__file__).parent
PRESENT = FOLDER.absolute() / str(keys.FORMAT_VERSION)
SAMPLE_ROOT = Path("/tmp/sample")
_CLONE_NEWUTS = 0x04000000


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


def dump(client):
    """The keys that do not expire, as a command on each line."""
    return "".join(
        json.dumps([name, key.decode(), *map(_text, words)]) + "\n"
        for key in sorted(client.keys("openflows:*"))
        if client.ttl(key) == -1
        for name, *words in _commands(client, key)
    )


def load(client, text):
    with client.pipeline() as batch:
        for words in map(json.loads, text.splitlines()):
            raw = (base64.b64decode(w["base64"]) if isinstance(w, dict) else w for w in words)
            batch.execute_command(*raw)
        batch.execute()


def differences(now, then, at=""):
    """Where `now` does not hold all of `then`. A later release may say more, and nothing else."""
    if isinstance(then, dict) and isinstance(now, dict):
        parts = [(now.get(key, ...), value, key) for key, value in then.items()]
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        parts = zip(now, then, range(len(then)), strict=True)
    else:
        is_explained_further = at.endswith(".reason") and isinstance(now, str) and then in now
        return [] if now == then or is_explained_further else [(at, now, then)]
    return [found for new, old, key in parts for found in differences(new, old, f"{at}.{key}")]


def unbundled(bundle, folder, branch="trunk"):
    repository = Repository(folder, branch="none")
    repository.git("fetch", bundle, "refs/heads/*:refs/heads/*")
    repository.git("checkout", branch)
    return repository


def with_the_systems_programs(world, *roles, script="actor.sh"):
    """So that a sample names no path of its maker's."""
    program = "python3" if script.endswith(".py") else "bash"
    agent = {"runtime": "command", "command": [program, str(world.plays / script)]}
    world.configure(**dict.fromkeys(roles, agent))
    world.configure(workspace={"mounts": [str(world.plays)]}, retention={"days": 36_500})


@contextmanager
def nameless_world():
    """The journal names each worker's host."""
    if ctypes.CDLL(None).unshare(_CLONE_NEWUTS):
        sys.exit("Only root can make a sample.")
    socket.sethostname("sample")
    try:
        with (
            warm_starts() as warm,
            closing(World(SAMPLE_ROOT, files=RATES | QUICK, popen=warm)) as world,
        ):
            yield world
    finally:
        shutil.rmtree(SAMPLE_ROOT)
