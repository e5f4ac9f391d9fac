"""Find tickets among all that were ever filed, by their words and their state."""

from itertools import chain, islice

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.store.shared import SharedStore
from harness.tickets.ticket import Ticket
from nexus.feature import get_catalog
from nexus.protocol.requests import TicketQuery
from nexus.views.summaries import current_tickets, tenant_names

_BATCH = 500


def find_tickets(store: SharedStore, query: TicketQuery) -> tuple[list[Ticket], int | None]:
    """Return one page, and the `before` of the next if there is one."""
    if not query.is_a_search:
        return current_tickets(store, query.tenant), None
    _require_state(query.state)
    found = (
        (int(name.removeprefix("T-")), tenant, name)
        for tenant in tenant_names(store, query.tenant)
        for name in _search_tenant(store, tenant, query)
    )
    newest = sorted(found, reverse=True)
    page = newest[: query.limit]
    tickets = [
        ticket
        for tenant in {tenant for _, tenant, _ in page}
        for ticket in store.tickets.get_many(tenant, [row[2] for row in page if row[1] == tenant])
    ]
    tickets.sort(key=lambda ticket: -ticket.number)
    return tickets, page[-1][0] if len(newest) > query.limit else None


def _search_tenant(store: SharedStore, tenant: str, query: TicketQuery) -> list[str]:
    """List one more than a page holds, which shows whether there is a next."""
    missing = store.titles.list_missing(tenant)
    for start in range(0, len(missing), _BATCH):
        store.titles.add(store.tickets.get_many(tenant, missing[start : start + _BATCH], []))
    batches = store.titles.search(tenant, query.q, query.before)
    if state := query.state:
        now = {ticket.id for ticket in store.tickets.open(tenant, []) if ticket.state == state}

        def select(batch: list[str]) -> list[str]:
            in_state = now.union(store.tickets.select_ended(tenant, state, batch))
            return [name for name in batch if name in in_state]

        batches = map(select, batches)
    return list(islice(chain.from_iterable(batches), query.limit + 1))


def list_states() -> list[str]:
    catalog = get_catalog()
    live = (flow.live_states for flow in catalog.flows.values())
    return sorted({*catalog.final_states}.union(*live))


def _require_state(state: str) -> None:
    if state and state not in (known := list_states()):
        states = ", ".join(known)
        raise InputError(f"There is no state `{one_line(state, 40)}`. There are: {states}.")
