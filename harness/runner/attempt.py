"""One attempt at one step: its lease, and the resources that it may use under that lease."""

import copy
import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property

from harness.base.disk import require_space
from harness.base.errors import LeaseLost, StopRequested
from harness.base.threads import in_background
from harness.channel.connection import HeartbeatMonitor
from harness.checks.runner import CheckRunner
from harness.config.registry import AgentConfig
from harness.hosts.protocol import CodeHost
from harness.runner.activity import ActivityTracker
from harness.runner.attempt_log import AttemptLog
from harness.runner.engine import Engine
from harness.runner.extension import Extension
from harness.runner.ticket_context import TicketContext
from harness.store.connection import StoreError
from harness.store.leases import Lease
from harness.store.tenant_records import SavedScript
from harness.tickets.events import Event
from harness.tickets.ticket import MODEL_OUTAGES, Ticket
from harness.workspaces.clones import WorkspaceCloneFactory

_POLL_SECONDS = 0.5  # how soon a cancelled attempt finds out, and its log is seen
_PROGRESS_SECONDS = 2  # how much of a step's time goes uncounted if its worker dies
_LEASE_LOST = "The attempt was cancelled, or its step was given to another."


class Attempt(TicketContext):
    def __init__(self, engine: Engine, ticket: Ticket) -> None:
        assert ticket.work is not None
        super().__init__(engine, ticket)
        self.work = ticket.work
        self.lease = Lease(ticket.tenant, ticket.id, self.work.fence)
        self.log = AttemptLog(self.store.logs, ticket, self.work)
        self.activity = ActivityTracker(self.store, self.lease, self.registry.limits.lease_seconds)
        self.heartbeat: HeartbeatMonitor | None = None  # while an agent runs
        self.on_recorded: Callable[[], None] = lambda: None  # for when its outcome is stored
        self._home = engine.settings.folder("")
        self._abort_reason: BaseException | None = None
        self._step_started = time.monotonic()
        self._clock, self._is_timed = threading.Lock(), True

    def keep_lease(self) -> AbstractContextManager[None]:
        """In a thread: renew the lease, send the log and the activity, abort if it is lost."""
        seconds = self.registry.limits.lease_seconds
        check_deadline = self.engine.dependencies.make_deadline_check(self.ticket)

        def keep(done: threading.Event) -> None:
            renewed, timed = time.monotonic(), -math.inf
            try:
                while not done.wait(min(_POLL_SECONDS, seconds / 4)):
                    check_deadline()
                    state = self.store.leases.state(self.lease)
                    if not state.is_held:
                        raise LeaseLost(_LEASE_LOST)
                    if state.stop_request:
                        self.abort(StopRequested(state.stop_request))
                    # The heartbeat expires early if Redis's clock has jumped.
                    is_due = time.monotonic() - renewed >= seconds / 4 or not state.has_heartbeat
                    if is_due:
                        renewed = time.monotonic()
                        self.require_lease()
                    self.log.flush()
                    self.activity.publish(renew=is_due)
                    if time.monotonic() - timed >= _PROGRESS_SECONDS:
                        timed = time.monotonic()
                        self._record_progress()
            except (LeaseLost, StoreError) as error:
                self.abort(error)

        return in_background(keep)

    @property
    def extensions(self) -> Sequence[Extension]:
        return self.engine.catalog.extensions

    def abort(self, why: BaseException) -> None:
        """From any thread: end whatever runs in the attempt's sandboxes."""
        self._abort_reason = self._abort_reason or why

    def raise_if_aborted(self) -> None:
        if self._abort_reason:
            raise self._abort_reason
        require_space(self._home)

    def require_lease(self) -> None:
        """Renew the lease or raise. Call it before any effect outside the store."""
        age = beat.age if (beat := self.heartbeat) else 0
        if not self.store.leases.renew(self.lease, self.registry.limits.lease_seconds, age):
            raise LeaseLost(_LEASE_LOST)

    def record(self, event: Event) -> None:
        work = self.work
        self.ticket = self.engine.apply(self.ticket, event, work.role, self.lease, fence=work.fence)

    def record_duration(self) -> None:
        """Store how long the step took, and stop its clock."""
        with self._clock:
            self._is_timed = False
        started, self._step_started = self._step_started, time.monotonic()
        self.store.ledger.record_duration(self.ticket, self.work, self._step_started - started)

    def _record_progress(self) -> None:
        with self._clock:  # or this could overwrite the final figure
            if self._is_timed:
                took = time.monotonic() - self._step_started
                self.store.ledger.record_progress(self.ticket, self.work, took)

    def follow_ticket(self) -> None:
        """Take on the step and the contract that the ticket has now, under the same lease."""
        assert self.ticket.work is not None
        if self.ticket.work.step != self.work.step:
            self.record_duration()
        self.work = self.ticket.work
        self._is_timed = True
        self.log.continue_as(self.work)
        vars(self).pop("contract", None)

    def list_saved_scripts(self) -> list[SavedScript]:
        """List only this ticket's own: nobody has reviewed what another ticket's builder saved."""
        scripts = self.store.scripts(self.ticket.tenant).all()
        return [script for script in scripts if script.owner == self.ticket.created]

    def agent_for(self, role: str, step: str) -> AgentConfig:
        agent, chosen = self.registry.agents[role], self.ticket.model
        # A step's `upstream` goes with the step's model, so a chosen model overrides both.
        agent = agent.replace(model=chosen) if chosen and role == "forge" else agent.for_step(step)
        if self.ticket.strikes.get(MODEL_OUTAGES, 0) % 2:  # they take turns, as either may be down
            agent = agent.overridden_by(agent.fallback)
        return agent.replace(skills=agent.skills + self.ticket.skills)

    def for_ticket(self, ticket: Ticket) -> "Attempt":
        """A copy for another ticket on the same base, whose step this one also does."""
        assert ticket.work is not None
        other = copy.copy(self)
        other.ticket, other.work = ticket, ticket.work
        for name in "contract", "library":
            vars(other).pop(name, None)
        return other

    @cached_property
    def host(self) -> CodeHost:
        host = super().host
        if host.api:
            host.api.set_write_guard(self.require_lease)
        return host

    @cached_property
    def clones(self) -> WorkspaceCloneFactory:
        epoch = f"{self.ticket.id}/{self.ticket.epoch}" if self.ticket.epoch else ""
        settings, policy, tools = self.engine.settings, self.registry.workspace, self.registry.tools
        watch, count = self.raise_if_aborted, self.store.counters.add
        report = self.activity.report
        return WorkspaceCloneFactory(
            settings, policy, self.mirror, watch, epoch, count, tools, report, lambda: self.tip
        )

    @cached_property
    def checks(self) -> CheckRunner:
        return CheckRunner(self.clones, self.config, self.log.write)
