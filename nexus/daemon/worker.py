"""An RQ worker, which runs each job in a fork of its own."""

import fcntl
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from harness.base.linux import create_memory_file
from harness.base.record import Record
from harness.hosts.factory import load_adapters
from harness.jobs import run_job
from harness.runner.engine import Engine
from harness.sandbox.providers.factory import create_provider
from harness.store.leases import Lease
from harness.store.queues import JobCallbacks
from nexus.daemon.processes import exit_with_parent


class RunningStepsLock:
    """A lock that each running step shares. The kernel releases it however the step ends.

    The store cannot tell, since a cancelled attempt has left it and is still saving its work.
    """

    def __init__(self) -> None:
        self._file = create_memory_file("running-steps")

    @contextmanager
    def hold_shared(self) -> Iterator[None]:
        fcntl.lockf(self._file, fcntl.LOCK_SH)
        try:
            yield
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN)

    def try_exclusive(self) -> bool:
        """True if no step is running. After that, none can start."""
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        os.close(self._file)


def run_worker(engine: Engine, pool: str, running: RunningStepsLock) -> None:
    worker, store, registry = os.getpid(), engine.store, engine.registry

    @cache
    def preload(tenant: str) -> None:
        if any(known.name == tenant and known.is_hosted for known in store.tenants.all()):
            load_adapters()

    def set_up_fork() -> None:
        exit_with_parent(worker)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # RQ ignores it, which children inherit

    def perform(lease: Lease) -> None:
        with running.hold_shared():
            run_job(engine, f"{socket.gethostname()}:{worker}", lease)

    sweep = create_provider(engine.settings, registry.workspace).sweep
    callbacks = JobCallbacks(lambda lease: preload(lease.tenant), set_up_fork, perform, sweep)
    store.queues.run_worker(pool, callbacks, registry.limits.lease_seconds)


def build_validators(record: type[Record] = Record) -> None:
    """Build every record's pydantic validator before forking, so that no job has to."""
    record.model_rebuild()
    for kind in record.__subclasses__():
        build_validators(kind)
