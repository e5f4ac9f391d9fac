"""Spend and throughput over time."""

from harness.base.record import Record
from harness.store.ledger import utc_day
from harness.store.shared import SharedStore
from nexus.protocol.requests import PeriodUnit
from nexus.views.summaries import tenant_names

DAYS_SHOWN = 30
_SPANS = {"hour": (3600, 24), "day": (24 * 3600, DAYS_SHOWN)}


class UsagePeriod(Record):
    start: float
    merged: int
    cost_usd: float


def load_usage_history(store: SharedStore, unit: PeriodUnit, only: str = "") -> list[UsagePeriod]:
    """The latest 24 hours or 30 days in UTC, the present one last."""
    length, many = _SPANS[unit]
    present = store.now() // length
    starts = [(present - back) * length for back in reversed(range(many))]
    ledger = store.ledger
    spent = ledger.by_hour(starts) if unit == "hour" else ledger.by_day(map(utc_day, starts))
    tenants = set(tenant_names(store, only))
    if not only:  # one that has been removed still spent its money
        tenants.update(*spent)
    merged = [store.tickets.count_ended(tenant, "merged", starts) for tenant in tenants]
    return [
        UsagePeriod(
            start=start,
            merged=sum(counts[at] for counts in merged),
            cost_usd=round(sum(spent[at].get(tenant, 0) for tenant in tenants), 6),
        )
        for at, start in enumerate(starts)
    ]
