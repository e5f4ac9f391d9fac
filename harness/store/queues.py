"""RQ, which delivers jobs. It does not own them: leases do.

A queue, its jobs and its workers are all named after their crew. So whatever RQ keeps about one can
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
from harness.store.connection import Pipeline, RedisConnection
from harness.store.leases import Lease, LeaseStore
from harness.tickets.admission import ScheduledStep

# RQ then waits 5 s at a time for a job, and leaves the connection's own time-out alone.
_WORKER_TTL = 20


class JobCallbacks(NamedTuple):
    """What a worker does with each job."""

    prepare: Callable[[Lease], None]  # before it forks
    begin: Callable[[], None]  # in the fork, before RQ first waits for Redis there
    perform: Callable[[Lease], None]
    clear_up: Callable[[], None]  # if the fork was killed


class JobQueues:
    def __init__(self, link: RedisConnection) -> None:
        self._link, self._client = link, link.client

    def enqueue(self, pipe: Pipeline, step: ScheduledStep) -> None:
        self._queue(step.crew).enqueue_call(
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

    def pool_names(self) -> set[str]:
        """Those that RQ keeps anything about."""
        named = re.compile(keys.queue("([0-9a-z]+)"))
        found = [*self._keys(""), *self._client.smembers(Queue.redis_queues_keys)]
        return {match[1] for key in found if (match := named.search(key.decode(errors="replace")))}

    def run_worker(self, crew: str, hands: JobCallbacks, lease_seconds: float) -> None:
        """Be one of the crew's workers."""

        class StepJob(Job):
            def perform(self) -> Any:
                hands.perform(Lease(*self.args))

        worker = _StepWorker(
            [keys.queue(crew)],
            name=f"{keys.queue(crew)}-{secrets.token_hex(4)}",
            connection=self._client,
            serializer=JSONSerializer,
            job_class=StepJob,
            worker_ttl=_WORKER_TTL,
            job_monitoring_interval=max(2, math.ceil(lease_seconds / 3)),
        )
        worker.hands, worker.leases = hands, LeaseStore(self._link)
        worker.work(logging_level="CRITICAL")

    def discard(self, crew: str) -> None:
        """Remove what RQ keeps about a crew that has gone."""
        found = self._keys(crew)
        workers = list(self._client.sscan_iter(Worker.redis_workers_keys, f"*{keys.queue(crew)}-*"))

        def writes(pipe: Pipeline) -> None:
            for key in found:
                pipe.delete(key)
            for worker in workers:
                pipe.srem(Worker.redis_workers_keys, worker)
            pipe.srem(Queue.redis_queues_keys, self._queue(crew).key)

        self._link.write(writes)

    def _keys(self, crew: str) -> list[bytes]:
        return list(self._client.scan_iter(f"rq:*:{keys.queue(crew)}*", count=10_000))

    def _queue(self, crew: str) -> Queue:
        return Queue(keys.queue(crew), connection=self._client, serializer=JSONSerializer)


def _job_id(step: ScheduledStep) -> str:
    return f"{keys.queue(step.crew)}-{step.ticket}-{step.fence}"


class _StepWorker(Worker):
    hands: JobCallbacks
    leases: LeaseStore
    _was_told = _was_killed = False

    def execute_job(self, job: Job, queue: Queue) -> None:
        self._was_told = self._was_killed = False
        lease = Lease(*job.args)
        self.hands.prepare(lease)
        super().execute_job(job, queue)
        if self._was_killed:
            self.leases.expire(lease)
            self.hands.clear_up()

    def setup_work_horse_signals(self) -> None:
        super().setup_work_horse_signals()  # type: ignore[no-untyped-call]
        self.hands.begin()

    def maintain_heartbeats(self, job: Job) -> None:
        """A fork ends by itself once it has lost its lease, unless it is frozen or stuck."""
        super().maintain_heartbeats(job)
        is_over = not self.leases.is_held(Lease(*job.args))
        if is_over and self._was_told:
            with suppress(ProcessLookupError):
                os.kill(self.horse_pid, signal.SIGKILL)
        self._was_told = is_over

    def wait_for_horse(self) -> Any:
        """Here, since RQ reports no killed fork whose job has been discarded."""
        ending = pid, status, _ = super().wait_for_horse()
        if pid and status:
            self._was_killed = True
            for number in signal.SIGTERM, signal.SIGCONT:  # on SIGTERM, git removes its lock files
                with suppress(ProcessLookupError):
                    os.killpg(pid, number)
        return ending

    def subscribe(self) -> None:
        """It takes no commands over pub/sub, whose thread would make forking unsafe."""

    def unsubscribe(self) -> None:
        pass
