"""A step's time is known while it runs, and so also if its worker dies."""

from harness.config.registry import build_registry
from harness.runner.attempt import Attempt
from harness.runner.engine import Engine
from harness.tickets.events import Claimed, Submitted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from tests.catalog import CATALOG
from tests.world import wait_until


def test_a_step_that_never_ends_has_its_time_so_far(home, store):
    engine = Engine(home, build_registry({"limits": {"lease_seconds": 600}}), CATALOG, store)
    store.tenants.add(Tenant(name="acme", path="/nowhere", base="trunk"))
    ticket = Ticket(id="T-1", tenant="acme", flow="change", title="t", base="trunk", branch="b")
    ticket = engine.apply(ticket, Submitted(), "me")
    attempt = Attempt(engine, engine.apply(ticket, Claimed(fence=1, step="plan", worker="w"), "f"))

    def seconds():
        return sum(step.seconds for step in store.ledger.by_step([ticket])[0])

    with attempt.keep_lease():
        first = wait_until(seconds, "its time so far")
        wait_until(lambda: seconds() > first, "more time")

    so_far = seconds()
    assert so_far > first
    attempt.record_duration()
    assert seconds() >= so_far
