"""What `stats` costs over a long history and a short one.

Usage: python -m benchmarks.stats
Each ticket has merged, after three steps with a model. The time is that of reading them and
making every table, without the command's start.
"""

from contextlib import ExitStack
from functools import partial

from benchmarks.store import medians, new_engine, new_ticket, timed
from harness.runner.engine import Engine
from harness.tickets.change import ChangeState
from harness.tickets.events import Submitted
from harness.tickets.flow import finish
from harness.tickets.ticket import PendingStep
from nexus.features.learning.stats import (
    DIMENSIONS,
    RevertedCommitIndex,
    group_outcomes,
    load_outcomes,
)


def fill(engine: Engine, many: int) -> None:
    store = engine.store
    store.connection.client.config_set("appendfsync", "no")
    for number in range(many):
        facts = ChangeState(lines=number % 400, first_verdict="approve", was_approved=True)
        ticket = finish(new_ticket(engine).with_flow_data(facts), "merged")
        store.tickets.commit(ticket, Submitted(), lambda new: new, actor="me", lease_seconds=60)
        for fence, step in enumerate(("plan", "build", "review")):
            work = PendingStep(step=step, role="forge", fence=fence)
            store.ledger.record_model(ticket, work, f"model-{number % 3}")
            store.ledger.charge(ticket, work, 0.1)


def count(engine: Engine, many: int) -> None:
    found = load_outcomes(engine, "acme", 0, RevertedCommitIndex({}, set()))
    tables = [group_outcomes(found, by) for by in ([], *([dimension] for dimension in DIMENSIONS))]
    assert tables[0][0].tickets == many


if __name__ == "__main__":
    with ExitStack() as stack:
        runs = []
        for size in 1000, 10_000:
            fill(engine := stack.enter_context(new_engine()), size)
            runs.append(partial(timed, partial(count, engine, size)))
        few, many = medians(*runs, times=5)
    print(
        f"10,000 tickets: {many * 1e3:.0f} ms; 1,000: {few * 1e3:.0f} ms: {many / few:.1f} (<= 12)"
    )
