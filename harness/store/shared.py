"""The SharedStore, which holds all state of the daemon and its workers, and how to open it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import redis

from harness.base.disk import require_space_for_redis
from harness.base.errors import InputError, PlatformError
from harness.base.settings import Settings
from harness.store import keys
from harness.store.blobs import BlobStore
from harness.store.checkpoints import CheckpointStore
from harness.store.connection import (
    LeaderLock,
    ReconnectRetry,
    RedisClient,
    RedisConnection,
    describe_error,
)
from harness.store.counters import CounterStore
from harness.store.embedded import TIMEOUT_SECONDS, embedded_redis
from harness.store.host_sync import BaseBranchStatus, HostSyncStore
from harness.store.journal import JournalStore, LogStore
from harness.store.leases import LeaseStore
from harness.store.ledger import CostLedger
from harness.store.locks import LeaderLocks
from harness.store.queues import JobQueues
from harness.store.scheduler import Scheduler
from harness.store.tables import IdempotencyKeys, LibraryStore, NotificationStore, RecordTable
from harness.store.tenant_records import BenchmarkSuite, CronSchedule, SavedScript
from harness.store.tenants import TenantStore
from harness.store.tickets import TicketStore
from harness.store.titles import TitleIndex
from harness.store.tokens import ApiTokenStore
from harness.tickets.admission import AccountHold


class SharedStore:
    def __init__(self, connection: RedisConnection, retry: ReconnectRetry) -> None:
        self.connection, self.retry = connection, retry
        self.tenants = TenantStore(connection)
        self.queues = JobQueues(connection)
        self.scheduler = Scheduler(connection, self.queues)
        self.journal = JournalStore(connection)
        self.tickets = TicketStore(connection, self.scheduler)
        self.titles = TitleIndex(connection)
        self.leases = LeaseStore(connection)
        self.checkpoints = CheckpointStore(connection)
        self.locks = LeaderLocks(connection)
        self.ledger = CostLedger(connection)
        self.logs = LogStore(connection)
        self.counters = CounterStore(connection)
        self.base_status = BaseBranchStatus(connection)
        self.tokens = ApiTokenStore(connection)
        self.notifications = NotificationStore(connection)
        self.library = LibraryStore(connection)
        self.account_holds = RecordTable(connection, keys.ACCOUNT_HOLDS, AccountHold)

    def guarded_by(self, lock: LeaderLock) -> "SharedStore":
        """The same store, but every write is refused once `lock` is lost."""
        locks = (*self.connection.locks, lock)
        return SharedStore(replace(self.connection, locks=locks), self.retry)

    def limited_to(self, tenants: frozenset[str] | None) -> "SharedStore":
        """The same store, but other tenants, their tickets and their spend seem not to exist."""
        return SharedStore(replace(self.connection, tenants=tenants), self.retry)

    def blobs(self, tenant: str) -> BlobStore:
        return BlobStore(self.connection, tenant)

    def host_sync(self, tenant: str) -> HostSyncStore:
        return HostSyncStore(self.connection, tenant)

    def idempotency_keys(self, tenant: str) -> IdempotencyKeys:
        return IdempotencyKeys(self.connection, tenant)

    def scripts(self, tenant: str) -> RecordTable[SavedScript]:
        return RecordTable(self.connection, keys.TenantKeys(tenant).scripts, SavedScript)

    def schedules(self, tenant: str) -> RecordTable[CronSchedule]:
        return RecordTable(self.connection, keys.TenantKeys(tenant).schedules, CronSchedule)

    def suites(self, tenant: str) -> RecordTable[BenchmarkSuite]:
        return RecordTable(self.connection, keys.TenantKeys(tenant).suites, BenchmarkSuite)

    def now(self) -> float:
        return self.connection.now()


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
            retry = ReconnectRetry(revive=lambda: None)
        else:
            folder = settings.folder("redis")
            server = stack.enter_context(embedded_redis(folder))
            url, name = f"unix://{server.address}", f"in {folder}"
            retry = ReconnectRetry(server.revive)
        try:
            client: RedisClient = redis.Redis.from_url(url, retry=retry, **_OPTIONS)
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
            yield SharedStore(RedisConnection(client), retry)
        except redis.RedisError as error:
            if not settings.redis_url:
                require_space_for_redis(settings.home)  # Redis exits when it cannot write
            raise PlatformError(f"Cannot use the Redis {name}: {describe_error(error)}") from error


def _require_recent_server(client: RedisClient, name: str) -> None:
    try:
        client.zmscore(f"{keys.FORMAT}:nothing", ["a"])  # the newest command in use
    except redis.ResponseError as error:
        if "unknown command" in str(error):
            message = f"The Redis {name} is too old. OpenFlows needs 6.2 or later."
            raise PlatformError(message) from error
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
