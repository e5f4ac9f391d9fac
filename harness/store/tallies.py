"""The fleet's running totals."""

import json

from harness.measures import MetricSamples
from harness.store import keys
from harness.store.client import Pipeline, RedisConnection


class CounterStore:
    def __init__(self, link: RedisConnection) -> None:
        self._client = link.client

    def add(self, counts: MetricSamples) -> None:
        """Outside any transaction, so a lost reply may count it twice."""
        calls = self._client.pipeline(transaction=False)
        add_samples(calls, counts)
        calls.execute()

    def all(self) -> dict[tuple[str, ...], float]:
        stored = self._client.hgetall(keys.COUNTERS)
        return {tuple(json.loads(series)): float(total) for series, total in stored.items()}


def add_samples(pipe: Pipeline, counts: MetricSamples) -> None:
    for series, amount in counts:
        pipe.hincrbyfloat(keys.COUNTERS, json.dumps(series), amount)
