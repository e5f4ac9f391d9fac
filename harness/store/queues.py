"""RQ, which delivers jobs. It does not own them: leases do."""

from collections.abc import Callable
from typing import Any

from rq import Queue, Worker
from rq.job import Job
from rq.serializers import JSONSerializer

from harness.lifecycle.admission import Due
from harness.store import keys
from harness.store.client import Client, Pipeline


class Queues:
    def __init__(self, client: Client) -> None:
        self._client = client

    def enqueue(self, pipe: Pipeline, step: Due) -> None:
        self._queue(step.crew).enqueue_call(
            "openflows.step",  # a label: workers never import what a job names
            args=(step.ticket, step.fence),
            job_id=f"{step.ticket}-{step.fence}",
            timeout=-1,
            result_ttl=0,
            failure_ttl=60,
            pipeline=pipe,
        )

    def work(self, crew: str, perform: Callable[[str, int], None]) -> None:
        """Be one of the crew's workers: call `perform(ticket, fence)` in a fork for each job."""

        class StepJob(Job):
            def perform(self) -> Any:
                perform(*self.args)

        worker = _QuietWorker(
            [keys.queue(crew)],
            connection=self._client,
            serializer=JSONSerializer,
            job_class=StepJob,
        )
        worker.work(logging_level="CRITICAL")

    def discard(self, crew: str) -> None:
        """Remove what RQ keeps about a crew that has gone."""
        queue = self._queue(crew)
        taken = queue.intermediate_queue.get_job_ids() + queue.started_job_registry.get_job_ids(
            cleanup=False
        )
        workers = Worker.all_keys(queue=queue)
        pipe = self._client.pipeline()
        for job in (*queue.job_ids, *taken):
            pipe.delete(Job.key_for(job))
        for worker in workers:
            pipe.delete(worker).srem(Worker.redis_workers_keys, worker)
        pipe.srem(Queue.redis_queues_keys, queue.key)
        pipe.delete(queue.key, queue.intermediate_queue_key, f"rq:workers:{queue.name}")
        pipe.delete(queue.started_job_registry.key, queue.failed_job_registry.key)
        pipe.execute()

    def _queue(self, crew: str) -> Queue:
        return Queue(keys.queue(crew), connection=self._client, serializer=JSONSerializer)


class _QuietWorker(Worker):
    """Takes no commands over pub/sub. Their thread would make forking unsafe, and leases do it."""

    def subscribe(self) -> None:
        pass

    def unsubscribe(self) -> None:
        pass
