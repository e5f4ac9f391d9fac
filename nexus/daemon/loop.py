"""The daemon's main loop: it keeps a pool of workers alive and registered, and cleans up after it.

`worker` does no more than that. `serve` also takes part in the leader election. The leader
reconciles and syncs with the code hosts, and so does `run` for its own tickets, since it may be
alone. Only the leader sends notifications, and runs the features' services and scheduled work.
"""

import gc
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from harness.base.disk import has_space, make_space
from harness.base.errors import LeaseLost, NeedsOperatorError, NotAllowedError
from harness.config.registry import Registry
from harness.hosts.factory import load_adapters
from harness.runner.dependencies import TicketSubtree
from harness.runner.engine import Engine
from harness.sandbox.providers.factory import create_provider
from harness.store.blobs import prune_finished
from harness.store.connection import LeaderLock, StoreError
from harness.store.leases import Lease
from harness.store.locks import host_sync_lock
from harness.tickets.admission import ScheduledStep, WorkerPool
from harness.tickets.events import Interrupted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE
from harness.workspaces.cache_cleanup import prune_caches
from nexus.daemon.leader import LeaderElection
from nexus.daemon.model_providers import announce_providers
from nexus.daemon.notifier import Notifier
from nexus.daemon.processes import ChildProcesses, ProcessTarget
from nexus.daemon.reconciler import LeaseGracePeriod, audit_schedule, reconcile
from nexus.daemon.worker import RunningStepsLock, build_validators, run_worker
from nexus.feature import installed
from nexus.host_sync.poller import sync_forever
from nexus.operations.account_holds import list_role_accounts

TICK_SECONDS = 0.5
_SWEEP_SECONDS = 60
_CLEANUP_SECONDS = 600
_NOTIFY_SECONDS = 5
_UPKEEP_SECONDS = 30
_STOP_SECONDS, _STOP_POLL_SECONDS = 30, 0.05
_HOST_SYNC = "host sync"
_STOP_REASON = "its worker was stopped"


class DaemonLoop:
    def __init__(
        self, engine: Engine, pool: WorkerPool, extra_tasks: Mapping[str, ProcessTarget], board: str
    ) -> None:
        self._engine, self._pool, self._announced = engine, pool, pool
        self._roles = frozenset(pool.limits)
        self._registry: Registry | None = None  # from which the pool has its accounts
        self._lease_seconds = engine.registry.limits.lease_seconds
        self._poll_seconds = engine.registry.limits.poll_seconds
        self._home = engine.settings.folder("")
        self._notifier = Notifier(board)
        self._election = LeaderElection(engine) if board else None
        self._grace = LeaseGracePeriod(engine)
        self._running = RunningStepsLock()
        worker = partial(run_worker, engine, pool.name, self._running)
        self._tasks = {f"worker {n}": worker for n in range(pool.workers)} | dict(extra_tasks)
        self._children = ChildProcesses(frozen_seconds=self._lease_seconds)
        self._provider = create_provider(engine.settings, engine.registry.workspace)
        self._due: dict[str, float] = {}  # when each periodic job runs next
        self._services: dict[str, LeaderLock] = {}  # the features', with the lock of each
        self.leader_lock: LeaderLock | None = None
        self.tenants = self._load_tenants()
        if any(tenant.is_hosted for tenant in self.tenants):
            load_adapters()
        build_validators()
        gc.freeze()  # or a collection in each fork would copy the parent's memory

    def tick(self) -> None:
        """Do whatever is due. Call it at least every TICK_SECONDS."""
        if not self._is_due("tick", min(1, self._lease_seconds / 6)):
            return
        self._grace.is_running()  # also while it stands by, since it may lead after a jump
        self._announce_pool()
        if self._pool.tickets is None:
            self.tenants = self._load_tenants()
        if self._children.reap():
            self._due["sweep"] = 0
        if "sweep" not in self._children and self._is_due("sweep", _SWEEP_SECONDS):
            self._children.start({"sweep": self._provider.sweep})  # it may take longer than a lease
        self._children.start(self._tasks)
        if self._pool.tickets is None and self._is_due("refresh", self._poll_seconds):
            for feature in installed():
                feature.refresh(self._engine)
        leader = self._leader_engine()
        if self._pool.tickets is None and self._is_due("cleanup", _CLEANUP_SECONDS):
            cleanup = partial(run_cleanup, leader or self._engine, bool(leader))
            self._children.start({"cleanup": cleanup})
        if leader:
            with suppress(LeaseLost):
                self._run_leader_jobs(leader)

    def drain(self) -> bool:
        """Take no more work. True once the steps that were taken have ended."""
        self._pool = self._pool.replace(limits={})
        self._announce_pool()
        if not self.leader_lock:
            reconcile(self._engine, self._grace)  # NEXUS may have been stopped first
        return not self._list_own_slots()

    def shut_down(self) -> None:
        """Stop. Running steps save their work and are rescheduled, at no cost to their limits."""
        engine, store = self._engine, self._engine.store
        try:
            self._ask_steps_to_stop()
        finally:
            self._children.kill_all()
            self._running.close()
        self._provider.sweep()
        store.scheduler.unregister_pool(self._pool.name)
        for slot in self._list_own_slots():
            with suppress(NotAllowedError, NeedsOperatorError):
                ticket = store.tickets.get_in_tenant(slot.tenant, slot.ticket)
                worker = ticket.work.worker if ticket.work else ""
                event = Interrupted(fence=slot.fence, worker=worker, reason=_STOP_REASON)
                engine.apply(ticket, event, NEXUS_ROLE)
        store.queues.discard(self._pool.name)
        self._stop_host_sync()
        self._stop_services()
        if self._election:
            self._election.release()

    def _ask_steps_to_stop(self) -> None:
        """Wait until the running steps have stopped, their time is up, or Ctrl-C comes again."""
        self._pool = self._pool.replace(limits={})
        deadline = time.monotonic() + _STOP_SECONDS
        with suppress(KeyboardInterrupt):
            while not self._running.try_exclusive() and time.monotonic() < deadline:
                self._announce_pool()
                for slot in self._list_own_slots():
                    lease = Lease(slot.tenant, slot.ticket, slot.fence)
                    self._engine.store.leases.request_stop(lease, _STOP_REASON)
                time.sleep(_STOP_POLL_SECONDS)

    def _announce_pool(self) -> None:
        """Register the pool. On a full disk it takes no work, and raises if the disk stays full."""
        scheduler, is_full = self._engine.store.scheduler, not has_space(self._home)
        if is_full and not self._list_own_slots():
            make_space(self._home, self._provider.sweep)
        if (registry := self._engine.registry) is not self._registry:
            self._registry = registry
            self._pool = self._pool.replace(accounts=list_role_accounts(self._engine, self._roles))
        pool = self._pool.replace(limits={}) if is_full else self._pool
        if self._is_due("announce", self._lease_seconds / 3) or pool != self._announced:
            has_changed, self._announced = pool != self._announced, pool
            scheduler.register_pool(pool, self._lease_seconds)
            if has_changed:
                announce_providers(self._engine, self._roles)
            scheduler.admit()

    def _leader_engine(self) -> Engine | None:
        """The engine for the leader's jobs, or None while another process leads."""
        if self._pool.tickets is not None:
            return self._engine
        lock = self._election.acquire_or_renew() if self._election else None
        if lock != self.leader_lock:
            self._stop_host_sync()
            self._stop_services()
            self.leader_lock = lock
            self._due |= {"audit": 0, "cleanup": 0}
        return self._engine.guarded_by(lock) if lock else None

    def _run_leader_jobs(self, engine: Engine) -> None:
        reconcile(engine, self._grace)
        if self._is_due("audit", _SWEEP_SECONDS):
            audit_schedule(engine)
        if self.leader_lock and self._is_due("notify", _NOTIFY_SECONDS):
            self._children.start(self._notifier.find_due_deliveries(engine))
        if self.leader_lock and self._is_due("upkeep", min(self._poll_seconds, _UPKEEP_SECONDS)):
            for feature in installed():
                self._children.start(feature.find_due_tasks(engine))
        for feature in installed() if self.leader_lock else ():
            services = feature.list_services(engine, self._pool.name)
            self._children.start({name: service.run for name, service in services.items()})
            self._services |= {name: service.lock for name, service in services.items()}
        if any(tenant.is_hosted for tenant in self.tenants):
            names = None if self.leader_lock else [tenant.name for tenant in self.tenants]
            tickets = self._pool.tickets
            subtree = None if tickets is None else TicketSubtree(engine.store, tickets)
            sync = partial(sync_forever, engine, self._pool.name, names, subtree)
            self._children.start({_HOST_SYNC: sync})

    def _stop_host_sync(self) -> None:
        self._children.kill(_HOST_SYNC)
        for tenant in self.tenants:
            if tenant.is_hosted:
                self._engine.store.locks.release(host_sync_lock(tenant.name, self._pool.name))

    def _stop_services(self) -> None:
        while self._services:
            name, lock = self._services.popitem()
            self._children.kill(name)
            self._engine.store.locks.release(lock)

    def _load_tenants(self) -> list[Tenant]:
        store, names = self._engine.store, self._pool.tenants
        if self._pool.tickets is not None:
            names = frozenset(store.tickets.get(name).tenant for name in self._pool.tickets)
        return [tenant for tenant in store.tenants.all() if names is None or tenant.name in names]

    def _list_own_slots(self) -> list[ScheduledStep]:
        slots = self._engine.store.scheduler.snapshot().slots.values()
        return [slot for slot in slots if slot.pool == self._pool.name]

    def _is_due(self, job: str, every: float) -> bool:
        if time.monotonic() < self._due.get(job, 0):
            return False
        self._due[job] = time.monotonic() + every
        return True


def run_cleanup(engine: Engine, the_store_too: bool) -> None:
    if the_store_too:
        retained = {t.id for feature in installed() for t in feature.list_retained(engine.store)}
        prune_finished(engine.store.connection, engine.registry.retention, retained)
    for feature in installed():
        feature.clean_up(engine, the_store_too)
    prune_caches(engine.settings)


@contextmanager
def start_daemon(
    engine: Engine,
    pool: WorkerPool,
    extra_tasks: Mapping[str, ProcessTarget] | None = None,
    *,
    board: str = "",
) -> Iterator[DaemonLoop]:
    """Run a pool's daemon. Given the board's URL, it takes part in the leader election."""
    daemon = DaemonLoop(engine, pool, extra_tasks or {}, board)
    try:
        daemon.tick()
        yield daemon
    except BaseException:
        engine.store.retry.seconds = 0
        with suppress(StoreError):  # it would hide the cause. The reconciler finishes the job
            daemon.shut_down()
        raise
    daemon.shut_down()
