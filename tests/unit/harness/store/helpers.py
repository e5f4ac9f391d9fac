"""What the tests of the store do to it."""

from harness.store.leases import Lease
from harness.tickets.events import Claimed, PromptStored, Submitted
from harness.tickets.ticket import Ticket

PROMPTED = PromptStored(step="plan", prompt="p")


def submit(engine, tenant="acme"):
    name = engine.store.tickets.next_id()
    ticket = Ticket(id=name, tenant=tenant, flow="change", title="t", base="trunk", branch="b")
    return engine.apply(ticket, Submitted(), "me")


def claim(engine, ticket):
    engine.apply(ticket, Claimed(fence=ticket.work.fence, step="plan", worker="w"), "forge")
    return Lease(ticket.tenant, ticket.id, ticket.work.fence)


def jobs(redis):
    queued = redis.lrange("rq:queue:openflows-pool", 0, -1)
    return [job.decode().removeprefix("openflows-pool-") for job in queued]


def everything(redis):
    return {key: redis.dump(key) for key in redis.scan_iter()}
