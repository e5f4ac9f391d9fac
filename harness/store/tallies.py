"""The fleet's running totals."""

import json

from harness.measures import Counts
from harness.store import keys
from harness.store.client import Link, Pipeline


class Tallies:
    def __init__(self, link: Link) -> None:
        self._client = link.client

    def add(self, counts: Counts) -> None:
        """Outside any transaction, so a lost reply may count it twice."""
        calls = self._client.pipeline(transaction=False)
        add_counts(calls, counts)
        calls.execute()

    def all(self) -> dict[tuple[str, ...], float]:
        stored = self._client.hgetall(keys.TALLIES)
        return {tuple(json.loads(series)): float(total) for series, total in stored.items()}


def add_counts(pipe: Pipeline, counts: Counts) -> None:
    for series, amount in counts:
        pipe.hincrbyfloat(keys.TALLIES, json.dumps(series), amount)
