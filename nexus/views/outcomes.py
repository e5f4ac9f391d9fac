"""Which finished changes count, and what a merge costs. `stats` and the board both ask here."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harness.store.ledger import StepUsage
from harness.store.shared import SharedStore
from harness.tickets.change import ChangeState
from harness.tickets.measures import is_counted_change, is_delivery
from harness.tickets.ticket import Ticket

_BATCH_SIZE = 500


class FinishedChange(NamedTuple):
    ticket: Ticket
    change: ChangeState
    steps: Sequence[StepUsage]
    delivery: Ticket | None = None  # the PR of its goal, if it merged into that and that has ended

    @property
    def is_merged(self) -> bool:
        return (self.delivery or self.ticket).state == "merged"


class MergeCost(NamedTuple):
    changes: int
    merged: int
    cost_usd: float  # of all those changes, merged or not

    @property
    def per_merge_usd(self) -> float | None:
        return round(self.cost_usd / self.merged, 6) if self.merged else None


def load_finished_changes(
    store: SharedStore, tenant: str, names: Sequence[str]
) -> list[FinishedChange]:
    """Those of these tickets that count, by the same rule as in the metrics."""
    found: list[FinishedChange] = []
    deliveries: dict[str, Ticket] = {}
    for start in range(0, len(names), _BATCH_SIZE):
        batch = store.tickets.get_many(tenant, names[start : start + _BATCH_SIZE], skipped=[])
        deliveries |= {ticket.root: ticket for ticket in batch if is_delivery(ticket)}
        batch = list(filter(is_counted_change, batch))
        found += map(FinishedChange, batch, map(ChangeState.of, batch), store.ledger.by_step(batch))
    return [
        each._replace(delivery=deliveries.get(each.ticket.root)) if each.is_merged else each
        for each in found
    ]


def sum_merge_costs(changes: Iterable[FinishedChange]) -> MergeCost:
    rows = [(each.is_merged, sum(step.cost_usd for step in each.steps)) for each in changes]
    return MergeCost(len(rows), sum(merged for merged, _ in rows), sum(usd for _, usd in rows))


class RecentMergeCosts:
    """It reads every change of the period, so an answer stands for a minute, or until one ends."""

    def __init__(self, days: int) -> None:
        self._seconds = days * 24 * 3600
        self._known: dict[str, tuple[object, MergeCost]] = {}

    def total(self, store: SharedStore, tenants: Iterable[str]) -> MergeCost:
        each = [self._of_tenant(store, tenant) for tenant in tenants]
        return MergeCost(
            sum(one.changes for one in each),
            sum(one.merged for one in each),
            sum(one.cost_usd for one in each),
        )

    def _of_tenant(self, store: SharedStore, tenant: str) -> MergeCost:
        now = store.now()
        names = store.tickets.finished_between(tenant, now - self._seconds, now)
        key, known = (now // 60, names), self._known.get(tenant)
        if known is None or known[0] != key:
            cost = sum_merge_costs(load_finished_changes(store, tenant, names))
            known = self._known[tenant] = key, cost
        return known[1]
