"""The running totals of the fleet's metrics."""

import json

from harness.base import metrics
from harness.base.metrics import MetricSamples
from harness.store import keys
from harness.store.connection import Pipeline, RedisStoreBase
from harness.tickets.change_events import EvidenceJudged, Reviewed
from harness.tickets.events import AttemptFailed, Event, PlatformFaulted, Postponed
from harness.tickets.measures import find_request, is_counted_change, split_wait
from harness.tickets.ticket import Ticket

_CAUSES = {AttemptFailed: "agent", PlatformFaulted: "platform", Postponed: "outage"}


class CounterStore(RedisStoreBase):
    def add(self, samples: MetricSamples) -> None:
        """Outside any transaction, so a lost reply may count it twice."""
        calls = self._client.pipeline(transaction=False)
        add_samples(calls, samples)
        calls.execute()

    def all(self) -> dict[tuple[str, ...], float]:
        stored = self._client.hgetall(keys.COUNTERS)
        return {tuple(json.loads(series)): float(total) for series, total in stored.items()}


def add_samples(pipe: Pipeline, samples: MetricSamples) -> None:
    for series, amount in samples:
        pipe.hincrbyfloat(keys.COUNTERS, json.dumps(series), amount)


def sample_event(before: Ticket, event: Event, after: Ticket) -> MetricSamples:
    """What an event adds to the totals. It is stored in the event's transaction."""
    samples: MetricSamples = []
    if after.finished and not after.trial:  # as on the board, a benchmark's cases do not count
        samples += metrics.FINISHED.sample(after.tenant, after.state)
        if after.state == "merged":
            samples += metrics.ROUNDS.sample(amount=after.round)
    if reason := find_request(before, event, after):
        samples += metrics.PERSON_REQUESTS.sample(reason)
    if is_counted_change(after):
        samples += _time_change(before, after)
    if cause := _CAUSES.get(type(event)):
        samples += metrics.STEP_FAILURES.sample(cause)
    if isinstance(event, PlatformFaulted) and event.lease_expired:
        samples += metrics.LEASE_EXPIRIES.sample()
    # Evidence that does not reject goes on to the critic, whose review repeats its findings.
    if isinstance(event, Reviewed) or (
        isinstance(event, EvidenceJudged) and event.judgement.verdict == "reject"
    ):
        samples += metrics.VERDICTS.sample(event.judgement.verdict)
        for severity, codes in event.judgement.codes.items():
            for code, times in codes.items():
                samples += metrics.FINDINGS.sample(severity, code, amount=times)
    return samples


def _time_change(before: Ticket, after: Ticket) -> MetricSamples:
    """Each second of a change's life goes to one step or wait, so those add up to its duration."""
    samples: MetricSamples = []
    seconds = max(0, after.updated - before.updated) if before.version else 0
    if before.work and before.work.worker:
        samples += metrics.CHANGE_STEPS.sample(before.work.step, amount=seconds)
    elif seconds:
        for wait, share in split_wait(before, seconds).items():
            samples += metrics.CHANGE_WAITS.sample(wait, amount=share)
    if after.finished:
        outcome = "merged" if after.state == "merged" else "unmerged"
        took = max(0, after.updated - after.created)
        samples += metrics.CHANGE_SECONDS.sample(after.tenant, outcome, amount=took)
    return samples
