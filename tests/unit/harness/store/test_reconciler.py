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
from harness.tickets.events import Cancelled, Faulted
from nexus.daemon.leader import LeaderElection
from nexus.daemon.reconciler import LeaseGracePeriod, audit_schedule, reconcile
from tests.unit.harness.store.helpers import PROMPTED, claim, everything, jobs, submit
from tests.world import wait_until


def last_words(platform, ticket):
    return platform.store.journal.read(ticket)[-1].text


def with_a_lease_of(seconds, platform):
    return replace(platform, first_registry=build_registry({"limits": {"lease_seconds": seconds}}))


def test_a_job_whose_crew_has_gone_is_handed_back_and_counts_against_nothing(platform, redis):
    ticket = submit(platform)
    platform.store.scheduler.register_pool(
        WorkerPool(name="crew", host="", workers=9, limits={}), -1
    )

    reconcile(platform)

    assert list(platform.store.scheduler.snapshot().ready) == [ticket.id]
    assert platform.store.tickets.get(ticket.id).strikes == {}
    assert redis.keys("rq:*") == []


def test_a_job_that_nobody_claims_has_a_deadline_and_a_cap(platform):
    ticket = submit(platform)
    reconcile(platform)
    assert last_words(platform, ticket) == "submitted"
    limits = {"lease_seconds": 1, "faults": 2}
    hasty = replace(platform, first_registry=build_registry({"limits": limits}))

    wait_until(lambda: reconcile(hasty) or platform.store.tickets.get("T-1").suspended, "the cap")

    assert "No worker took the job in time" in platform.store.tickets.get("T-1").reason


def test_a_job_that_rq_has_lost_is_issued_again(platform, redis):
    ticket = submit(platform)
    redis.delete(*redis.keys("rq:*"))

    reconcile(platform)

    assert (jobs(redis), last_words(platform, ticket)) == (
        ["T-1-2"],
        "interrupted: RQ no longer has its job",
    )


def test_a_lease_whose_pulse_came_back_is_not_taken_away(platform):
    ticket = submit(platform)
    lease = claim(platform, ticket)
    platform.store.leases.expire(lease)
    assert platform.store.leases.renew(lease, 30)

    with pytest.raises(NotAllowedError, match="alive after all"):
        platform.apply(ticket, Faulted(fence=1, reason="r"), "nexus", lapsed=lease)
    assert platform.apply(ticket, PROMPTED, "forge", lease).fence == 1


def test_after_an_outage_every_attempt_has_one_lease_to_show_itself(platform):
    ticket = submit(platform)
    platform.store.leases.expire(claim(platform, ticket))

    platform.store.retry.last_outage = time.monotonic()
    reconcile(platform)
    assert last_words(platform, ticket) == "started plan"

    platform.store.retry.last_outage -= 30
    reconcile(platform)
    assert "stopped renewing" in last_words(platform, ticket)


def test_after_a_clock_jump_every_attempt_has_one_lease_to_show_itself(platform, monkeypatch):
    platform = with_a_lease_of(1, platform)
    ticket, store, grace = submit(platform), platform.store, LeaseGracePeriod(platform)
    lease = claim(platform, ticket)
    reconcile(platform, grace)
    assert not grace.is_running()

    monkeypatch.setattr(store, "now", lambda now=store.now: now() + 8 * 3600)
    store.leases.expire(lease)
    reconcile(platform, grace)
    assert last_words(platform, ticket) == "started plan"

    wait_until(
        lambda: reconcile(platform, grace) or "stopped renewing" in last_words(platform, ticket),
        "the end of the grace period",
    )


def test_an_audit_of_a_sound_store_changes_nothing(platform, redis):
    claim(platform, submit(platform))
    submit(platform)
    before = everything(redis)

    audit_schedule(platform)
    reconcile(platform)

    assert everything(redis) == before


def test_an_audit_brings_back_a_step_that_the_schedule_has_lost(platform, redis):
    submit(platform)
    redis.delete(keys.SLOTS)

    audit_schedule(platform)

    assert platform.store.scheduler.snapshot().slots["T-1"].fence == 2


def test_an_audit_frees_the_slot_of_a_lost_record_and_the_queue_of_no_crew(platform, redis):
    submit(platform)
    submit(platform)
    redis.delete(keys.TenantKeys("acme").ticket("T-1"))
    redis.sadd("rq:queues", "rq:queue:openflows-gone", "rq:queue:somebody-elses")
    redis.hset("rq:worker:openflows-thawed-1", "failed_job_count", 1)

    audit_schedule(platform)
    reconcile(platform)

    assert list(platform.store.scheduler.snapshot().slots) == ["T-2"]
    assert redis.smembers("rq:queues") == {b"rq:queue:openflows-crew", b"rq:queue:somebody-elses"}
    assert not redis.keys("rq:worker:*")


def test_one_unreadable_record_keeps_no_other_from_being_redone(platform, redis):
    platform.store.scheduler.register_pool(
        WorkerPool(name="crew", host="", workers=9, limits={"forge": 2}), 600
    )
    for ticket in submit(platform), submit(platform):
        platform.store.leases.expire(claim(platform, ticket))
    redis.set(keys.TenantKeys("acme").ticket("T-1"), '{"from": "a later release"}')

    audit_schedule(platform)
    reconcile(platform)

    assert platform.store.tickets.get("T-2").fence == 2


def test_one_candidate_leads_until_it_resigns_or_falls_silent(platform):
    first, second = (LeaderElection(with_a_lease_of(4, platform)) for _ in range(2))
    term = first.acquire_or_renew()
    assert term
    assert second.acquire_or_renew() is None

    wait_until(second.acquire_or_renew, "the first one's term to run out")
    assert first.acquire_or_renew() is None

    second.release()
    assert first.acquire_or_renew() not in (None, term)


def test_every_write_of_a_deposed_leader_is_refused(platform, redis):
    deposed = platform.guarded_by(LeaderElection(platform).acquire_or_renew())
    ticket, done = submit(deposed), submit(deposed)
    deposed.store.blobs("acme").put(b"old", done.id)
    deposed.apply(done, Cancelled(actor="me"), "me")
    redis.delete(keys.LEADER)  # as its expiry would
    assert LeaderElection(platform).acquire_or_renew()
    store, before = deposed.store, everything(redis)

    for write in (
        lambda: deposed.apply(ticket, Cancelled(actor="me"), "me"),
        lambda: store.scheduler.unregister_pool("crew"),
        lambda: store.scheduler.admit(),
        lambda: store.queues.discard("crew"),
        lambda: store.blobs("acme").put(b"new", ticket.id),
        lambda: store.host_sync("acme").put(ticket.id, HostSyncState(secret="s")),
        lambda: store.idempotency_keys("acme").set_once("label:1:1", ticket.id),
        lambda: store.host_sync("acme").set_error("", "trouble"),
        lambda: prune_finished(store.connection, RetentionPolicy(days=0, tenant_mb=0)),
    ):
        with pytest.raises(LeaseLost):
            write()
    assert everything(redis) == before
