"""Decide which ready steps get a slot, and in which worker pool. RQ has no limits of its own."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from pydantic import Field

from harness.base.globs import may_overlap
from harness.base.record import Record
from harness.base.shared_files import drop_shared_files
from harness.tickets.ticket import Priority

_RANKS = {"high": -1, "normal": 0, "low": 1}


class ScheduledStep(NamedTuple):
    """A scheduler entry. It is stored as a JSON list, so the order of its fields is fixed."""

    ticket: str
    tenant: str
    host: str
    role: str
    lock: str
    fence: int
    since: float  # when it may start, or when it was admitted
    opened: int  # the ticket's number
    pool: str = ""  # set once it holds a slot
    base: str = ""
    claims: Sequence[str] = ()  # globs of the files that it must lock before it starts
    holds: bool = False  # it has locked those files
    begun: bool = False  # some step of its ticket has started
    lineage: Sequence[str] = ()
    priority: Priority = "normal"

    @property
    def rank(self) -> int:
        """The lower goes first."""
        return _RANKS[self.priority]

    def conflicts_with(self, other: "ScheduledStep") -> bool:
        same_place = (self.tenant, self.base) == (other.tenant, other.base)
        ours, theirs = (drop_shared_files(tuple(step.claims)) for step in (self, other))
        return same_place and may_overlap(ours, theirs)


class AccountHold(Record):
    """The provider refused a login, so no step that uses it starts while one ticket is blocked."""

    account: str
    role: str
    tenant: str
    ticket: str
    fence: int  # of the attempt that was refused
    reason: str  # safe to post: it has no text from the provider

    def describe(self, *, names_ticket: bool) -> str:
        """A hold affects all tenants, but only its own tenant may be told the ticket's id."""
        account = f"the model account of {self.ticket}" if names_ticket else "one model account"
        return f"Work that uses {account} is held. {self.reason}"


class WorkerPool(Record):
    """The workers of one process, which share an RQ queue, and the steps that they accept."""

    name: str
    host: str
    workers: int
    limits: dict[str, int | None]  # the roles that it runs, each with its fleet-wide cap
    tickets: frozenset[str] | None = None  # these and their descendants. None: any
    tenants: frozenset[str] | None = None
    accounts: dict[str, frozenset[str]] = Field(default_factory=dict)  # each role's model logins
    alive_until: float = 0

    def find_hold(self, role: str, holds: Mapping[str, AccountHold]) -> AccountHold | None:
        return next((holds[name] for name in self.accounts.get(role, ()) if name in holds), None)

    def without_held_roles(self, holds: Mapping[str, AccountHold]) -> "WorkerPool":
        free = {role: cap for role, cap in self.limits.items() if not self.find_hold(role, holds)}
        return self if free == self.limits else self.replace(limits=free)

    def accepts(self, step: ScheduledStep) -> bool:
        return (
            step.role in self.limits
            and step.host in ("", self.host)
            and (self.tickets is None or not self.tickets.isdisjoint((step.ticket, *step.lineage)))
            and (self.tenants is None or step.tenant in self.tenants)
        )


def find_file_conflicts(
    ready: Iterable[ScheduledStep], slots: Iterable[ScheduledStep], live: Collection[WorkerPool]
) -> dict[str, str]:
    """Map each ticket that waits for files to a ticket that is ahead of it.

    A ticket locks all its files or none, so there is no deadlock. The higher priority goes first,
    and then the older, so a broad lock is not starved. A step that no live pool accepts keeps
    nobody waiting.
    """
    claiming = [step for step in ready if step.claims and any(pool.accepts(step) for pool in live)]
    ahead = [step for step in (*slots, *claiming) if step.holds]
    behind = {}
    waiting = (step for step in claiming if not step.holds)
    for step in sorted(waiting, key=lambda step: (step.rank, step.opened)):
        if other := next(filter(step.conflicts_with, ahead), None):
            behind[step.ticket] = other.ticket
        ahead.append(step)
    return behind


def admit(
    ready: Iterable[ScheduledStep],
    slots: Collection[ScheduledStep],
    pools: Iterable[WorkerPool],
    now: float,
    served: Mapping[str, float],
) -> list[ScheduledStep]:
    """The ready steps that start now, each with its pool.

    A step that no live pool accepts holds no slot, so it cannot starve those that one does. The
    tenant with the fewest slots goes first. Among equals, work that has begun goes before new work,
    tenants take turns by when each was last `served`, and the oldest ticket goes first.
    Priority orders a tenant's own steps, before all else, and takes no turn from another tenant.
    """
    live = [pool for pool in pools if pool.alive_until > now]
    busy = Counter(slot.pool for slot in slots)
    by_role = Counter(slot.role for slot in slots)
    by_tenant = Counter(slot.tenant for slot in slots)
    locks = {slot.lock for slot in slots if slot.lock}

    def has_room(pool: WorkerPool, role: str) -> bool:
        limit = pool.limits[role]
        return busy[pool.name] < pool.workers and (limit is None or by_role[role] < limit)

    def with_free_role(steps: list[ScheduledStep]) -> list[ScheduledStep]:
        """Most of a long queue is for a role that is full, and needs no closer look."""
        roles = {role for pool in live for role in pool.limits if has_room(pool, role)}
        return [step for step in steps if step.role in roles]

    def pick_pool(step: ScheduledStep) -> WorkerPool | None:
        able = (pool for pool in live if pool.accepts(step) and has_room(pool, step.role))
        return max(able, key=lambda pool: pool.workers - busy[pool.name], default=None)

    ready = list(ready)
    behind = find_file_conflicts(ready, slots, live)
    queues: dict[str, list[ScheduledStep]] = {}  # each tenant's, with the first at the end
    for step in sorted(with_free_role(ready), key=lambda s: (-s.rank, s.begun, -s.opened)):
        if step.since <= now and step.ticket not in behind:
            queues.setdefault(step.tenant, []).append(step)

    def turn_of(tenant: str) -> tuple[int, bool, float, int, str]:
        first = queues[tenant][-1]
        return by_tenant[tenant], not first.begun, served.get(tenant, 0), first.opened, tenant

    turns, admitted = sorted(map(turn_of, queues)), []
    while turns:
        tenant = heappop(turns)[-1]
        step = queues[tenant].pop()
        if step.lock not in locks and (pool := pick_pool(step)):
            admitted.append(step._replace(pool=pool.name, since=now, holds=bool(step.claims)))
            busy[pool.name] += 1
            by_role[step.role] += 1
            by_tenant[tenant] += 1
            if step.lock:
                locks.add(step.lock)
            queues[tenant] = with_free_role(queues[tenant])
        if queues[tenant]:
            heappush(turns, turn_of(tenant))
    return admitted
