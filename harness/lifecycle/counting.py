"""What an event adds to the fleet's totals. It is stored with the event, so the two agree."""

from harness import measures
from harness.measures import MetricSamples
from harness.records.change import EvidenceVerified, Reviewed
from harness.records.events import AttemptFailed, Event, Faulted, Postponed
from harness.records.ticket import Ticket

_CAUSES = {AttemptFailed: "agent", Faulted: "platform", Postponed: "outage"}


def samples_for_event(event: Event, after: Ticket) -> MetricSamples:
    counts: MetricSamples = []
    if after.finished:
        counts += measures.FINISHED.sample(after.tenant, after.state)
        if after.state == "merged":
            counts += measures.ROUNDS.sample(amount=after.round)
    if cause := _CAUSES.get(type(event)):
        counts += measures.STEP_FAILURES.sample(cause)
    if isinstance(event, Faulted) and event.lease_expired:
        counts += measures.LEASE_EXPIRIES.sample()
    # Evidence that does not reject goes on to the critic, whose judgement repeats its findings.
    if isinstance(event, Reviewed) or (
        isinstance(event, EvidenceVerified) and event.judgement.verdict == "reject"
    ):
        counts += measures.VERDICTS.sample(event.judgement.verdict)
        for severity, codes in event.judgement.codes.items():
            for code, times in codes.items():
                counts += measures.FINDINGS.sample(severity, code, amount=times)
    return counts
