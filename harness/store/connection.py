"""Open the SharedStore: find its Redis, and make sure that this release can read it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import redis

from harness.errors import BadInput, Fault
from harness.settings import Settings
from harness.store import keys
from harness.store.client import Client
from harness.store.embedded import PATIENCE_SECONDS, embedded_server
from harness.store.shared import SharedStore

_TIMEOUTS = {"socket_connect_timeout": 5, "socket_timeout": 30}


@contextmanager
def open_store(settings: Settings) -> Iterator[SharedStore]:
    with ExitStack() as stack:
        if settings.redis_url:
            url, name = settings.redis_url, "at OPENFLOWS_REDIS_URL"
        else:
            folder = settings.folder("redis")
            url, name = f"unix://{stack.enter_context(embedded_server(folder))}", f"in {folder}"
        try:
            client: Client = stack.enter_context(redis.Redis.from_url(url, **_TIMEOUTS))
            if settings.redis_url:
                parts = urlsplit(url)
                name += f" ({parts.netloc.rpartition('@')[2] or parts.path})"
        except ValueError as error:
            # The URL may hold a password, and the error may quote it.
            raise BadInput(
                "OPENFLOWS_REDIS_URL is not a Redis URL. Write redis://HOST:PORT/DB, "
                "rediss://... or unix://PATH, and percent-encode the password."
            ) from error
        try:
            _check_format(client, name)
            yield SharedStore(client)
        except redis.RedisError as error:
            raise Fault(f"Cannot use the Redis {name}: {error}") from error


def _check_format(client: Client, name: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            stored = client.get(keys.FORMAT)
            break
        except redis.BusyLoadingError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    if stored is None:
        client.set(keys.FORMAT, keys.FORMAT_VERSION, nx=True)
    elif stored != b"%d" % keys.FORMAT_VERSION:
        raise Fault(
            f"The Redis {name} holds stored format {stored.decode(errors='replace')}, and this "
            f"OpenFlows reads format {keys.FORMAT_VERSION}. Upgrade OpenFlows. Nothing was changed."
        )
