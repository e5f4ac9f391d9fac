"""Finding tickets among all that were ever filed."""

import pytest

from harness.base.errors import InputError
from harness.store import keys
from harness.tickets.events import Submitted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import BenchmarkCaseRef, Ticket
from nexus.protocol.requests import TicketQuery
from nexus.views.search import find_tickets
from tests.catalog import CATALOG

assert CATALOG  # whose import registers the flows


@pytest.fixture
def file(store):
    def add(title, tenant="shop", state="approved", **more):
        store.tenants.add(Tenant(name=tenant, path=f"/{tenant}", base="main"))
        about = {"tenant": tenant, "title": title, "state": state, "finished": state == "merged"}
        ticket = Ticket(
            id=store.tickets.next_id(), flow="change", base="b", branch="x", **about | more
        )
        store.tickets.commit(ticket, Submitted(), lambda made: made, actor="", lease_seconds=9)

    return add


def found(store, **query):
    return [ticket.id for ticket in find_tickets(store, TicketQuery(**query))[0]]


def test_every_word_must_be_in_the_title_the_id_or_the_issue(store, file):
    file("Accept fortnights in durations", issue=42)
    file("Accept Straße and café", "other", "merged", body="fortnight")
    file("100% of a*b [x]")
    file("Accept a case", trial=BenchmarkCaseRef(within=("T-1",), repository="/r"))

    assert found(store, q="accept") == ["T-2", "T-1"]
    assert found(store, q="DURATION  fortnight") == found(store, q="#42") == ["T-1"]
    assert found(store, q="STRASSE cafe") == found(store, q="t-2") == ["T-2"]
    assert found(store, q="*") == found(store, q="[x]") == ["T-3"]
    assert found(store, q="accept", tenant="shop") == ["T-1"]
    assert found(store, state="merged") == ["T-2"]
    assert found(store, state="approved", q="accept") == ["T-1"]
    with pytest.raises(InputError, match="no state `done`"):
        found(store, state="done")


def test_pages_of_several_tenants_hold_each_ticket_once(store, file, monkeypatch):
    monkeypatch.setattr("harness.store.titles._BATCH", 4)
    for number in range(1, 31):
        file(f"Ticket {'odd' * (number % 2)}", "shop" if number % 3 else "other", "merged")

    pages, query = [], TicketQuery(q="odd", limit=5)
    while query:
        tickets, before = find_tickets(store, query)
        pages.append([ticket.number for ticket in tickets])
        query = before and query.replace(before=before)

    assert pages == [[29, 27, 25, 23, 21], [19, 17, 15, 13, 11], [9, 7, 5, 3, 1]]


def test_tickets_that_were_stored_without_the_index_are_found(store, file):
    file("Old and merged", state="merged")
    file("Old and open")
    store.connection.client.delete(keys.TenantKeys("shop").titles)
    file("New")

    assert found(store, q="old") == ["T-2", "T-1"]
    assert store.titles.list_missing("shop") == []
