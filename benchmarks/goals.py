"""What the scheduler spends on each ticket of a goal, in a large graph and a small one.

Usage: python -m benchmarks.goals
No step is run. Each ticket goes through the events of a first-time pass, as slots come free.
The time is that of the commits and all that follows: releases, admissions and the goal's turn.
"""

from collections.abc import Callable, Sequence
from functools import partial

from benchmarks.store import LIFE, medians, new_engine, new_ticket, timed
from harness.runner.engine import Engine
from harness.store.leases import Lease
from harness.tickets import change_events, events
from harness.tickets.ticket import PendingStep, Ticket
from nexus.daemon.pool import new_pool
from nexus.features.goals.child_tickets import FILE_TICKETS
from nexus.features.goals.schemas import GoalPlan
from nexus.features.goals.state import GoalState, TicketsFiled
from tests.product import PLAN

Shape = Callable[[int], Sequence[int]]  # which earlier tickets each one waits for
SHAPES: dict[str, Shape] = {
    "A chain": lambda n: [n - 1] * (n > 0),
    "Layers of five": lambda n: [n - 5, n - n % 5 - 1 - (n % 5 == 4)] * (n >= 5),
    "All after the first": lambda n: [0] * (n > 0),
}
STEPS = dict(zip(("plan", "review_plan", "build", "verify", "review", "merge"), LIFE, strict=True))


def claim(engine: Engine, ticket: Ticket, work: PendingStep) -> Lease:
    engine.apply(ticket, events.Claimed(fence=work.fence, step=work.step, worker="host:1"), "me")
    return Lease(ticket.tenant, ticket.id, work.fence)


def file(engine: Engine, size: int, shape: Shape) -> Ticket:
    goal = new_ticket(engine, "goal").replace(state="building", work=FILE_TICKETS.work, goal_usd=50)
    facts = GoalState(asker="me", plan=GoalPlan.model_validate(PLAN))
    goal = engine.apply(goal.with_flow_data(facts), events.Submitted(), "me")
    lease, children = claim(engine, goal, goal.work), [new_ticket(engine) for _ in range(size)]
    engine.apply(
        goal, events.ChildIdsReserved(children=[each.id for each in children]), "me", lease
    )
    held_up: dict[int, list[str]] = {number: [] for number in range(size)}
    for number, child in enumerate(children):
        for other in shape(number):
            held_up[other].append(child.id)
    for number, child in enumerate(children):
        before = tuple(children[other].id for other in shape(number))
        links = {"lineage": (goal.id,), "waits_for": before, "holds_up": tuple(held_up[number])}
        engine.apply(child.replace(goal_usd=50, **links), events.Submitted(), goal.id, lease)
    return engine.apply(goal, TicketsFiled(), "me", lease)


def take_a_step(engine: Engine, name: str) -> None:
    ticket = engine.store.tickets.get_in_tenant("acme", name)
    lease = claim(engine, ticket, ticket.work)
    for event in STEPS[ticket.work.step]:
        if isinstance(event, change_events.ContractProposed):
            event = event.replace(files=(f"src/{name}.py", f"tests/test_{name}.py"))
        engine.apply(ticket, event, ticket.work.role, lease, fence=lease.fence)


def seconds_for_each(size: int, shape: Shape) -> float:
    with new_engine() as engine:
        store, made = engine.store, list[Ticket]()
        store.scheduler.register_pool(new_pool(engine, 7), 3600)
        took = timed(lambda: made.append(file(engine, size, shape)))
        while running := sorted(store.scheduler.snapshot().slots.keys() - {made[0].id}):
            took += sum(timed(partial(take_a_step, engine, name)) for name in running)
        goal, *children = store.tickets.with_descendants([store.tickets.get(made[0].id)])
        assert [each.state for each in (goal, *children)] == ["checking", *["merged"] * size]
        return took / size


if __name__ == "__main__":
    for title, shape in SHAPES.items():
        few, many = medians(*(partial(seconds_for_each, n, shape) for n in (20, 200)), times=5)
        print(
            f"{title}: {many * 1e3:.1f} ms for each of 200, {few * 1e3:.1f} ms of 20: "
            f"{many / few:.2f} (<= 1.25)",
            flush=True,
        )
