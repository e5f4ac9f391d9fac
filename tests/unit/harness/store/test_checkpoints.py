import pytest

from harness.config.registry import RetentionPolicy
from harness.store import keys
from harness.store.blobs import prune_finished
from harness.tickets.checkpoint import Checkpoint
from harness.tickets.events import Cancelled
from harness.tickets.ticket import SavedCommits
from tests.unit.harness.store.helpers import submit


@pytest.fixture
def ticket(engine):
    return submit(engine)


@pytest.fixture
def save(store, ticket):
    def save(fence, *packs):
        """Sends the last of `packs`."""
        record = Checkpoint(
            **dict.fromkeys(["snapshot", "base", "contract", "runtime"], ""),
            **dict.fromkeys(["start", "commits"], SavedCommits()),
            name="build",
            fence=fence,
            saved_at=0,
            cause="crash",
            pack_sizes=tuple(map(len, packs)),
            left_out=(),
            has_commits=False,
            epoch=0,
        )
        return store.checkpoints.save(ticket, record, packs[-1])

    return save


@pytest.fixture
def stored(store, redis, ticket):
    def stored():
        checkpoint = store.checkpoints.load(ticket, "build")
        packs = checkpoint.packs if checkpoint else []
        assert sum(map(int, redis.hvals(keys.SIZES))) == sum(map(len, packs))
        assert redis.hlen(keys.TenantKeys("acme").checkpoints(ticket.id)) <= len(packs) + 2
        return packs

    return stored


def test_packs_add_up_until_a_whole_one_replaces_them(save, stored):
    for packs in [b"one"], [b"one", b"+2"], [b"one", b"+2"], [b"one", b"+2", b"+3"]:
        assert save(1, *packs)
        assert stored() == packs

    assert save(2, b"whole")
    assert stored() == [b"whole"]


def test_a_pack_is_refused_without_those_that_it_adds_to(save, stored):
    assert not save(1, b"one", b"+2")
    assert stored() == []


def test_an_earlier_attempt_undoes_nothing_of_a_later_one(store, ticket, save, stored):
    save(2, b"later")
    store.checkpoints.discard(ticket, "build", 1)
    assert (save(1, b"earlier"), stored()) == (False, [b"later"])

    store.checkpoints.discard(ticket, "build", 2)
    assert (save(1, b"earlier"), stored(), store.checkpoints.list_for(ticket)) == (False, [], [])


def test_retention_drops_a_finished_tickets_checkpoint(engine, store, ticket, save, stored):
    save(1, b"work")
    policy = RetentionPolicy(days=0, tenant_mb=0)
    prune_finished(store.connection, policy)
    assert stored() == [b"work"]

    engine.apply(ticket, Cancelled(actor="me"), "me")
    prune_finished(store.connection, policy)
    assert stored() == []
