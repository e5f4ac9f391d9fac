"""Two NEXUS processes and two hosts of workers on one Redis, and the harm that can be done them.

Each has a state folder of its own. Whatever is killed is started again, as systemd would.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import redis
from rq import Queue
from rq.serializers import JSONSerializer

from harness.base.settings import Settings
from harness.store import keys
from harness.store.shared import open_store
from tests.faults.network import NEAR, Network
from tests.redis_server import PASSWORD, RedisServer, certificate

LEASE = 3
NEXUSES, HOSTS = ["nexus0", "nexus1"], ["near", "far"]


def family(pid):
    """It and its descendants, parents first."""
    yield pid
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in listing.read_text().split():
                yield from family(int(child))


def signal_each(pids, number):
    signalled = []
    with suppress(OSError):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
                signalled.append(pid)
    return signalled


class Fleet:
    def __init__(self, world, brand="redis", *, apart=False):
        """`apart`: the host `far` has a network of its own, and comes in over TLS."""
        self.world, self._stack = world, ExitStack()
        self.processes, self._commands, self._frozen = {}, {}, {}
        self.traps = {}  # by point: what to do there, once
        self.passed, self.acknowledged, self._repairs = [], [], []
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            self._listener.bind(str(scratch / "traps"))
            self._listener.listen(64)
            self._trapped = [
                sys.executable,
                Path(__file__).with_name("trapped.py"),
                scratch / "traps",
            ]
            self._prefixes, self._urls, options = {}, {}, {}
            if apart:
                self.network = stack.enter_context(closing(Network()))
                cert, key = certificate(scratch, NEAR)
                options = {"prefix": self.network.near, "bind": NEAR, "tls_port": 6379}
                options |= {"tls_cert_file": cert, "tls_key_file": key, "tls_auth_clients": "no"}
                self._prefixes["far"] = self.network.far
                self._urls["far"] = f"rediss://:{PASSWORD}@{NEAR}:6379?ssl_ca_certs={cert}"
            self.redis = stack.enter_context(closing(RedisServer(scratch, brand, **options)))
            world.env["OPENFLOWS_REDIS_URL"] = self.redis.url
            world.configure(limits={"lease_seconds": LEASE, "poll_seconds": 0.5})
            world.configure(merge={"approval": "auto"})
            self.store = stack.enter_context(open_store(Settings(world.env)))
            self._stack = stack.pop_all()

    def start(self, name, *words):
        self._commands[name] = words = words or self._commands[name]
        own = {
            "OPENFLOWS_HOME": str(self.world.root / name),
            "OPENFLOWS_REDIS_URL": self._urls.get(name, self.redis.url),
        }
        with (self.world.root / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [*self._prefixes.get(name, ()), *self._trapped, *words],
                env=self.world.env | own,
                cwd=self.world.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start_all(self):
        """If the far host is apart, it begins alone."""
        for name in NEXUSES:
            self.start(name, "serve", "--workers=0")
        for name in self._prefixes or HOSTS:
            self.start(name, "worker", "--workers=2")
        self.until(self.is_whole, "the fleet")

    def is_whole(self):
        """Every process is on shift."""
        are_up = all(self.said(name).lower().count("up with") for name in self.processes)
        live = len(self.store.scheduler.snapshot().live_pools) == len(self.processes)
        return are_up and live and not self._repairs and self.leader

    def said(self, name):
        return (self.world.root / f"{name}.log").read_text()

    @property
    def leader(self):
        pid = self.store.locks.leader().partition(":")[2]
        return next((name for name, p in self.processes.items() if str(p.pid) == pid), None)

    def owner_of(self, pid):
        return next((name for name, p in self.processes.items() if pid in family(p.pid)), None)

    def until(self, holds, what, seconds=150):
        """Everything happens in here: traps spring, repairs are made, and the dead are started."""
        deadline, look = time.monotonic() + seconds, 0
        while True:
            if select.select([self._listener], [], [], 0.1)[0]:
                self._answer_a_trap()
            if (now := time.monotonic()) < look:
                continue
            look = now + 0.2
            self.repair()
            with suppress(redis.ConnectionError):
                if value := holds():
                    return value
            assert now < deadline, f"never saw: {what}\n{self.story()}"

    def story(self):
        logs = (f"{name}: {self.said(name)[-1500:]}" for name in self.processes)
        return "\n".join([self.world.openflows("journal").out, *logs])

    def _answer_a_trap(self):
        with self._listener.accept()[0] as line:
            if not (message := line.recv(4096)):
                return
            trap = json.loads(message)
            self.passed.append(trap["point"])
            if trap.get("stored"):
                self.acknowledged.append(trap["stored"])
            if trap.get("kept"):
                (self.world.plays / f"kept-{trap['kept']}").touch()
            for harm in self.traps.pop(trap["point"], ()):
                harm(trap["pid"])

    def repair(self):
        for repair in list(self._repairs):
            is_due, action = repair
            with suppress(redis.ConnectionError):
                if is_due():
                    self._repairs.remove(repair)
                    action()
        for name, process in self.processes.items():
            if process.poll() is not None and self.redis.is_up:
                # Unless it was killed, only one that found no Redis as it started may have ended.
                was_up = "up with" in self.said(name).lower()
                assert process.returncode == -signal.SIGKILL or not was_up, self.said(name)
                (self.world.root / f"{name}.log").rename(
                    self.world.root / f"{name}.{process.pid}.log"
                )
                self.start(name)

    def later(self, when, action):
        """`when` is a number of seconds, or a condition."""
        due = None if callable(when) else time.monotonic() + when
        self._repairs.append((when if due is None else lambda: time.monotonic() > due, action))

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def freeze(self, name):
        """As a paused virtual machine is. Twice, for what was forked during the first."""
        for _ in range(2):
            stopped = signal_each(family(self.processes[name].pid), signal.SIGSTOP)
            self._frozen[name] = {*self._frozen.get(name, ()), *stopped}

    def thaw(self, name):
        signal_each(self._frozen.pop(name, ()), signal.SIGCONT)

    def deliver_again(self):
        """Every job that has a slot, once more to each pool."""
        snapshot = self.store.scheduler.snapshot()
        for slot in snapshot.slots.values():
            for pool in (pool for pool in snapshot.live_pools if pool.workers):
                queue = Queue(keys.queue(pool.name), self.redis.client, serializer=JSONSerializer)
                job = (slot.tenant, slot.ticket, slot.fence)
                name = f"{queue.name}-{slot.ticket}-again"
                queue.enqueue_call("again", job, timeout=-1, result_ttl=0, job_id=name)

    def stop(self):
        """As an operator would. Returns the exit statuses."""
        self.until(self.is_whole, "the fleet, whole again")
        # What a dead host sent into a cut arrives once that is mended. The next audit removes it.
        schedule, queues = self.store.scheduler, self.store.queues
        self.until(lambda: queues.list_pools() <= schedule.snapshot().pools.keys(), "the audit")
        for process in self.processes.values():
            process.terminate()
        stopping, self.processes = self.processes, {}
        try:
            self.until(lambda: None not in [p.poll() for p in stopping.values()], "their end", 60)
        finally:
            self.processes = stopping
        return {name: process.returncode for name, process in stopping.items()}

    def close(self):
        for name in self.processes:
            self.thaw(name)
            self.kill(name)
        self._stack.close()
