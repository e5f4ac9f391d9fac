"""Which of a discovery's tickets stands for a story."""

from harness.tickets.events import Cancelled
from harness.tickets.ticket import Ticket
from harness.tickets.transition import cancel
from nexus.features.discovery.state.tickets import find_work_items, make_purpose

ANY = Ticket(id="T-2", tenant="t", flow="change", title="t", base="b", branch="x")
BUILT = ANY.replace(purpose=make_purpose("S1", "old"), state="merged", finished=True)
REVISION = ANY.replace(id="T-3", purpose=make_purpose("S1", "new"))


def test_a_withdrawn_ticket_is_as_if_never_filed():
    withdrawn = cancel(REVISION, Cancelled(actor="T-1", cause="withdrawal"))

    assert find_work_items([BUILT, withdrawn])["S1"].version == "old"


def test_one_that_a_person_cancelled_stands_whatever_the_reason_says():
    waived = cancel(REVISION, Cancelled(actor="T-1, which no longer wants it as it was filed"))

    order = find_work_items([BUILT, waived])["S1"]

    assert (order.version, order.is_waived) == ("new", True)
