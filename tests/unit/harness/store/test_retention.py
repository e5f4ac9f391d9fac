import random

import pytest

from harness.base.errors import NeedsOperatorError
from harness.config.registry import RetentionPolicy
from harness.store import blobs, keys
from harness.store.blobs import prune_finished
from harness.tickets.events import Cancelled
from harness.tickets.tenant import Tenant
from tests.unit.harness.store.helpers import submit


def stored(engine, content, *, finished=True, tenant="acme"):
    ticket = submit(engine, tenant)
    blob = engine.store.blobs(tenant).put(content, ticket.id)
    engine.store.logs.append(ticket, 1, "plan", "words")
    if finished:
        engine.apply(ticket, Cancelled(actor="me"), "me")
    return ticket, blob


def kept(store, ticket, blob):
    return store.blobs(ticket.tenant).find(blob) is not None, bool(store.logs.read(ticket))


def test_blobs_and_logs_go_after_their_days_and_the_record_stays(engine, store, redis):
    old, recent = stored(engine, b"old"), stored(engine, b"recent")
    redis.zincrby(keys.TenantKeys("acme").finished, -31 * 24 * 3600, old[0].id)

    prune_finished(store.connection, engine.registry.retention)

    assert (kept(store, *old), kept(store, *recent)) == ((False, False), (True, True))
    assert [entry.kind for entry in store.journal.read(old[0])] == ["submitted", "cancelled"]


def test_what_an_open_ticket_stored_stays_until_it_too_has_ended(engine, store, redis):
    ended, still_open = stored(engine, b"same"), stored(engine, b"same", finished=False)
    nothing = RetentionPolicy(days=0, tenant_mb=0)

    prune_finished(store.connection, nothing)
    assert (kept(store, *ended), kept(store, *still_open)) == ((True, False), (True, True))

    engine.apply(still_open[0], Cancelled(actor="me"), "me")
    prune_finished(store.connection, nothing)
    assert not [*redis.keys("*:blob*"), *redis.keys("*:log:*"), *redis.keys(keys.SIZES)]


def test_a_tenant_keeps_its_latest_that_fit_and_costs_no_other_anything(engine, store):
    store.tenants.add(Tenant(name="small", path="/elsewhere", base="trunk"))
    others, noise = stored(engine, b"theirs", tenant="small"), random.Random(0).randbytes
    made = [stored(engine, noise(size << 10)) for size in (1, 600, 600, 2000)]

    prune_finished(store.connection, RetentionPolicy(days=30, tenant_mb=1))

    assert [kept(store, *one)[0] for one in (others, *made)] == [True, True, False, True, False]


def test_one_ticket_cannot_fill_the_store(engine, store, monkeypatch):
    monkeypatch.setattr(blobs, "MAX_TICKET_BYTES", 1000)
    ticket, _ = stored(engine, random.Random(0).randbytes(1001), finished=False)

    with pytest.raises(NeedsOperatorError, match="T-1 has stored more than"):
        store.blobs("acme").put(b"more", ticket.id)
