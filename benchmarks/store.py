"""What `status` costs after much history, and how many running steps one Redis carries.

Usage: python -m benchmarks.store
It runs on a private Redis, with the shipped settings.
"""

import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from harness.base.settings import Settings
from harness.config.registry import build_registry
from harness.runner.engine import Engine
from harness.store.leases import Lease
from harness.store.scheduler import ScheduleUpdate
from harness.store.shared import open_store
from harness.tickets import change, change_events, events
from harness.tickets.admission import ScheduledStep
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Decision, SavedCommits, Ticket
from nexus.daemon.pool import new_pool
from nexus.daemon.reconciler import reconcile
from tests.catalog import CATALOG
from tests.world import OPENFLOWS

HEAD, CONTRACT = "a" * 40, "c" * 64
APPROVE = change.ReviewOutcome(subject=f"{HEAD}:{CONTRACT}", verdict="approve", review="e" * 64)
PLAN = Decision(gate="planning", subject=CONTRACT, actor="sentinel", outcome="approve")
SAVED = events.CommitsSaved(commits=SavedCommits(base="b" * 40, head=HEAD, bundle="d" * 64))
# What a ticket that passes first time goes through, step by step. Each is claimed first.
LIFE = [
    [
        events.PromptStored(step="plan", prompt=CONTRACT),
        change_events.ContractProposed(contract=CONTRACT),
    ],
    [events.Decided(decision=PLAN)],
    [
        events.PromptStored(step="build", prompt=CONTRACT),
        SAVED,
        change_events.RedProved(
            proof=change.RedProofRef(commit=HEAD, blob="0" * 64), summary="test_it"
        ),
        SAVED,
        change_events.PushStarted(head=HEAD, title="A change"),
        change_events.PullRequestOpened(pr=change.PullRequest(number=1, head=HEAD)),
        change_events.HandedOff(head=HEAD, tree=HEAD),
    ],
    [change_events.EvidenceJudged(judgement=APPROVE)],
    [change_events.Reviewed(judgement=APPROVE)],
    [
        change_events.MergeStarted(subject=APPROVE.subject, commit=HEAD),
        change_events.Merged(commit=HEAD),
    ],
]


@contextmanager
def new_engine() -> Iterator[Engine]:
    agents = {role: {"max_instances": 100_000} for role in ("forge", "sentinel")}
    settings = {"agents": agents, "merge": {"approval": "auto"}, "limits": {"lease_seconds": 3600}}
    with tempfile.TemporaryDirectory() as folder:
        home = Settings({"OPENFLOWS_HOME": folder})
        with open_store(home) as store:
            store.tenants.add(Tenant(name="acme", path="/nowhere", base="trunk"))
            yield Engine(home, build_registry(settings), CATALOG, store)


def new_ticket(engine: Engine) -> Ticket:
    name, body = engine.store.tickets.next_id(), "Some words about the change. " * 10
    return Ticket(
        id=name, tenant="acme", flow="change", title="Change", body=body, base="trunk", branch=name
    )


def merge_one_ticket(engine: Engine) -> None:
    ticket = engine.apply(new_ticket(engine), events.Submitted(), "me")
    for outcomes in LIFE:
        work = ticket.work
        claim = events.Claimed(fence=work.fence, step=work.step, worker="host:1")
        ticket, lease = (
            engine.apply(ticket, claim, work.role),
            Lease("acme", ticket.id, work.fence),
        )
        for event in outcomes:
            ticket = engine.apply(ticket, event, work.role, lease, fence=work.fence)
    assert ticket.state == "merged"


def medians(*measures: Callable[[], float], times: int) -> list[float]:
    rounds = [[measure() for measure in measures] for _ in range(times)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def timed(action: Callable[[], object]) -> float:
    started = time.monotonic()
    action()
    return time.monotonic() - started


def with_history() -> None:
    with ExitStack() as stack:
        both = [stack.enter_context(new_engine()) for _ in range(2)]
        for engine, finished in zip(both, (100, 10_000), strict=True):
            for _ in range(finished):
                ticket = engine.apply(new_ticket(engine), events.Submitted(), "me")
                engine.apply(ticket, events.Cancelled(actor="me"), "me")
            for _ in range(20):
                engine.apply(new_ticket(engine), events.Submitted(), "me")

        def status(engine: Engine) -> float:
            words, env = [OPENFLOWS, "status"], {**engine.settings.environ, "PATH": os.defpath}
            return timed(lambda: subprocess.run(words, env=env, check=True, capture_output=True))

        few, many = medians(*(lambda p=p: status(p) for p in both), times=15)
        print(
            f"status: {many:.2f} s after 10,000, {few:.2f} s after 100: {many / few:.2f} (<= 1.5)"
        )


def running_step(pool: str, number: int, now: float) -> ScheduledStep:
    claims = [f"src/part{number}.py", f"tests/test_part{number}.py"]
    step = ScheduledStep(
        f"T-{10**6 + number}", "acme", "", "forge", "", 1, now, number, pool, "trunk"
    )
    return step._replace(claims=claims, holds=True, begun=True)


def steps_a_second(engine: Engine, writers: int, lives: int = 16) -> float:
    def write() -> None:
        for _ in range(lives // writers):
            merge_one_ticket(engine)

    processes = [multiprocessing.get_context("fork").Process(target=write) for _ in range(writers)]
    started = time.monotonic()
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        assert process.exitcode == 0
    return lives * (len(LIFE) + 1) / (time.monotonic() - started)


def with_many_agents() -> None:
    """For sizing. The steps have slots and leases, and no process stands behind them."""
    with new_engine() as engine:
        store, pool, running = engine.store, new_pool(engine, 100_000), 0
        store.scheduler.register_pool(pool, 3600)
        for wanted in 10, 100, 1000, 10_000:
            steps = [running_step(pool.name, n, store.now()) for n in range(running, wanted)]
            store.connection.write(
                partial(store.scheduler.write, moves=ScheduleUpdate(admitted=tuple(steps)))
            )
            for step in steps:
                store.leases.renew(Lease("acme", step.ticket, 1), 3600)
            running = wanted
            [tick] = medians(lambda: timed(lambda: reconcile(engine)), times=9)
            alone, together = (steps_a_second(engine, writers) for writers in (1, 8))
            print(
                f"{running:,} running: {alone:.0f} changes of step a second from one writer, "
                f"{together:.0f} from 8; the reconciler's tick takes {tick * 1e3:.1f} ms"
            )


if __name__ == "__main__":
    with_history()
    with_many_agents()
