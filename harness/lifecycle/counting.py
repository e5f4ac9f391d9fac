"""What an event adds to the fleet's totals. It is stored with the event, so the two agree."""

from harness import measures
from harness.measures import Counts
from harness.records.change import Reviewed, Verified
from harness.records.events import AttemptFailed, Event, Faulted, Postponed
from harness.records.ticket import Ticket

_CAUSES = {AttemptFailed: "agent", Faulted: "platform", Postponed: "outage"}


def counts_of(event: Event, after: Ticket) -> Counts:
    counts: Counts = []
    if after.finished:
        counts += measures.FINISHED.of(after.tenant, after.state)
        if after.state == "merged":
            counts += measures.ROUNDS.of(amount=after.round)
    if cause := _CAUSES.get(type(event)):
        counts += measures.SETBACKS.of(cause)
    if isinstance(event, Faulted) and event.lease_expired:
        counts += measures.LEASE_EXPIRIES.of()
    # Evidence that does not reject goes on to the critic, whose judgement repeats its findings.
    if isinstance(event, Reviewed) or (
        isinstance(event, Verified) and event.judgement.verdict == "reject"
    ):
        counts += measures.VERDICTS.of(event.judgement.verdict)
        for severity, codes in event.judgement.codes.items():
            for code, times in codes.items():
                counts += measures.FINDINGS.of(severity, code, amount=times)
    return counts
