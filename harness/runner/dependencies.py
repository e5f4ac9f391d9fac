"""What one ticket's change means for its relatives.

Each effect is a transaction of its own, worked out from the stored records. Whoever commits a
change follows it up at once, and the reconciler does the same for a process that died first.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from harness.base.errors import NotAllowedError
from harness.config.registry import Limits
from harness.store.shared import SharedStore
from harness.tickets.events import (
    BudgetExhausted,
    Cancelled,
    DependenciesFinished,
    DependencyFailed,
    Event,
)
from harness.tickets.ticket import CANCELLED, QUEUED, Reason, Ticket, public_reason


class DependencyResolver:
    def __init__(
        self, store: SharedStore, limits: Limits, commit: Callable[[Ticket, Event], Ticket]
    ) -> None:
        self._store, self._tickets, self._limits = store, store.tickets, limits
        self._commit = commit

    def propagate(self, old: Ticket, new: Ticket) -> None:
        self.resolve(self._affected(old, new))

    def resolve(self, tickets: Iterable[Ticket]) -> None:
        """Do what is due for these, and whatever follows from that."""
        line = deque(tickets)
        while line:
            ticket = line.popleft()
            if not ticket.finished and (event := self._next_event(ticket)):
                with suppress(
                    NotAllowedError
                ):  # another was first, or it is landing and cannot stop
                    line += self._affected(ticket, self._commit(ticket, event))

    def deadline_checker(self, ticket: Ticket) -> Callable[[], None]:
        """To call now and then while this one works: ends its goal once that is out of time."""
        [root] = self._tickets.get_many(ticket.tenant, ticket.lineage[:1]) or [ticket]
        left = root.deadline - self._store.now() if root.deadline else math.inf
        due = time.monotonic() + left

        def look() -> None:
            if time.monotonic() >= due:
                self.resolve(self._tickets.get_many(root.tenant, [root.id]))

        return look

    def _affected(self, old: Ticket, new: Ticket) -> list[Ticket]:
        names = sorted(set(old.wanted) - set(new.wanted)) if old.wanted != new.wanted else []
        if new.finished:
            names += [*new.holds_up, *new.ancestors[-1:], *new.children * (new.state == CANCELLED)]
        elif new.waits_for_a_person or new.is_held:
            names += new.lineage[:1]  # which may have to see to it, or to its own budget
        has_stopped = not new.finished and new.work is None
        return [*self._tickets.get_many(new.tenant, names), *[new] * has_stopped]

    def _next_event(self, ticket: Ticket) -> Event | None:
        above = ticket.ancestors
        parent = self._tickets.get_in_tenant(ticket.tenant, above[-1]) if above else None
        if parent and parent.state == CANCELLED:
            return Cancelled(actor=f"{parent.id}, which was cancelled", cause="parent")
        if ticket.trial and ticket.waits_for_a_person:
            return _dependency_failed(ticket.why)
        if parent and ticket.is_bound:
            if ticket.id not in parent.wanted:
                return Cancelled(actor=f"{parent.id}, which went on without it", cause="parent")
            minutes = self._limits.wait_minutes
            if ticket.waits_for_a_person and self._store.now() - ticket.updated >= minutes * 60:
                return _dependency_failed(
                    public_reason(f"Nobody came in {minutes:g} minutes.") + ticket.why
                )
        if cap := self._exhausted_budget(ticket):
            return BudgetExhausted(reason=cap)
        if not ticket.resumes:
            return None
        if ticket.state != QUEUED:
            is_over = self._tickets.have_finished(ticket.tenant, ticket.wanted)
            watched = ticket.wanted if ticket.resumes.if_one_is_held else ()
            is_needed = any(t.is_held for t in self._tickets.get_many(ticket.tenant, watched))
            return DependenciesFinished() if is_over or is_needed else None
        before = self._tickets.get_many(ticket.tenant, ticket.waits_for)
        for other in (other for other in before if other.fell_short):
            why = public_reason(f"Not started: it waited for {other.id}, which did not succeed.")
            return _dependency_failed(why)
        is_clear = sum(other.finished for other in before) == len(ticket.waits_for)
        return DependenciesFinished() if is_clear else None

    def _exhausted_budget(self, ticket: Ticket) -> str:
        if ticket.lineage or ticket.goal_usd is None:
            return ""
        if ticket.deadline and self._store.now() >= ticket.deadline:
            return "Its time ran out."
        [cost] = self._store.ledger.costs([ticket])
        spent = f"It has cost ${cost:.2f}, and its budget is ${ticket.goal_usd:.2f}."
        return spent if cost >= ticket.goal_usd else ""


def _dependency_failed(why: Reason) -> DependencyFailed:
    return DependencyFailed(reason=why.text, public=why.public)


class TicketSubtree:
    """Some tickets, and all that descend from them."""

    def __init__(self, store: SharedStore, roots: Iterable[str]) -> None:
        self._tickets, self._roots = store.tickets, frozenset(roots)
        self._known = dict.fromkeys(self._roots, True)

    def __contains__(self, name: object) -> bool:
        name = str(name)
        if name not in self._known:
            self._known[name] = not self._roots.isdisjoint(self._tickets.get(name).ancestors)
        return self._known[name]
