"""Propagate a ticket's change to its parent, its children and the tickets that wait for it.

Each effect is a transaction of its own, worked out from the stored records. The process that
commits a change propagates it at once. If that process dies first, the reconciler does.

"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from harness.base.errors import NotAllowedError
from harness.config.registry import WorkLimits
from harness.store.shared import SharedStore
from harness.tickets import events
from harness.tickets.events import Cancelled, Event
from harness.tickets.ticket import ANSWERED, CANCELLED, QUEUED, Ticket, TicketReason, public_reason


class DependencyResolver:
    def __init__(
        self, store: SharedStore, limits: WorkLimits, commit: Callable[[Ticket, Event], Ticket]
    ) -> None:
        self._store, self._tickets, self._limits = store, store.tickets, limits
        self._commit = commit

    def propagate(self, old: Ticket, new: Ticket) -> None:
        self.resolve(self._affected(old, new))

    def resolve(self, tickets: Iterable[Ticket]) -> None:
        """Apply any event that is due for these tickets, and then for those that it affects."""
        queue = deque(tickets)
        while queue:
            ticket = queue.popleft()
            if not ticket.finished and (event := self._find_next_event(ticket)):
                with suppress(NotAllowedError):  # another process was first, or it is merging
                    queue += self._affected(ticket, self._commit(ticket, event))

    def make_deadline_check(self, ticket: Ticket) -> Callable[[], None]:
        """Return a function to poll, which ends the ticket's goal at its deadline."""
        [root] = self._tickets.get_many(ticket.tenant, ticket.lineage[:1]) or [ticket]
        left = root.deadline - self._store.now() if root.deadline else math.inf
        due = time.monotonic() + left

        def check() -> None:
            if time.monotonic() >= due:
                self.resolve(self._tickets.get_many(root.tenant, [root.id]))

        return check

    def _affected(self, old: Ticket, new: Ticket) -> list[Ticket]:
        names = sorted(set(old.wanted) - set(new.wanted))
        if new.finished:
            names += [*new.holds_up, *new.ancestors[-1:], *self._find_later_dependents(new)]
            names += new.children if new.state == CANCELLED else ()
        elif new.waits_for_a_person or new.is_held:
            names += new.lineage[:1]  # the root may have to unblock it, or check its own budget
        others = self._tickets.get_many(new.tenant, names)
        return [*others, new] if not new.finished and new.work is None else others

    def _find_later_dependents(self, ticket: Ticket) -> list[str]:
        """Find the tickets that a person put after this one, of which it has no list."""
        others = self._tickets.open(ticket.tenant, skipped=[])
        return [other.id for other in others if ticket.id in other.waits_for and not other.lineage]

    def _find_next_event(self, ticket: Ticket) -> Event | None:
        above = ticket.ancestors
        parent = self._tickets.get_in_tenant(ticket.tenant, above[-1]) if above else None
        if parent and parent.state == CANCELLED:
            return Cancelled(actor=f"{parent.id}, which was cancelled", cause="parent")
        if ticket.trial and ticket.waits_for_a_person:
            return _build_failure_event(ticket.why)
        if parent and ticket.is_bound:
            if ticket.id not in parent.wanted:
                return Cancelled(actor=f"{parent.id}, which went on without it", cause="parent")
            minutes = self._limits.wait_minutes
            is_forgotten = ticket.waits_for_a_person and not ticket.paused_by
            waited = self._store.now() - ticket.updated if is_forgotten else -1
            if waited >= minutes * 60 and not self._holds_an_account(ticket):
                why = public_reason(f"Nobody came in {minutes:g} minutes.")
                return _build_failure_event(why + ticket.why)
        if cap := self._find_exhausted_budget(ticket):
            return events.BudgetExhausted(reason=cap)
        if not ticket.resumes or ticket.blocked_by:  # the code host says when that ends
            return None
        if ticket.state != QUEUED:
            is_over = self._tickets.have_finished(ticket.tenant, ticket.wanted)
            watched = ticket.wanted if ticket.resumes.if_one_is_held else ()
            is_needed = any(t.is_held for t in self._tickets.get_many(ticket.tenant, watched))
            return events.DependenciesFinished() if is_over or is_needed else None
        before = self._tickets.get_many(ticket.tenant, ticket.waits_for)
        if failed := next((other for other in before if other.fell_short), None):
            how = "ended with no change" if failed.state == ANSWERED else "did not succeed"
            why = public_reason(f"Not started: it waited for {failed.id}, which {how}.")
            return _build_failure_event(why)
        is_clear = sum(other.finished for other in before) == len(ticket.waits_for)
        return events.DependenciesFinished() if is_clear else None

    def _holds_an_account(self, ticket: Ticket) -> bool:
        """If it gave up, the next ticket would only be refused in its turn."""
        return any(hold.ticket == ticket.id for hold in self._store.account_holds.all())

    def _find_exhausted_budget(self, ticket: Ticket) -> str:
        if ticket.lineage or ticket.goal_usd is None:
            return ""
        if ticket.deadline and self._store.now() >= ticket.deadline:
            return "Its time ran out."
        [cost] = self._store.ledger.costs([ticket])
        spent = f"It has cost ${cost:.2f}, and its budget is ${ticket.goal_usd:.2f}."
        return spent if cost >= ticket.goal_usd else ""


def _build_failure_event(why: TicketReason) -> Event:
    return events.DependencyFailed(reason=why.text, public=why.public)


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
