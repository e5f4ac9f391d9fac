"""The change flow's extra transitions for a change to the library, which is benchmarked."""

from forge_agent.steps import REVISE
from harness.config.registry import Registry
from harness.tickets.change import review_subject
from harness.tickets.flow import Transition, advance, block, wait_for_tickets
from harness.tickets.ticket import Ticket, TicketReason
from nexus.changes.transitions.common import require, start_next_round, update_change
from nexus.changes.transitions.review import advance_to_merge
from nexus.features.learning.benchmark.library_check import (
    COMPARE_BENCHMARK,
    START_BENCHMARK,
    BenchmarkCompared,
    BenchmarkStarted,
)


def start_benchmark(ticket: Ticket) -> Ticket:
    return advance(ticket.replace(wanted=()), "benchmarking", START_BENCHMARK.work)


def on_benchmark_started(ticket: Ticket, _: BenchmarkStarted, __: Registry) -> Ticket:
    return wait_for_tickets(ticket, "benchmarking", "benchmarking", COMPARE_BENCHMARK.work)


def on_benchmark_compared(ticket: Ticket, event: BenchmarkCompared, registry: Registry) -> Ticket:
    require(event.subject == review_subject(ticket), "That benchmark is about other work.")
    ticket = update_change(ticket, benchmark=event.words).replace(wanted=())
    summary = f"The benchmark: {event.words}"
    if event.verdict == "unknown":
        why = TicketReason(summary, "The benchmark gave no result.")
        return block(ticket, why, "benchmarking", START_BENCHMARK.work)
    if event.verdict == "worse":
        # Another round costs another benchmark, so a person is asked first.
        why = TicketReason(summary, "It did worse in the benchmark.")
        return block(start_next_round(ticket, (summary,)), why, "revising", REVISE.work)
    return advance_to_merge(update_change(ticket, benchmarked=event.subject), registry)


_STEPS = (START_BENCHMARK.name, COMPARE_BENCHMARK.name)
TRANSITIONS = (
    Transition(["benchmarking"], BenchmarkStarted, on_benchmark_started, [START_BENCHMARK.name]),
    Transition(["benchmarking"], BenchmarkCompared, on_benchmark_compared, _STEPS),
)
