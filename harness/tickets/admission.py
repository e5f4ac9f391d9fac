"""Which ready steps get a slot, and whose workers run them. RQ has no limits of its own."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from harness.base.globs import may_overlap
from harness.base.record import Record


class ScheduledStep(NamedTuple):
    """A step as the schedule sees it. A tuple, because every admission reads them all."""

    ticket: str
    tenant: str
    host: str
    role: str
    lock: str
    fence: int
    since: float  # when it may start; once admitted, when it was
    opened: int  # the ticket's number
    crew: str = ""  # set once it holds a slot
    base: str = ""
    claims: Sequence[str] = ()  # the files that it holds, or must hold before it starts
    holds: bool = False
    begun: bool = False  # some step of its ticket has started
    lineage: Sequence[str] = ()

    def conflicts_with(self, other: "ScheduledStep") -> bool:
        same_place = (self.tenant, self.base) == (other.tenant, other.base)
        return same_place and may_overlap(tuple(self.claims), tuple(other.claims))


class WorkerPool(Record):
    """One process's workers, and what they take on. They share an RQ queue."""

    name: str
    host: str
    workers: int
    limits: dict[str, int | None]  # the roles that it plays, each with its fleet-wide cap
    tickets: frozenset[str] | None = None  # these and their descendants. None: any
    tenants: frozenset[str] | None = None
    alive_until: float = 0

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
    """The tickets that wait for their files, each with one that is ahead of it.

    A ticket gets all its claims or none, so no two wait for each other, and the older goes first,
    so a broad claim is not starved. One that no live crew takes keeps nobody waiting.
    """
    claiming = [step for step in ready if step.claims and any(crew.accepts(step) for crew in live)]
    ahead = [step for step in (*slots, *claiming) if step.holds]
    behind = {}
    for step in sorted((step for step in claiming if not step.holds), key=lambda s: s.opened):
        if other := next(filter(step.conflicts_with, ahead), None):
            behind[step.ticket] = other.ticket
        ahead.append(step)
    return behind


def admit(
    ready: Iterable[ScheduledStep],
    slots: Collection[ScheduledStep],
    crews: Iterable[WorkerPool],
    now: float,
    served: Mapping[str, float],
) -> list[ScheduledStep]:
    """The ready steps that start now, each with its crew.

    A step that no live crew takes holds no slot, so it cannot starve those that one does. The
    tenant with the fewest slots goes first. Among equals, work that has begun goes before new work,
    tenants take turns by when each was last `served`, and the oldest ticket goes first.
    """
    live = [crew for crew in crews if crew.alive_until > now]
    busy = Counter(slot.crew for slot in slots)
    by_role = Counter(slot.role for slot in slots)
    by_tenant = Counter(slot.tenant for slot in slots)
    locks = {slot.lock for slot in slots if slot.lock}

    def has_room(crew: WorkerPool, role: str) -> bool:
        limit = crew.limits[role]
        return busy[crew.name] < crew.workers and (limit is None or by_role[role] < limit)

    def that_could_start(steps: list[ScheduledStep]) -> list[ScheduledStep]:
        """Most of a long line is for a role that is full, and needs no closer look."""
        roles = {role for crew in live for role in crew.limits if has_room(crew, role)}
        return [step for step in steps if step.role in roles]

    def crew_for(step: ScheduledStep) -> WorkerPool | None:
        able = (crew for crew in live if crew.accepts(step) and has_room(crew, step.role))
        return max(able, key=lambda crew: crew.workers - busy[crew.name], default=None)

    ready = list(ready)
    behind = find_file_conflicts(ready, slots, live)
    lines: dict[str, list[ScheduledStep]] = {}  # each tenant's, with the first at the end
    for step in sorted(that_could_start(ready), key=lambda step: (step.begun, -step.opened)):
        if step.since <= now and step.ticket not in behind:
            lines.setdefault(step.tenant, []).append(step)

    def place(tenant: str) -> tuple[int, bool, float, int, str]:
        first = lines[tenant][-1]
        return by_tenant[tenant], not first.begun, served.get(tenant, 0), first.opened, tenant

    turns, admitted = sorted(map(place, lines)), []
    while turns:
        tenant = heappop(turns)[-1]
        step = lines[tenant].pop()
        if step.lock not in locks and (crew := crew_for(step)):
            admitted.append(step._replace(crew=crew.name, since=now, holds=bool(step.claims)))
            busy[crew.name] += 1
            by_role[step.role] += 1
            by_tenant[tenant] += 1
            if step.lock:
                locks.add(step.lock)
            lines[tenant] = that_could_start(lines[tenant])
        if lines[tenant]:
            heappush(turns, place(tenant))
    return admitted
