"""A crew on shift: its workers are kept alive, its offer stands, and it leaves nothing behind.

`worker` does no more than that. `serve` also stands for leader. The leader reconciles and keeps
in touch with the code hosts, and so does `run`, for its own tickets, since it may be alone.
Only the leader sends notifications, keeps trackers up to date, and starts work by the clock.
"""

import gc
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from harness.disk import has_space, make_space
from harness.errors import LeaseLost, Obstacle, Refusal
from harness.hosts.catalog import load_adapters
from harness.lifecycle.admission import Crew, Due
from harness.records.events import Interrupted
from harness.records.tenant import Tenant
from harness.records.ticket import PLATFORM
from harness.steps.catalog import Platform
from harness.steps.family import Kin
from harness.store.client import StoreError, Term
from harness.store.leases import Lease
from harness.store.retention import prune
from harness.store.terms import speaking, tracking
from harness.workspaces.providers.catalog import provider_for
from harness.workspaces.tidying import tidy_caches
from nexus.bench.cases import clear_away
from nexus.engine.forks import Forks, Task
from nexus.engine.leadership import Candidacy
from nexus.engine.notifying import Herald
from nexus.engine.reconciler import GracePeriod, audit, reconcile
from nexus.engine.workers import RunningSteps, build_validators, work
from nexus.flows.discovery.succession import latest_discovery
from nexus.liaison.duty import stay_on_duty
from nexus.library.adoption import keep_up
from nexus.tracking.duty import Duty
from nexus.upkeep.duty import due_filings
from nexus.upkeep.promotions import promote

TICK_SECONDS = 0.5
_SWEEP_SECONDS = 60
_TIDY_SECONDS = 600
_NOTIFY_SECONDS = 5
_UPKEEP_SECONDS = 30
_STOP_SECONDS, _STOP_POLL_SECONDS = 30, 0.05
_LIAISON = "liaison"
_STOPPED = "its worker was stopped"


class Shift:
    def __init__(
        self, platform: Platform, crew: Crew, also: Mapping[str, Task], board: str
    ) -> None:
        self._platform, self._crew, self._offer = platform, crew, crew
        self._lease_seconds = platform.registry.limits.lease_seconds
        self._poll_seconds = platform.registry.limits.poll_seconds
        self._home = platform.settings.folder("")
        self._herald, self._candidacy = Herald(board), Candidacy(platform) if board else None
        self._grace = GracePeriod(platform)
        self._running = RunningSteps()
        worker = partial(work, platform, crew.name, self._running)
        self._tasks = {f"worker {n}": worker for n in range(crew.workers)} | dict(also)
        self._forks = Forks(frozen_seconds=self._lease_seconds)
        self._provider = provider_for(platform.settings, platform.registry.workspace)
        self._due: dict[str, float] = {}
        self.term: Term | None = None
        self.tenants = self._its_tenants()
        if any(tenant.is_hosted for tenant in self.tenants):
            load_adapters()
        build_validators()
        gc.freeze()  # a collection in a fork would copy every page that it looks at

    def tend(self) -> None:
        """Call at least every TICK_SECONDS."""
        if not self._is_time("tick", min(1, self._lease_seconds / 6)):
            return
        self._grace.is_running()  # also while it stands by, since it may lead after a jump
        self._stand_by_the_offer()
        if self._crew.tickets is None:
            self.tenants = self._its_tenants()
        if self._forks.reap():
            self._due["sweep"] = 0
        if "sweep" not in self._forks and self._is_time("sweep", _SWEEP_SECONDS):
            self._forks.start({"sweep": self._provider.sweep})  # it may take longer than a lease
        self._forks.start(self._tasks)
        if self._crew.tickets is None and self._is_time("library", self._poll_seconds):
            keep_up(self._platform)
        in_charge = self._in_charge()
        if self._crew.tickets is None and self._is_time("tidy", _TIDY_SECONDS):
            self._forks.start({"tidy": partial(tidy, in_charge or self._platform, bool(in_charge))})
        if in_charge:
            with suppress(LeaseLost):
                self._take_charge(in_charge)

    def drain(self) -> bool:
        """Take no more work. True once what was taken is done."""
        self._crew = self._crew.but(limits={})
        self._stand_by_the_offer()
        if not self.term:
            reconcile(self._platform, self._grace)  # NEXUS may have been stopped first
        return not self._slots()

    def end(self) -> None:
        """Running steps save their work and go back to the schedule. It counts against nothing."""
        platform, store = self._platform, self._platform.store
        try:
            self._ask_steps_to_stop()
        finally:
            self._forks.stop()
            self._running.close()
        self._provider.sweep()
        store.schedule.withdraw(self._crew.name)
        for slot in self._slots():
            with suppress(Refusal, Obstacle):
                ticket = store.tickets.of(slot.tenant, slot.ticket)
                worker = ticket.work.worker if ticket.work else ""
                event = Interrupted(fence=slot.fence, worker=worker, reason=_STOPPED)
                platform.apply(ticket, event, PLATFORM)
        store.queues.discard(self._crew.name)
        self._end_liaison()
        self._end_tracking()
        if self._candidacy:
            self._candidacy.resign()

    def _ask_steps_to_stop(self) -> None:
        """Returns when they have, when their time is up, or at another Ctrl-C."""
        self._crew = self._crew.but(limits={})
        deadline = time.monotonic() + _STOP_SECONDS
        with suppress(KeyboardInterrupt):
            while not self._running.bar_if_none() and time.monotonic() < deadline:
                self._stand_by_the_offer()
                for slot in self._slots():
                    lease = Lease(slot.tenant, slot.ticket, slot.fence)
                    self._platform.store.leases.request_stop(lease, _STOPPED)
                time.sleep(_STOP_POLL_SECONDS)

    def _stand_by_the_offer(self) -> None:
        """On a full disk it takes nothing, and stops unless its own steps' end frees enough."""
        schedule, is_full = self._platform.store.schedule, not has_space(self._home)
        if is_full and not self._slots():
            make_space(self._home, self._provider.sweep)
        offer = self._crew.but(limits={}) if is_full else self._crew
        if self._is_time("announce", self._lease_seconds / 3) or offer != self._offer:
            self._offer = offer
            schedule.announce(offer, self._lease_seconds)
            schedule.admit()

    def _in_charge(self) -> Platform | None:
        if self._crew.tickets is not None:
            return self._platform
        term = self._candidacy.stand() if self._candidacy else None
        if term != self.term:
            self._end_liaison()
            self._end_tracking()
            self.term = term
            self._due |= {"audit": 0, "tidy": 0}
        return self._platform.under(term) if term else None

    def _take_charge(self, platform: Platform) -> None:
        reconcile(platform, self._grace)
        if self._is_time("audit", _SWEEP_SECONDS):
            audit(platform)
        if self.term and self._is_time("notify", _NOTIFY_SECONDS):
            self._forks.start(self._herald.deliveries(platform))
        if self.term and self._is_time("upkeep", min(self._poll_seconds, _UPKEEP_SECONDS)):
            self._forks.start(due_filings(platform))
        for name in platform.registry.linear if self.term else ():
            self._forks.start({f"tracker {name}": Duty(platform, name, self._crew.name).stay})
        if any(tenant.is_hosted for tenant in self.tenants):
            names = None if self.term else [tenant.name for tenant in self.tenants]
            only = None if self._crew.tickets is None else Kin(platform.store, self._crew.tickets)
            duty = partial(stay_on_duty, platform, self._crew.name, names, only)
            self._forks.start({_LIAISON: duty})

    def _end_liaison(self) -> None:
        self._forks.end(_LIAISON)
        for tenant in (tenant for tenant in self.tenants if tenant.is_hosted):
            self._platform.store.terms.end(speaking(tenant.name, self._crew.name))

    def _end_tracking(self) -> None:
        for name in self._platform.registry.linear if self.term else ():
            self._forks.end(f"tracker {name}")
            self._platform.store.terms.end(tracking(name, self._crew.name))

    def _its_tenants(self) -> list[Tenant]:
        store, tickets = self._platform.store, self._crew.tickets
        names = (
            self._crew.tenants
            if tickets is None
            else {store.tickets.get(t).tenant for t in tickets}
        )
        return [tenant for tenant in store.tenants.all() if names is None or tenant.name in names]

    def _slots(self) -> list[Due]:
        slots = self._platform.store.schedule.snapshot().slots.values()
        return [slot for slot in slots if slot.crew == self._crew.name]

    def _is_time(self, chore: str, every: float) -> bool:
        if time.monotonic() < self._due.get(chore, 0):
            return False
        self._due[chore] = time.monotonic() + every
        return True


def tidy(platform: Platform, the_store_too: bool) -> None:
    if the_store_too:
        store = platform.store
        resumable = filter(None, (latest_discovery(store, t.name) for t in store.tenants.all()))
        prune(store.link, platform.registry.retention, {ticket.id for ticket in resumable})
        promote(platform)
    clear_away(platform)
    tidy_caches(platform.settings)


@contextmanager
def on_shift(
    platform: Platform, crew: Crew, also: Mapping[str, Task] | None = None, *, board: str = ""
) -> Iterator[Shift]:
    """With the URL of a `board` to send people to, it stands for leader."""
    shift = Shift(platform, crew, also or {}, board)
    try:
        shift.tend()
        yield shift
    except BaseException:
        platform.store.patience.seconds = 0
        with suppress(StoreError):  # which would hide the cause. The reconciler does the rest
            shift.end()
        raise
    shift.end()
