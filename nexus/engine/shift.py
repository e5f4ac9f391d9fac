"""A crew on shift: its workers are kept alive, its offer stands, and it leaves nothing behind."""

import secrets
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from harness.errors import Refusal
from harness.hosts.catalog import load_adapters
from harness.lifecycle.admission import Crew
from harness.records.events import Interrupted
from harness.records.tenant import Tenant
from harness.records.ticket import PLATFORM
from harness.runtimes.catalog import check_agent
from harness.steps.catalog import Platform
from harness.steps.sealing import check_signing
from harness.workspaces.providers.catalog import provider_for
from nexus.engine.forks import Forks
from nexus.engine.reconciler import reconcile
from nexus.engine.workers import build_validators, work
from nexus.liaison.duty import stay_on_duty

TICK_SECONDS = 0.5
_SWEEP_SECONDS = 60

Task = Callable[[], None]


def check_ready(platform: Platform, *, agents: bool) -> None:
    """Fail before any work starts, if work could only fail."""
    registry = platform.registry
    if agents:
        for role in sorted(platform.catalog.agent_roles):
            check_agent(registry.agents[role], platform.settings.environ)
    check_signing(registry.signing)
    provider_for(platform.settings, registry.workspace).check(registry.workspace.mounts)


def full_strength(platform: Platform) -> int:
    """Enough workers to fill every slot, and one to merge."""
    return sum(agent.max_instances for agent in platform.registry.agents.values()) + 1


class Shift:
    def __init__(
        self, platform: Platform, crew: Crew, also: Sequence[Task], *, reconciles: bool
    ) -> None:
        self._platform, self._crew, self._reconciles = platform, crew, reconciles
        tasks: list[Task] = [partial(work, platform, crew.name)] * crew.workers
        meets_a_server = any(tenant.is_hosted for tenant in _tenants_of(platform, crew))
        if reconciles and (meets_a_server or crew.tickets is None):  # one may be added later
            tasks.append(partial(stay_on_duty, platform, crew.name, crew.tickets))
        if meets_a_server:
            load_adapters()
        build_validators()
        self._forks = Forks([*tasks, *also])
        self._provider = provider_for(platform.settings, platform.registry.workspace)
        self._due: dict[str, float] = {}

    def tend(self) -> None:
        """Call at least every TICK_SECONDS."""
        schedule, lease = (
            self._platform.store.schedule,
            self._platform.registry.limits.lease_seconds,
        )
        if self._is_time("announce", lease / 3):
            schedule.announce(self._crew, lease)
            schedule.admit()
        if self._is_time("tick", TICK_SECONDS):
            self._forks.replenish()
            if self._reconciles:
                reconcile(self._platform)
        if self._is_time("sweep", _SWEEP_SECONDS):
            self._provider.sweep()

    def drain(self) -> bool:
        """Take no more work. True once what was taken is done."""
        if self._crew.limits:
            self._crew = self._crew.but(limits={})
            self._due.pop("announce", None)
            self.tend()
        slots = self._platform.store.schedule.snapshot().slots.values()
        return all(slot.crew != self._crew.name for slot in slots)

    def end(self) -> None:
        """Steps that are cut short go back to the schedule, and count against nothing."""
        platform, store = self._platform, self._platform.store
        self._forks.stop()
        self._provider.sweep()
        store.schedule.withdraw(self._crew.name)
        for tenant in (tenant for tenant in store.tenants.all() if tenant.is_hosted):
            store.talks(tenant.name).end_turn(self._crew.name)
        for slot in store.schedule.snapshot().slots.values():
            if slot.crew == self._crew.name:
                ticket = store.tickets.get(slot.ticket)
                worker = ticket.work.worker if ticket.work else ""
                event = Interrupted(
                    fence=slot.fence, worker=worker, reason="its worker was stopped"
                )
                with suppress(Refusal):
                    platform.apply(ticket, event, PLATFORM)
        store.queues.discard(self._crew.name)

    def _is_time(self, chore: str, every: float) -> bool:
        if time.monotonic() < self._due.get(chore, 0):
            return False
        self._due[chore] = time.monotonic() + every
        return True


def _tenants_of(platform: Platform, crew: Crew) -> list[Tenant]:
    store = platform.store
    if crew.tickets is None:
        return store.tenants.all()
    return [store.tenants.get(n) for n in {store.tickets.get(t).tenant for t in crew.tickets}]


@contextmanager
def on_shift(
    platform: Platform,
    workers: int,
    *,
    tickets: Collection[str] | None = None,
    agents: bool = True,
    reconciles: bool = True,
    also: Sequence[Task] = (),
) -> Iterator[Shift]:
    """Work on `tickets`, or on any. Without `agents`, take only the platform's own steps."""
    roles = platform.registry.agents.items() if agents else ()
    crew = Crew(
        name=secrets.token_hex(6),
        host=platform.settings.host,
        workers=workers,
        limits={PLATFORM: None, **{role: agent.max_instances for role, agent in roles}},
        tickets=None if tickets is None else frozenset(tickets),
    )
    shift = Shift(platform, crew, also, reconciles=reconciles)
    try:
        shift.tend()
        yield shift
    finally:
        shift.end()
