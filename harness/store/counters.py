"""What an event adds to the fleet's totals. It is stored with the event, so the two agree."""

import json

from harness.base import metrics
from harness.base.metrics import MetricSamples
from harness.store import keys
from harness.store.connection import Pipeline, RedisConnection
from harness.tickets.change import EvidenceVerified, Reviewed
from harness.tickets.events import AttemptFailed, Event, Faulted, Postponed
from harness.tickets.ticket import Ticket


# FOLDED: The fleet's running totals.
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


_CAUSES = {AttemptFailed: "agent", Faulted: "platform", Postponed: "outage"}


def samples_for_event(event: Event, after: Ticket) -> MetricSamples:
    counts: MetricSamples = []
    if after.finished:
        counts += metrics.FINISHED.sample(after.tenant, after.state)
        if after.state == "merged":
            counts += metrics.ROUNDS.sample(amount=after.round)
    if cause := _CAUSES.get(type(event)):
        counts += metrics.STEP_FAILURES.sample(cause)
    if isinstance(event, Faulted) and event.lease_expired:
        counts += metrics.LEASE_EXPIRIES.sample()
    # Evidence that does not reject goes on to the critic, whose judgement repeats its findings.
    if isinstance(event, Reviewed) or (
        isinstance(event, EvidenceVerified) and event.judgement.verdict == "reject"
    ):
        counts += metrics.VERDICTS.sample(event.judgement.verdict)
        for severity, codes in event.judgement.codes.items():
            for code, times in codes.items():
                counts += metrics.FINDINGS.sample(severity, code, amount=times)
    return counts
