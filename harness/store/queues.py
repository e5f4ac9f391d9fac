"""The RQ queues that deliver jobs to workers. Leases, not RQ, decide who owns a step.

A queue, its jobs and its workers are all named after their pool. So whatever RQ keeps about one can
be found, even the keys that a worker wrote after it had been given up for dead.
"""

import math
import os
import re
import secrets
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from rq import Queue, Worker
from rq.job import Job
from rq.serializers import JSONSerializer

from harness.store import keys
from harness.store.connection import Pipeline, RedisStoreBase
from harness.store.leases import Lease, LeaseStore
from harness.tickets.admission import ScheduledStep

# RQ then waits 5 s at a time for a job, and leaves the connection's own time-out alone.
_WORKER_TTL = 20


class JobCallbacks(NamedTuple):
    """What a worker does with each job."""

    prepare: Callable[[Lease], None]  # before it forks
    begin: Callable[[], None]  # in the fork, before RQ first waits for Redis there
    perform: Callable[[Lease], None]
    clean_up: Callable[[], None]  # if the fork was killed


class JobQueues(RedisStoreBase):
    def enqueue(self, pipe: Pipeline, step: ScheduledStep) -> None:
        self._queue(step.pool).enqueue_call(
            "openflows.step",  # a label: workers never import what a job names
            args=(step.tenant, step.ticket, step.fence),
            job_id=_job_id(step),
            timeout=-1,
            result_ttl=0,
            failure_ttl=60,
            pipeline=pipe,
        )

    def has(self, step: ScheduledStep) -> bool:
        return bool(self._client.exists(Job.key_for(_job_id(step))))

    def list_pools(self) -> set[str]:
        """The pools that RQ has any key for."""
        named = re.compile(keys.queue("([0-9a-z]+)"))
        found = [*self._keys(""), *self._client.smembers(Queue.redis_queues_keys)]
        return {match[1] for key in found if (match := named.search(key.decode(errors="replace")))}

    def run_worker(self, pool: str, callbacks: JobCallbacks, lease_seconds: float) -> None:
        """Run one of the pool's workers in this process."""

        class StepJob(Job):
            def perform(self) -> Any:
                callbacks.perform(Lease(*self.args))

        worker = _StepWorker(
            [keys.queue(pool)],
            name=f"{keys.queue(pool)}-{secrets.token_hex(4)}",
            connection=self._client,
            serializer=JSONSerializer,
            job_class=StepJob,
            worker_ttl=_WORKER_TTL,
            job_monitoring_interval=max(2, math.ceil(lease_seconds / 3)),
        )
        worker.callbacks, worker.leases = callbacks, LeaseStore(self._connection)
        worker.work(logging_level="CRITICAL")

    def discard(self, pool: str) -> None:
        """Remove what RQ keeps about a pool that has gone."""
        found = self._keys(pool)
        workers = list(self._client.sscan_iter(Worker.redis_workers_keys, f"*{keys.queue(pool)}-*"))

        def writes(pipe: Pipeline) -> None:
            for key in found:
                pipe.delete(key)
            for worker in workers:
                pipe.srem(Worker.redis_workers_keys, worker)
            pipe.srem(Queue.redis_queues_keys, self._queue(pool).key)

        self._connection.write(writes)

    def _keys(self, pool: str) -> list[bytes]:
        return list(self._client.scan_iter(f"rq:*:{keys.queue(pool)}*", count=10_000))

    def _queue(self, pool: str) -> Queue:
        return Queue(keys.queue(pool), connection=self._client, serializer=JSONSerializer)


def _job_id(step: ScheduledStep) -> str:
    return f"{keys.queue(step.pool)}-{step.ticket}-{step.fence}"


class _StepWorker(Worker):
    callbacks: JobCallbacks
    leases: LeaseStore
    _had_lost_lease = _was_killed = False

    def execute_job(self, job: Job, queue: Queue) -> None:
        self._had_lost_lease = self._was_killed = False
        lease = Lease(*job.args)
        self.callbacks.prepare(lease)
        super().execute_job(job, queue)
        if self._was_killed:
            self.leases.expire(lease)
            self.callbacks.clean_up()

    def setup_work_horse_signals(self) -> None:
        super().setup_work_horse_signals()  # type: ignore[no-untyped-call]
        self.callbacks.begin()

    def maintain_heartbeats(self, job: Job) -> None:
        """Kill a fork that has lost its lease and not exited by itself."""
        super().maintain_heartbeats(job)
        is_over = not self.leases.is_held(Lease(*job.args))
        if is_over and self._had_lost_lease:
            with suppress(ProcessLookupError):
                os.kill(self.horse_pid, signal.SIGKILL)
        self._had_lost_lease = is_over

    def wait_for_horse(self) -> Any:
        """Detect a killed fork here, since RQ does not if its job was discarded."""
        ending = pid, status, _ = super().wait_for_horse()
        if pid and status:
            self._was_killed = True
            for number in signal.SIGTERM, signal.SIGCONT:  # on SIGTERM, git removes its lock files
                with suppress(ProcessLookupError):
                    os.killpg(pid, number)
        return ending

    def subscribe(self) -> None:
        """Disable RQ's pub/sub commands, whose thread would make forking unsafe."""

    def unsubscribe(self) -> None:
        pass
