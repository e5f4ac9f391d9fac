"""What a change goes through only if it is to the library."""

from forge_agent.steps import REVISE
from harness.lifecycle.flow import block, wait_for_tickets
from harness.records.change import subject_of
from harness.records.reason import Reason
from harness.records.registry import Registry
from harness.records.ticket import Ticket
from nexus.bench.proposals import COMMISSION, WEIGH, Commissioned, Weighed
from nexus.flows.change.judging import onwards
from nexus.flows.change.moves import noting, reopened, require


def commissioned(ticket: Ticket, _: Commissioned, __: Registry) -> Ticket:
    return wait_for_tickets(ticket, "benchmarking", "benchmarking", WEIGH.work)


def weighed(ticket: Ticket, event: Weighed, registry: Registry) -> Ticket:
    require(event.subject == subject_of(ticket), "That benchmark is about other work.")
    ticket = noting(ticket, benchmark=event.words).but(wanted=())
    said = f"The benchmark: {event.words}"
    if event.verdict == "unknown":
        return block(
            ticket, Reason(said, "The benchmark gave no result."), "benchmarking", COMMISSION.work
        )
    if event.verdict == "worse":
        # Another round costs another benchmark, so a person is asked first.
        why = Reason(said, "It did worse in the benchmark.")
        return block(reopened(ticket, (said,)), why, "revising", REVISE.work)
    return onwards(noting(ticket, benchmarked=event.subject), registry)
