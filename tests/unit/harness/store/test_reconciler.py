"""Each gap that the reconciler mends, and who may mend it."""

import time
from dataclasses import replace

import pytest

from harness.base.errors import LeaseLost, NotAllowedError
from harness.config.registry import RetentionPolicy, build_registry
from harness.store import keys
from harness.store.blobs import prune_finished
from harness.store.host_sync import HostSyncState
from harness.tickets.admission import WorkerPool
from harness.tickets.events import Cancelled, PlatformFaulted
from nexus.daemon.leader import LeaderElection
from nexus.daemon.reconciler import LeaseGracePeriod, audit_schedule, reconcile
from tests.unit.harness.store.helpers import PROMPTED, claim, everything, jobs, submit
from tests.world import wait_until


def last_words(engine, ticket):
    return engine.store.journal.read(ticket)[-1].text


def with_a_lease_of(seconds, engine):
    return replace(engine, first_registry=build_registry({"limits": {"lease_seconds": seconds}}))


def test_a_job_whose_pool_has_gone_is_handed_back_and_counts_against_nothing(engine, redis):
    ticket = submit(engine)
    engine.store.scheduler.register_pool(WorkerPool(name="pool", host="", workers=9, limits={}), -1)

    reconcile(engine)

    assert list(engine.store.scheduler.snapshot().ready) == [ticket.id]
    assert engine.store.tickets.get(ticket.id).strikes == {}
    assert redis.keys("rq:*") == []


def test_a_job_that_nobody_claims_has_a_deadline_and_a_cap(engine):
    ticket = submit(engine)
    reconcile(engine)
    assert last_words(engine, ticket) == "submitted"
    limits = {"lease_seconds": 1, "faults": 2}
    hasty = replace(engine, first_registry=build_registry({"limits": limits}))

    wait_until(lambda: reconcile(hasty) or engine.store.tickets.get("T-1").suspended, "the cap")

    assert "No worker took the job in time" in engine.store.tickets.get("T-1").reason


def test_a_job_that_rq_has_lost_is_issued_again(engine, redis):
    ticket = submit(engine)
    redis.delete(*redis.keys("rq:*"))

    reconcile(engine)

    assert (jobs(redis), last_words(engine, ticket)) == (
        ["T-1-2"],
        "interrupted: RQ no longer has its job",
    )


def test_a_lease_whose_heartbeat_came_back_is_not_taken_away(engine):
    ticket = submit(engine)
    lease = claim(engine, ticket)
    engine.store.leases.expire(lease)
    assert engine.store.leases.renew(lease, 30)

    with pytest.raises(NotAllowedError, match="alive after all"):
        engine.apply(ticket, PlatformFaulted(fence=1, reason="r"), "nexus", lapsed=lease)
    assert engine.apply(ticket, PROMPTED, "forge", lease).fence == 1


def test_after_an_outage_every_attempt_has_one_lease_to_show_itself(engine):
    ticket = submit(engine)
    engine.store.leases.expire(claim(engine, ticket))

    engine.store.retry.last_outage = time.monotonic()
    reconcile(engine)
    assert last_words(engine, ticket) == "started plan"

    engine.store.retry.last_outage -= 30
    reconcile(engine)
    assert "stopped renewing" in last_words(engine, ticket)


def test_after_a_clock_jump_every_attempt_has_one_lease_to_show_itself(engine, monkeypatch):
    engine = with_a_lease_of(1, engine)
    ticket, store, grace = submit(engine), engine.store, LeaseGracePeriod(engine)
    lease = claim(engine, ticket)
    reconcile(engine, grace)
    assert not grace.is_running()

    monkeypatch.setattr(store, "now", lambda now=store.now: now() + 8 * 3600)
    store.leases.expire(lease)
    reconcile(engine, grace)
    assert last_words(engine, ticket) == "started plan"

    wait_until(
        lambda: reconcile(engine, grace) or "stopped renewing" in last_words(engine, ticket),
        "the end of the grace period",
    )


def test_an_audit_of_a_sound_store_changes_nothing(engine, redis):
    claim(engine, submit(engine))
    submit(engine)
    before = everything(redis)

    audit_schedule(engine)
    reconcile(engine)

    assert everything(redis) == before


def test_an_audit_brings_back_a_step_that_the_schedule_has_lost(engine, redis):
    submit(engine)
    redis.delete(keys.SLOTS)

    audit_schedule(engine)

    assert engine.store.scheduler.snapshot().slots["T-1"].fence == 2


def test_an_audit_frees_the_slot_of_a_lost_record_and_the_queue_of_no_pool(engine, redis):
    submit(engine)
    submit(engine)
    redis.delete(keys.TenantKeys("acme").ticket("T-1"))
    redis.sadd("rq:queues", "rq:queue:openflows-gone", "rq:queue:somebody-elses")
    redis.hset("rq:worker:openflows-thawed-1", "failed_job_count", 1)

    audit_schedule(engine)
    reconcile(engine)

    assert list(engine.store.scheduler.snapshot().slots) == ["T-2"]
    assert redis.smembers("rq:queues") == {b"rq:queue:openflows-pool", b"rq:queue:somebody-elses"}
    assert not redis.keys("rq:worker:*")


def test_one_unreadable_record_keeps_no_other_from_being_redone(engine, redis):
    engine.store.scheduler.register_pool(
        WorkerPool(name="pool", host="", workers=9, limits={"forge": 2}), 600
    )
    for ticket in submit(engine), submit(engine):
        engine.store.leases.expire(claim(engine, ticket))
    redis.set(keys.TenantKeys("acme").ticket("T-1"), '{"from": "a later release"}')

    audit_schedule(engine)
    reconcile(engine)

    assert engine.store.tickets.get("T-2").fence == 2


def test_one_candidate_leads_until_it_resigns_or_falls_silent(engine):
    first, second = (LeaderElection(with_a_lease_of(4, engine)) for _ in range(2))
    lock = first.acquire_or_renew()
    assert lock
    assert second.acquire_or_renew() is None

    wait_until(second.acquire_or_renew, "the first one's lock to run out")
    assert first.acquire_or_renew() is None

    second.release()
    assert first.acquire_or_renew() not in (None, lock)


def test_every_write_of_a_deposed_leader_is_refused(engine, redis):
    deposed = engine.guarded_by(LeaderElection(engine).acquire_or_renew())
    ticket, done = submit(deposed), submit(deposed)
    deposed.store.blobs("acme").put(b"old", done.id)
    deposed.apply(done, Cancelled(actor="me"), "me")
    redis.delete(keys.LEADER)  # as its expiry would
    assert LeaderElection(engine).acquire_or_renew()
    store, before = deposed.store, everything(redis)

    for write in (
        lambda: deposed.apply(ticket, Cancelled(actor="me"), "me"),
        lambda: store.scheduler.unregister_pool("pool"),
        lambda: store.scheduler.admit(),
        lambda: store.queues.discard("pool"),
        lambda: store.blobs("acme").put(b"new", ticket.id),
        lambda: store.host_sync("acme").put(ticket.id, HostSyncState(secret="s")),
        lambda: store.idempotency_keys("acme").set_once("label:1:1", ticket.id),
        lambda: store.host_sync("acme").set_error("", "trouble"),
        lambda: prune_finished(store.connection, RetentionPolicy(days=0, tenant_mb=0)),
    ):
        with pytest.raises(LeaseLost):
            write()
    assert everything(redis) == before
