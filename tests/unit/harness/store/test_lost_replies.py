"""Redis has done a transaction, and the connection breaks before it can say so."""

from contextlib import contextmanager

import redis as redis_py

from harness.store import keys
from harness.tickets.events import Blocked
from tests.unit.harness.store.helpers import PROMPTED, claim, jobs, submit


@contextmanager
def losing_a_reply(monkeypatch, engine):
    execute, losses = redis_py.client.Pipeline._execute_transaction, [1]

    def then_break(*arguments):
        replies = execute(*arguments)
        arguments[0].watching = True  # as it is until the reply has been read
        if losses and losses.pop():
            raise redis_py.ConnectionError
        return replies

    engine.store.retry.seconds = 60
    with monkeypatch.context() as patch:
        patch.setattr(redis_py.client.Pipeline, "_execute_transaction", then_break)
        yield
    assert not losses


def test_each_event_has_its_effect_once_and_its_sender_is_told_so(engine, redis, monkeypatch):
    with losing_a_reply(monkeypatch, engine):
        ticket = submit(engine)
    with losing_a_reply(monkeypatch, engine):
        lease = claim(engine, ticket)
    for event in PROMPTED, Blocked(reason="r"):
        with losing_a_reply(monkeypatch, engine):
            ticket = engine.apply(ticket, event, "forge", lease)

    kinds = [entry.kind for entry in engine.store.journal.read(ticket)]
    assert kinds == ["submitted", "claimed", "prompted", "blocked"]
    assert (ticket, jobs(redis)) == (engine.store.tickets.get(ticket.id), ["T-1-1"])


def test_a_model_call_is_charged_once(engine, redis, monkeypatch):
    ticket = submit(engine)

    with losing_a_reply(monkeypatch, engine):
        engine.store.ledger.charge(ticket, ticket.work, 1.5)

    assert tuple(engine.store.ledger.totals(ticket)) == (1.5, 1.5, 1.5, 1.5)
    assert not redis.keys(keys.charge_marker("*"))
