"""The life of a run: preparing -> running -> scored, or incomplete."""

from harness.lifecycle.flow import Flow, Row, finish, wait_for_tickets
from harness.records.reason import public
from harness.records.registry import Registry
from harness.records.ticket import FAILED, INCOMPLETE, PLATFORM, Ticket
from harness.steps.step import PlatformStep
from nexus.bench.cases import set_out
from nexus.bench.facts import BENCH, SCORED, Run, Scored, SetOut
from nexus.bench.grading import score

SET_OUT = PlatformStep(name="set_out", role=PLATFORM, perform=set_out)
SCORE = PlatformStep(name="score", role=PLATFORM, perform=score)


def _set_out(ticket: Ticket, event: SetOut, _: Registry) -> Ticket:
    known = ticket.knowing(Run.of(ticket).but(setting=event.setting))
    return wait_for_tickets(known, "running", "running", SCORE.work)


def _scored(ticket: Ticket, event: Scored, _: Registry) -> Ticket:
    known = ticket.knowing(Run.of(ticket).but(results=event.results, scripted=event.scripted))
    for void in (result for result in event.results if result.outcome == "void"):
        why = f"It does not count, since {void.ticket} was stopped from outside: {void.why}"
        return finish(known, INCOMPLETE, why)
    if not event.results:
        return finish(known, INCOMPLETE, "It has only goals, and SENTINEL's runtime is `none`.")
    return finish(known, SCORED, public(f"{event}{', by scripted agents' * event.scripted}."))


FLOW = Flow(
    name=BENCH,
    first_state="preparing",
    first_work=SET_OUT.work,
    ends=(SCORED, INCOMPLETE, FAILED),
    table=(
        Row(["preparing"], SetOut, _set_out, [SET_OUT.name]),
        Row(["running"], Scored, _scored, [SCORE.name]),
    ),
)
STEPS = (SET_OUT, SCORE)
