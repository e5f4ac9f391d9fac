import random

import pytest

from harness.base.errors import NeedsOperatorError
from harness.config.registry import RetentionPolicy
from harness.store import blobs, keys
from harness.store.blobs import prune_finished
from harness.tickets.events import Cancelled
from harness.tickets.tenant import Tenant
from tests.unit.harness.store.helpers import submit


def stored(platform, content, *, finished=True, tenant="acme"):
    ticket = submit(platform, tenant)
    blob = platform.store.blobs(tenant).put(content, ticket.id)
    platform.store.logs.append(ticket, 1, "plan", "words")
    if finished:
        platform.apply(ticket, Cancelled(actor="me"), "me")
    return ticket, blob


def kept(store, ticket, blob):
    return store.blobs(ticket.tenant).find(blob) is not None, bool(store.logs.read(ticket))


def test_blobs_and_logs_go_after_their_days_and_the_record_stays(platform, store, redis):
    old, recent = stored(platform, b"old"), stored(platform, b"recent")
    redis.zincrby(keys.TenantKeys("acme").finished, -31 * 24 * 3600, old[0].id)

    prune_finished(store.connection, platform.registry.retention)

    assert (kept(store, *old), kept(store, *recent)) == ((False, False), (True, True))
    assert [entry.kind for entry in store.journal.read(old[0])] == ["submitted", "cancelled"]


def test_what_an_open_ticket_stored_stays_until_it_too_has_ended(platform, store, redis):
    ended, still_open = stored(platform, b"same"), stored(platform, b"same", finished=False)
    nothing = RetentionPolicy(days=0, tenant_mb=0)

    prune_finished(store.connection, nothing)
    assert (kept(store, *ended), kept(store, *still_open)) == ((True, False), (True, True))

    platform.apply(still_open[0], Cancelled(actor="me"), "me")
    prune_finished(store.connection, nothing)
    assert not [*redis.keys("*:blob*"), *redis.keys("*:log:*"), *redis.keys(keys.SIZES)]


def test_a_tenant_keeps_its_latest_that_fit_and_costs_no_other_anything(platform, store):
    store.tenants.add(Tenant(name="small", path="/elsewhere", base="trunk"))
    others, noise = stored(platform, b"theirs", tenant="small"), random.Random(0).randbytes
    made = [stored(platform, noise(size << 10)) for size in (1, 600, 600, 2000)]

    prune_finished(store.connection, RetentionPolicy(days=30, tenant_mb=1))

    assert [kept(store, *one)[0] for one in (others, *made)] == [True, True, False, True, False]


def test_one_ticket_cannot_fill_the_store(platform, store, monkeypatch):
    monkeypatch.setattr(blobs, "MAX_TICKET_BYTES", 1000)
    ticket, _ = stored(platform, random.Random(0).randbytes(1001), finished=False)

    with pytest.raises(NeedsOperatorError, match="T-1 has stored more than"):
        store.blobs("acme").put(b"more", ticket.id)
