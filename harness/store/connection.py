"""Open the SharedStore: find its Redis, and make sure that this release can read it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import redis

from harness.disk import require_space_for_redis
from harness.errors import InputError, PlatformError
from harness.settings import Settings
from harness.store import keys
from harness.store.client import RedisClient, RedisConnection, describe_error
from harness.store.embedded import TIMEOUT_SECONDS, embedded_redis
from harness.store.patience import ReconnectRetry
from harness.store.shared import SharedStore

_OPTIONS = {
    "socket_connect_timeout": 5,
    "socket_timeout": 30,
    # Each hosted tenant has a thread, and each thread a connection or two. redis-py stops at 100.
    "max_connections": 10_000,
    "driver_info": None,  # or every connection, so every job, reads redis-py's metadata from disk
}


@contextmanager
def open_store(settings: Settings) -> Iterator[SharedStore]:
    with ExitStack() as stack:
        if settings.redis_url:
            url, name = settings.redis_url, "at OPENFLOWS_REDIS_URL"
            patience = ReconnectRetry(revive=lambda: None)
        else:
            folder = settings.folder("redis")
            server = stack.enter_context(embedded_redis(folder))
            url, name, patience = (
                f"unix://{server.address}",
                f"in {folder}",
                ReconnectRetry(server.revive),
            )
        try:
            client: RedisClient = redis.Redis.from_url(url, retry=patience, **_OPTIONS)
            stack.enter_context(client)
            client.connection_pool.make_connection()  # which refuses an unknown option
            if settings.redis_url:
                parts = urlsplit(url)
                name += f" ({parts.netloc.rpartition('@')[2] or parts.path})"
        except (ValueError, TypeError) as error:
            # The URL may hold a password, and the error may quote it.
            raise InputError(
                "OPENFLOWS_REDIS_URL is not a Redis URL. Write redis://HOST:PORT/DB, "
                "rediss://... or unix://PATH, and percent-encode the password."
            ) from error
        try:
            _check_format(client, name)
            yield SharedStore(RedisConnection(client), patience)
        except redis.RedisError as error:
            if not settings.redis_url:
                require_space_for_redis(settings.home)  # Redis exits when it cannot write
            raise PlatformError(f"Cannot use the Redis {name}: {describe_error(error)}") from error


def _require_recent_server(client: RedisClient, name: str) -> None:
    try:
        client.zmscore(f"{keys.FORMAT}:nothing", ["a"])  # the newest command in use
    except redis.ResponseError as error:
        if "unknown command" in str(error):
            raise PlatformError(
                f"The Redis {name} is too old. OpenFlows needs 6.2 or later."
            ) from error
        raise


def _check_format(client: RedisClient, name: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        try:
            stored = client.get(keys.FORMAT)
            break
        except redis.BusyLoadingError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    if stored is None:
        _require_recent_server(client, name)
        client.set(keys.FORMAT, keys.FORMAT_VERSION, nx=True)
    elif stored != b"%d" % keys.FORMAT_VERSION:
        raise PlatformError(
            f"The Redis {name} holds stored format {stored.decode(errors='replace')}, and this "
            f"OpenFlows reads format {keys.FORMAT_VERSION}. Upgrade OpenFlows. Nothing was changed."
        )
