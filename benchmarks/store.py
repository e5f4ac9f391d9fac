"""What the store costs beside bare RQ and bare Redis, with much history, and with many agents.

Usage: python -m benchmarks.store
Each pair takes turns on one private Redis, with the shipped settings.
"""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from rq import Queue
from rq.serializers import JSONSerializer

from harness.base.settings import Settings
from harness.config.registry import build_registry
from harness.runner.engine import Engine, FlowCatalog
from harness.runner.step import PlatformStep
from harness.store.leases import Lease
from harness.store.scheduler import ScheduleUpdate
from harness.store.shared import open_store
from harness.tickets import change, change_events, events
from harness.tickets.admission import ScheduledStep
from harness.tickets.flow import Flow, Transition, finish
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE, Decision, SavedCommits, Ticket
from nexus.daemon.loop import start_daemon
from nexus.daemon.pool import new_pool
from nexus.daemon.reconciler import reconcile
from tests.catalog import CATALOG
from tests.world import OPENFLOWS

STARTED, START = os.pipe()  # a job says when it began
BARE_WORKER = """
import os, sys, time, redis, rq.job, rq.serializers
class Job(rq.job.Job):
    perform = lambda job: os.write(1, b"%20.9f" % time.monotonic())
client, json = redis.Redis(unix_socket_path=sys.argv[1]), rq.serializers.JSONSerializer
rq.Worker(["bare"], connection=client, serializer=json, job_class=Job).work(logging_level="ERROR")
"""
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


def say_when(*_: object) -> events.Event:
    os.write(START, b"%20.9f" % time.monotonic())
    return events.ResultSubmitted(result="")


NOTHING = PlatformStep("nothing", NEXUS_ROLE, say_when)
ENDS = Transition(["busy"], events.ResultSubmitted, lambda ticket, *_: finish(ticket, "done"))
FLOWS = [*CATALOG.flows.values(), Flow("nothing", "busy", NOTHING.work, [ENDS])]


@contextmanager
def new_engine() -> Iterator[Engine]:
    agents = {role: {"max_instances": 100_000} for role in ("forge", "sentinel")}
    settings = {"agents": agents, "merge": {"approval": "auto"}, "limits": {"lease_seconds": 3600}}
    with tempfile.TemporaryDirectory() as folder:
        home = Settings({"OPENFLOWS_HOME": folder})
        with open_store(home) as store:
            store.tenants.add(Tenant(name="acme", path="/nowhere", base="trunk"))
            catalog = FlowCatalog(FLOWS, [*CATALOG.steps.values(), NOTHING])
            yield Engine(home, build_registry(settings), catalog, store)


def new_ticket(engine: Engine, flow: str = "change") -> Ticket:
    name, words = engine.store.tickets.next_id(), "Some words about the change. " * 10
    return Ticket(
        id=name, tenant="acme", flow=flow, title="A change", body=words, base="trunk", branch=name
    )


def live_a_life(engine: Engine) -> int:
    """Returns the number of transitions."""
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
    return ticket.version


def medians(*measures: Callable[[], float], times: int) -> list[float]:
    rounds = [[measure() for measure in measures] for _ in range(times)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def timed(action: Callable[[], object]) -> float:
    started = time.monotonic()
    action()
    return time.monotonic() - started


def until_it_starts(action: Callable[[], object]) -> float:
    time.sleep(0.05)  # for the worker to be idle again
    started = time.monotonic()
    action()
    return float(os.read(STARTED, 20)) - started


def dispatch(engine: Engine) -> float:
    """From before the commit, to the step's own first line: so with the claim, a second commit."""
    ticket = new_ticket(engine, "nothing")
    return until_it_starts(lambda: engine.apply(ticket, events.Submitted(), "me"))


def against_bare_rq() -> None:
    with new_engine() as engine, start_daemon(engine, new_pool(engine, 1)):
        queue = Queue("bare", engine.store.connection.client, serializer=JSONSerializer)
        words = [sys.executable, "-c", BARE_WORKER, engine.settings.home / "redis/redis.sock"]
        with subprocess.Popen(words, stdout=START) as worker:
            bare, ours = medians(
                lambda: until_it_starts(lambda: queue.enqueue_call("any", result_ttl=0)),
                lambda: dispatch(engine),
                times=200,
            )
            worker.kill()
    print(f"Dispatch: {ours * 1e3:.1f} ms, bare RQ {bare * 1e3:.1f} ms: {ours / bare:.2f} (<= 2)")


def against_bare_redis() -> None:
    with new_engine() as engine:
        engine.store.scheduler.register_pool(new_pool(engine, 8), 3600)
        client, record = engine.store.connection.client, new_ticket(engine).model_dump_json()

        def bare() -> float:
            started = time.monotonic()
            for _ in range(21):
                with client.pipeline() as pipe:
                    pipe.watch("record")
                    pipe.multi()
                    pipe.xadd("journal", {"entry": record[:300]}).execute()
            return 21 / (time.monotonic() - started)

        def ours() -> float:
            started = time.monotonic()
            return live_a_life(engine) / (time.monotonic() - started)

        plain, full = medians(bare, ours, times=200)
    print(f"Transitions: {full:.0f} a second, bare {plain:.0f}: {full / plain:.2f} (>= 0.33)")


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
        sweep = timed(both[1].store.queues.list_pools)
        print(f"The leader's look for stray RQ keys, each minute: {sweep * 1e3:.0f} ms")
        for engine in both:
            stack.enter_context(start_daemon(engine, new_pool(engine, 1, [NEXUS_ROLE])))
        few, many = medians(*(lambda p=p: dispatch(p) for p in both), times=100)
        print(f"Dispatch: {many * 1e3:.1f} ms and {few * 1e3:.1f} ms: {many / few:.2f} (<= 1.5)")


def running_step(pool: str, number: int, now: float) -> ScheduledStep:
    claims = [f"src/part{number}.py", f"tests/test_part{number}.py"]
    step = ScheduledStep(
        f"T-{10**6 + number}", "acme", "", "forge", "", 1, now, number, pool, "trunk"
    )
    return step._replace(claims=claims, holds=True, begun=True)


def steps_a_second(engine: Engine, writers: int, lives: int = 16) -> float:
    def write() -> None:
        for _ in range(lives // writers):
            live_a_life(engine)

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
    against_bare_rq()
    against_bare_redis()
    with_history()
    with_many_agents()
