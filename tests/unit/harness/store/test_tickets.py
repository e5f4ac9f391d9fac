"""The one write path."""

import json
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.base.errors import InputError, LeaseLost, NeedsOperatorError, NotAllowedError
from harness.store import keys
from harness.tickets.change_events import ApprovedInAdvance
from harness.tickets.events import Blocked, Cancelled
from harness.tickets.tenant import Tenant
from nexus.daemon.reconciler import reconcile
from tests.unit.harness.store.helpers import PROMPTED, claim, everything, jobs, submit


def test_the_record_its_journal_entry_and_its_job_commit_together(engine, redis, monkeypatch):
    first = submit(engine)
    assert jobs(redis) == ["T-1-1"]
    assert json.loads(zlib.decompress(redis.hget("rq:job:openflows-pool-T-1-1", "data")))[2] == [
        "acme",
        "T-1",
        1,
    ]
    submit(engine)
    lease, before = claim(engine, first), everything(redis)

    enqueue = engine.store.queues.enqueue

    def die_after(*arguments):
        enqueue(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(engine.store.queues, "enqueue", die_after)
        with pytest.raises(KeyboardInterrupt):
            engine.apply(first, Blocked(reason="r"), "forge", lease)
    assert everything(redis) == before

    engine.apply(first, Blocked(reason="r"), "forge", lease)
    assert jobs(redis) == ["T-1-1", "T-2-1"]
    assert [e.state for e in engine.store.journal.read(first)] == [
        "queued",
        "planning",
        "blocked",
    ]


def test_a_job_that_is_delivered_twice_is_claimed_once(engine):
    ticket = submit(engine)
    claim(engine, ticket)

    with pytest.raises(NotAllowedError):
        claim(engine, ticket)


def test_a_superseded_attempt_can_neither_write_nor_renew(engine, redis):
    ticket = submit(engine)
    old = claim(engine, ticket)
    redis.delete(old.heartbeat_key)  # as its expiry would
    reconcile(engine)
    new = claim(engine, engine.store.tickets.get(ticket.id))

    with pytest.raises(LeaseLost):
        engine.apply(ticket, PROMPTED, "forge", old)
    assert not engine.store.leases.renew(old, 30)
    assert engine.apply(ticket, PROMPTED, "forge", new).strikes == {"faults": 1}


def test_cancelling_takes_the_lease_and_frees_the_slot(engine):
    ticket = submit(engine)
    lease = claim(engine, ticket)

    engine.apply(ticket, Cancelled(actor="me"), "me")

    assert not engine.store.leases.is_held(lease)
    assert engine.store.scheduler.snapshot().slots == {}
    assert engine.store.tickets.open("acme") == []


def test_tenants_take_turns_however_long_ones_queue_is(engine):
    engine.store.tenants.add(Tenant(name="small", path="/elsewhere", base="trunk"))
    for tenant in "acme", "acme", "acme", "small", "small":
        submit(engine, tenant)
    order = []

    while slots := list(engine.store.scheduler.snapshot().slots):
        order += slots
        engine.apply(engine.store.tickets.get(slots[0]), Cancelled(actor="me"), "me")

    assert order == ["T-1", "T-4", "T-2", "T-5", "T-3"]


def test_concurrent_writers_lose_nothing_and_never_overfill_a_role(engine, redis):
    shared = submit(engine)

    def write(_):
        submit(engine)
        engine.apply(shared, ApprovedInAdvance(actor="me"), "me")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(40)))

    assert engine.store.tickets.get(shared.id).version == 41
    assert len(engine.store.journal.read(shared)) == 41
    assert (len(engine.store.scheduler.snapshot().ready), jobs(redis)) == (40, ["T-1-1"])


def test_blobs_are_named_by_content_capped_and_kept_apart_by_tenant(store, redis):
    name = store.blobs("acme").put(b"abc", "T-1")

    assert name.startswith("ba7816bf8f01cfea")
    assert store.blobs("acme").get(name) == b"abc"
    assert redis.exists(keys.TenantKeys("acme").blob(name))
    with pytest.raises(NeedsOperatorError):
        store.blobs("other").get(name)
    with pytest.raises(InputError, match="64 MiB"):
        store.blobs("acme").put(bytes(64 * 1024 * 1024 + 1), "T-1")
