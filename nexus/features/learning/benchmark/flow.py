"""The life of a run: preparing -> running -> scored, or incomplete."""

from harness.config.registry import Registry
from harness.runner.step import PlatformStep
from harness.tickets.flow import Flow, Transition, finish, wait_for_tickets
from harness.tickets.ticket import FAILED, INCOMPLETE, NEXUS_ROLE, Ticket, public_reason
from nexus.features.learning.benchmark import runs
from nexus.features.learning.benchmark.cases import create_cases
from nexus.features.learning.benchmark.grading import score_run
from nexus.features.learning.benchmark.runs import (
    BenchmarkCasesCreated,
    BenchmarkRun,
    BenchmarkScored,
)

CREATE_CASES = PlatformStep(name="set_out", role=NEXUS_ROLE, perform=create_cases)
SCORE = PlatformStep(name="score", role=NEXUS_ROLE, perform=score_run)


def _on_cases_created(ticket: Ticket, event: BenchmarkCasesCreated, _: Registry) -> Ticket:
    ticket = ticket.with_flow_data(BenchmarkRun.of(ticket).replace(setting=event.setting))
    return wait_for_tickets(ticket, "running", "running", SCORE.work)


def _on_scored(ticket: Ticket, event: BenchmarkScored, _: Registry) -> Ticket:
    run = BenchmarkRun.of(ticket).replace(results=event.results, scripted=event.scripted)
    ticket = ticket.with_flow_data(run)
    if void := next((result for result in event.results if result.outcome == "void"), None):
        why = f"It does not count, since {void.ticket} was stopped from outside: {void.why}"
        return finish(ticket, INCOMPLETE, why)
    if not event.results:
        return finish(ticket, INCOMPLETE, "It has only goals, and SENTINEL's runtime is `none`.")
    summary = f"{event}, by scripted agents." if event.scripted else f"{event}."
    return finish(ticket, runs.SCORED, public_reason(summary))


FLOW = Flow(
    name=runs.BENCH,
    first_state="preparing",
    first_work=CREATE_CASES.work,
    ends=(runs.SCORED, INCOMPLETE, FAILED),
    table=(
        Transition(["preparing"], BenchmarkCasesCreated, _on_cases_created, [CREATE_CASES.name]),
        Transition(["running"], BenchmarkScored, _on_scored, [SCORE.name]),
    ),
)
STEPS = (CREATE_CASES, SCORE)
