"""Run a World's commands, and the steps that they start, in the test's own process.

Git, Redis and the sandboxes stay real. What is left out is the forking: RQ, the workers and the
reconciler, which are much of a long scenario's time. Steps run one at a time, so a test of
concurrency, of a kill or of `serve` needs the whole installation.
"""

import json
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

from harness.base.settings import Settings
from harness.jobs import run_job
from harness.runner.engine import FlowCatalog
from harness.runner.step import PlatformStep
from harness.store.leases import Lease
from harness.store.shared import open_store
from harness.tickets.change import ChangeState
from harness.tickets.change_events import Merged
from harness.tickets.events import Interrupted
from harness.tickets.flow import Transition, finish
from harness.tickets.ticket import NEXUS_ROLE
from nexus.app import main
from nexus.cli.main import INTERRUPTED
from nexus.daemon import foreground as batch
from tests.catalog import CHANGE
from tests.manual.reference import missing_from_output
from tests.scanning import share_scanner_cache
from tests.world import Result


class Worker:
    """Does each step as it becomes due. A test may stub those that are beside its point."""

    def __init__(self):
        self._stubs, self.stops_at = {}, None

    def stub(self, step, perform, title=None):
        """`perform(attempt)` returns the step's event. With `title`, only for that ticket."""
        self._stubs[step, title] = perform

    def merge_unbuilt(self, title, files):
        """The change `title` lands `files` at once. They may be a function of the attempt."""

        def land(attempt):
            texts = files(attempt) if callable(files) else files
            contents = {path: text.encode() for path, text in texts.items()}
            commit = attempt.commit_approved(contents, attempt.tip, title, "a stub")
            assert attempt.host.advance_base(attempt.ticket.base, attempt.tip, commit)
            return Merged(commit=commit)

        self.stub("plan", land, title)

    def clear_stubs(self):
        self._stubs.clear()

    def stop_at(self, step):
        """Press Ctrl-C when this step is due, and leave it to a later command."""
        self.stops_at = step

    @contextmanager
    def start_daemon(self, engine, pool):
        schedule = engine.store.scheduler

        def slots():
            return [slot for slot in schedule.snapshot().slots.values() if slot.pool == pool.name]

        def tick():
            schedule.register_pool(pool, 600)
            schedule.admit()
            for slot in slots():
                self._deliver(engine, Lease(slot.tenant, slot.ticket, slot.fence))

        try:
            yield SimpleNamespace(tick=tick)
        finally:
            schedule.unregister_pool(pool.name)
            for slot in slots():
                ticket, why = engine.store.tickets.get(slot.ticket), "its worker was stopped"
                stopped = Interrupted(fence=slot.fence, worker=ticket.work.worker, reason=why)
                engine.apply(ticket, stopped, NEXUS_ROLE)
            engine.store.queues.discard(pool.name)

    def _deliver(self, engine, lease):
        ticket = engine.store.tickets.get_in_tenant(lease.tenant, lease.ticket)
        if not (work := ticket.work):
            return
        if work.step == self.stops_at:
            raise KeyboardInterrupt
        stubs = self._stubs
        if stub := stubs.get((work.step, ticket.title)) or stubs.get((work.step, None)):
            catalog = _with_stub(engine.catalog, PlatformStep(work.step, work.role, stub))
            engine = replace(engine, catalog=catalog)
        run_job(engine, "test:1", lease)


def _with_stub(catalog, step):
    def merged(ticket, event, _):
        return finish(
            ticket.with_flow_data(ChangeState.of(ticket).replace(landing=event.commit)), "merged"
        )

    change = replace(CHANGE, table=(Transition(["planning"], Merged, merged), *CHANGE.table))
    flows, steps = catalog.flows.values(), catalog.steps.values()
    return FlowCatalog([*flows, change], [*steps, step], catalog.templates, catalog.extensions)


def _run(world, worker, words, cwd):
    share_scanner_cache(Settings(world.env).home)  # a test may have moved to another
    words, status = list(map(str, words)), 0
    with ExitStack() as stack:
        out, err = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2))
        for number in signal.SIGTERM, signal.SIGHUP:
            stack.callback(signal.signal, number, signal.getsignal(number))
        stack.enter_context(patch.dict(os.environ, world.env, clear=True))
        stack.enter_context(patch.object(sys, "argv", ["openflows", *words]))
        stack.enter_context(chdir(cwd or world.root))
        stack.enter_context(redirect_stdout(out))
        stack.enter_context(redirect_stderr(err))
        try:
            main()
        except SystemExit as ending:
            status = ending.code or 0
        for stream in out, err:
            stream.seek(0)
        result = Result(status, out.read(), err.read())
    if status == INTERRUPTED and not worker.stops_at:
        raise KeyboardInterrupt  # a person's, which the command took for its own
    if "--json" in words and result.out:
        assert not missing_from_output(words, json.loads(result.out))
    return result


@contextmanager
def in_process(world):
    """Meanwhile, `world.openflows` starts no process of its own. Yields the `Worker`."""
    worker = Worker()
    share_scanner_cache(world.home)
    with (
        open_store(Settings(world.env)),  # or each command would start and stop Redis
        patch.object(batch, "start_daemon", worker.start_daemon),
        patch.object(world, "openflows", lambda *words, cwd=None: _run(world, worker, words, cwd)),
    ):
        yield worker
