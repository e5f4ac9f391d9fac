"""The real store on fakeredis: empty, private to its caller, and with no server to start."""

from contextlib import contextmanager

import fakeredis

from harness.store.connection import ReconnectRetry, RedisConnection
from harness.store.shared import SharedStore


@contextmanager
def fake_store():
    retry = ReconnectRetry(revive=lambda: None)
    with fakeredis.FakeRedis(server=fakeredis.FakeServer(), retry=retry) as client:
        yield SharedStore(RedisConnection(client), retry)
